package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/gateway"
	"github.com/sweep/sweep/loop/internal/provider"
)

var errBrokenStream = errors.New("the provider's stream broke off")

// A meteredRequest is one of a metered program's requests, with all the attempts that it takes.
type meteredRequest struct {
	turn     *meteredTurn
	model    *meteredModel
	request  *gateway.Request
	outgoing *gateway.Outgoing
	trip     *roundTrip
	tier     string // of service, as the request asks for it

	began   time.Time
	sent    time.Time // its latest attempt
	timed   timedRequest
	abandon context.CancelCauseFunc
	// disturbed is set once an attempt has failed while the program waited.
	disturbed bool
}

// serveRequest answers one request. The program sees the end of a reply only once the reply is recorded.
func (m *meteredTurn) serveRequest(request *gateway.Request) {
	q := &meteredRequest{turn: m, request: request, began: time.Now()}
	q.model = cmp.Or(m.models[request.Model], m.models[""])
	if request.Embeds() && q.model.key == "" {
		reason := fmt.Sprintf("the gateway cannot meter embeddings by %.80q; give the agent a model for them, "+
			"as in models = { %.80[1]q = model.NAME }", request.Model)
		request.Refuse(http.StatusNotFound, reason)
		m.warnAside(reason)
		return
	}
	var err error
	if q.outgoing, err = q.model.target.Prepare(request, m.prompt, &m.turns); err != nil {
		err = m.host.secrets.Error(fmt.Errorf("%s: %w", q.model.agent.definition.Model.peer(), err))
		request.Refuse(http.StatusBadRequest, err.Error())
		if !request.Counting {
			m.halt(err)
		}
		return
	}
	endpoint := q.model.agent.endpoint
	q.outgoing.Secrets = func() []string { return nil }
	if endpoint != nil {
		q.outgoing.Secrets = endpoint.Secrets
	}
	for _, warning := range q.outgoing.Warnings {
		m.warnAside(warning)
	}

	var reply provider.Reply
	spent := m.clock.enter()
	leave := func() { m.clock.leave(&q.timed) }
	defer context.AfterFunc(request.Context(), leave)()
	if request.Counting {
		_, err = endpoint.Count(request.Context(), q.outgoing, nil)
	} else if err = q.admit(spent); err == nil {
		reply, err = q.send(m.timeLeft(m.elapsed + spent))
		err = q.conclude(&reply, err)
	}
	leave()
	if err != nil {
		q.outgoing.Fail(m.host.secrets.Error(err))
		return
	}
	q.outgoing.Deliver(&reply)
}

// admit takes in the tools' results that a request carries, and holds it to the agent's limits.
func (q *meteredRequest) admit(spent time.Duration) error {
	m := q.turn
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recordResults(q.request, q.began)
	m.in.Elapsed = m.elapsed + spent
	switch limit := m.definition.MaxIterations; {
	case m.isOver() || m.stopAtLimit():
	case m.definition.Timeout == 0 && spent >= defaultCommandTimeout: // the stopwatch cannot expire while it is held
	case limit > 0 && m.state.Iterations+q.iterations() > limit:
		m.stop(StopMaxIterations, fmt.Sprintf("no answer after %d iterations", m.state.Iterations))
	default:
		m.state.Iterations += q.iterations()
		q.price()
		return nil
	}
	m.cancel()
	return errors.New("the trial has been stopped")
}

func (q *meteredRequest) iterations() int {
	if q.request.Embeds() {
		return 0
	}
	return 1
}

// isOver reports whether something has ended the turn. The caller holds run.mu.
func (m *meteredTurn) isOver() bool { return m.halted != nil || m.in.Stop != "" }

// price works out the request's worst case.
func (q *meteredRequest) price() {
	m, o := q.turn, q.outgoing
	// The trip is the model's agent's. Of this run it shares the instance, and its probes alone reach OnStep.
	own := &run{Agent: q.model.agent, in: m.in, state: m.state, options: m.options, finishing: true}
	own.options.OnStep = func(step Step) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.options.OnStep != nil {
			m.options.OnStep(step)
		}
	}
	q.trip = &roundTrip{run: own, size: request{Bytes: max(len(o.Body)-o.ImageBytes, 0), Images: o.Unseen}}
	kind := requestKind{overhead: framingTokens + toolPromptTokens}
	input := kind.inputBound(q.trip.size, request{})
	if o.Continues {
		input += cmp.Or(m.longestContext(), worstImageTokens)
	}
	price := own.definition.Price()
	if o.Tier != nil {
		q.tier = requestedTier(o.Tier)
	}
	if price != nil && q.tier != "" {
		price = new(*price)
		price.Requested = q.tier
	}
	q.trip.worstUSD = own.worstCost(price, input, o.MaxOutput)
}

// longestContext bounds the conversation that a provider may have kept for the instance.
func (m *meteredTurn) longestContext() (tokens int) {
	for i := range m.in.Steps {
		if usage := m.in.Steps[i].Usage; usage != nil {
			tokens = max(tokens, usage.Input+usage.Output)
		}
	}
	return tokens
}

// send waits only as long as the program does, but sees an attempt through, so that its cost is known.
func (q *meteredRequest) send(timeout time.Duration) (provider.Reply, error) {
	m, o := q.turn, q.outgoing
	waiting, stopWaiting := context.WithCancel(q.request.Context())
	defer stopWaiting()
	defer context.AfterFunc(m.paused, stopWaiting)()
	ctx, abandon := context.WithCancelCause(m.paid)
	defer abandon(nil)
	q.abandon = abandon

	conversation := o.Conversation
	if conversation == nil {
		conversation = []provider.Message{{Role: provider.User, Text: m.input.Prompt}} // to tell questions apart
	}
	exchange := q.trip.exchange(o, conversation, o.Body)
	exchange.Timeout = timeout
	exchange.Pause = waiting.Done()
	exchange.Before = q.before
	exchange.After = q.after
	exchange.Relayed = true
	exchange.Flex = q.tier == provider.Flex
	exchange.TextBytes = q.trip.size.guess() * bytesPerToken
	if q.request.Embeds() {
		exchange.Probe = q.probeEmbeddings
	}
	if endpoint := q.model.agent.endpoint; endpoint != nil {
		reply, err := endpoint.Send(ctx, exchange)
		if errors.Is(context.Cause(ctx), errBrokenStream) {
			err = context.Cause(ctx)
		}
		return reply, err
	}
	kind, err := newRequestKind(q.model.agent.definition.Model, o.Settings)
	if err != nil {
		return provider.Reply{}, err
	}
	return kind.simulated.Send(ctx, exchange, m.in.Goal.Draw)
}

func (q *meteredRequest) probeEmbeddings(*provider.Answered) provider.Exchange {
	codec, body := q.model.target.EmbeddingProbe()
	worst := worstCost(q.model.agent.definition.Price(), len(body), 1)
	return q.trip.probe(&provider.Answered{Codec: codec, Body: body, MaxCostUSD: worst})
}

func (q *meteredRequest) before(context.Context) error {
	if q.outgoing.Begun() { // no other attempt can follow what the program has had
		return errBrokenStream
	}
	err := q.trip.before(q.request.Context())
	if err == nil {
		q.sent = time.Now()
		q.turn.clock.set(&q.timed, span{start: q.sent})
	}
	return err
}

func (q *meteredRequest) after(attempt provider.Attempt) {
	m := q.turn
	if attempt.Usage != nil && attempt.Usage.ServiceTier == "" {
		attempt.Usage.ServiceTier = q.tier
	}
	step := q.trip.settleAttempt(attempt)
	if attempt.Err == nil && !attempt.Unsent {
		m.clock.set(&q.timed, spanOf(attempt.Started, attempt.Duration))
		return
	}
	m.clock.set(&q.timed, span{})
	q.disturbed = q.disturbed || q.request.Context().Err() == nil
	if attempt.Unsent {
		return
	}
	step.Text = m.host.Redact(attempt.Err.Error())
	step.ModelKey = q.model.key
	if m.paid.Err() != nil {
		step.Text = "the request was cut off"
	} else if q.outgoing.Begun() && !errors.Is(attempt.Err, provider.ErrTimeout) {
		q.abandon(fmt.Errorf("%w: %w", errBrokenStream, attempt.Err))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.record(step)
	if !attempt.Unbilled {
		q.save()
	}
}

// save has the instance stored. The caller holds run.mu.
func (q *meteredRequest) save() {
	if err := q.turn.checkpoint(); err != nil {
		q.turn.haltLocked(err)
	}
}

// conclude records what came of the request, and returns what the program is told if that is not a reply.
func (q *meteredRequest) conclude(reply *provider.Reply, err error) error {
	m := q.turn
	m.mu.Lock()
	defer m.mu.Unlock()
	gone := q.request.Context().Err() != nil
	if waited := cmp.Or(q.sent, time.Now()).Sub(q.began); gone && (q.disturbed || waited > noticeableWait) {
		q.noteUnanswered(errors.New("the program gave up on a request while its model was being waited for"))
	}
	if err == nil {
		q.takeReply(reply, gone)
		return nil
	}
	m.state.Iterations -= q.iterations()
	refusal, _ := errors.AsType[*provider.Error](err)
	inFlight := errors.Is(q.trip.last.Err, context.Canceled) && !q.trip.last.Unbilled
	switch {
	case inFlight && m.paid.Err() != nil:
		m.warn("a request was cut off when its program had ended; whatever it was billed is not in the cost")
	case m.isOver(), gone && (errors.Is(err, context.Canceled) || errors.Is(err, blame.ErrPaused)):
	case errors.Is(err, errBrokenStream), refusal != nil && refusal.Fault == blame.Rejected:
		q.noteUnanswered(m.host.secrets.Error(err)) // the program may have a way round it
	default:
		if failure := q.trip.fail(m.paid, err); failure != nil {
			m.haltLocked(failure)
		} else {
			m.clock.set(&q.timed, spanOf(q.trip.last.Started, q.trip.last.Duration))
			m.cancel()
		}
	}
	return err
}

func (q *meteredRequest) noteUnanswered(err error) {
	q.turn.unanswered = err
	q.turn.unansweredAt = time.Now()
}

func (q *meteredRequest) takeReply(reply *provider.Reply, gone bool) {
	m := q.turn
	m.turns.Add(q.outgoing, reply)
	if !gone && q.began.After(m.unansweredAt) {
		m.unanswered = nil
	}
	kept := *reply // the program gets it as it came
	kept.Message.Raw = nil
	kept.Message.Calls = append([]provider.Call(nil), reply.Message.Calls...)
	q.trip.charge(&kept)
	spent, _ := m.stopwatch.Read()
	m.in.Elapsed = m.elapsed + spent
	m.redactReply(&kept)
	m.await(kept.Message.Calls)
	kind := StepEmbedding
	if !q.request.Embeds() {
		kind = StepModel
		m.finish = provider.Reply{Finish: reply.Finish, Oddity: kept.Oddity}
		m.in.CallsReported = true
	}
	step := m.replyStep(kind, &kept, q.trip)
	step.ModelKey = q.model.key
	m.record(step)
	if reply.Finish == provider.Length && q.outgoing.Capped {
		m.warn("a reply was cut off at a cap on output that the program did not set; max_output_tokens sets it")
	}
	q.save()
}
