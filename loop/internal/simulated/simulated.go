// Package simulated is a seeded stand-in for a language model. It sees only
// what a real model would see, and gets its answers by calling tools.
package simulated

import (
	"cmp"
	"context"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/tokens"
	"github.com/sweep/sweep/loop/internal/window"
)

const (
	defaultFallback = "I don't know."
	// difficultySpread is the standard deviation of questions' difficulty, in log-odds.
	difficultySpread = 1.5
)

// A Behaviour is a loop.Simulation with its patterns compiled.
type Behaviour struct {
	Seed            int64
	Accuracy        float64
	ReasoningTokens int
	Latency         time.Duration
	Effects         []Effect
	Rules           []Rule
	Fallback        string
}

// An Effect shifts a Behaviour where it matches the system prompt or a tool's description.
type Effect struct {
	Match           *regexp.Regexp
	Accuracy        float64
	ReasoningTokens int
}

// A Model is a Behaviour under one request's settings. It is safe for concurrent use.
type Model struct {
	behaviour  Behaviour // with its effects applied
	plans      []plan    // the rules whose tools are on offer
	maxOutput  int
	summariser bool
	seed       uint64
}

// New returns the model that answers the requests made with settings.
// fixed is the encoded request for an empty conversation, which seeds its luck.
func New(b Behaviour, settings provider.Settings, fixed []byte) *Model {
	for _, effect := range b.Effects {
		if effect.applies(settings) {
			b.Accuracy += effect.Accuracy
			b.ReasoningTokens += effect.ReasoningTokens
		}
	}
	b.Fallback = cmp.Or(b.Fallback, defaultFallback)
	m := &Model{
		behaviour: b,
		maxOutput: settings.MaxOutputTokens,
		seed:      hash(strconv.FormatInt(b.Seed, 10), string(fixed)),
	}
	for _, rule := range b.Rules {
		if p, ok := newPlan(rule, settings.System, settings.Tools); ok {
			m.plans = append(m.plans, p)
		}
	}
	return m
}

// Summariser returns the model that writes m's summaries. It knows which rules m follows.
func (m *Model) Summariser() *Model {
	summariser := *m
	summariser.summariser = true
	return &summariser
}

func (e Effect) applies(settings provider.Settings) bool {
	for _, tool := range settings.Tools {
		if e.Match.MatchString(tool.Description) {
			return true
		}
	}
	return e.Match.MatchString(settings.System)
}

// Send answers an exchange as a [provider.Endpoint] would. draw varies its luck.
func (m *Model) Send(ctx context.Context, exchange provider.Exchange, draw int) (provider.Reply, error) {
	if err := exchange.Before(ctx); err != nil {
		return provider.Reply{}, err
	}
	luck := rand.New(rand.NewPCG(m.seed, hash(strconv.Itoa(draw), string(exchange.Body))))
	reply := m.bill(m.reply(exchange.Conversation, draw), exchange.Body, luck)
	// The clock starts here, so that loading the tokenizer does not pass for latency.
	attempt := provider.Attempt{Started: time.Now()}
	attempt.Duration, attempt.Err = wait(ctx, m.behaviour.Latency, exchange.Timeout)
	if attempt.Err != nil {
		reply, attempt.Unbilled = provider.Reply{}, true
	}
	attempt.Usage = reply.Usage
	exchange.After(attempt)
	return reply, attempt.Err
}

func wait(ctx context.Context, latency, timeout time.Duration) (took time.Duration, err error) {
	if timeout > 0 && timeout < latency {
		latency = timeout
		err = provider.ErrTimeout
	}
	over, end := context.WithCancel(ctx)
	defer end()
	stopwatch := blame.Start(latency, end)
	if latency > 0 {
		<-over.Done()
	}
	took, _ = stopwatch.Stop()
	return took, cmp.Or(ctx.Err(), err)
}

func (m *Model) reply(conversation []provider.Message, draw int) provider.Message {
	if m.summariser {
		conversation = window.ReadSummaryRequest(conversation[0].Text)
	}
	reply := provider.Message{Role: provider.Assistant, Text: m.behaviour.Fallback}
	work := m.read(conversation)
	switch {
	case m.summariser:
		reply.Text = work.notes()
	case work.plan != nil:
		call, answerable := work.next()
		if call != nil {
			reply.Text, reply.Calls = "", []provider.Call{*call}
		} else if answerable {
			reply.Text = cmp.Or(m.answer(work, draw), reply.Text)
		}
	}
	return reply
}

// answer is right or wrong by the question's difficulty, which is the same for
// every model and seed, and by luck, which is not.
func (m *Model) answer(w *work, draw int) string {
	identity := w.question
	if len(w.groups) > 1 {
		// The groups outlast a question template, which the whole text would not.
		identity = w.plan.Match.String() + strconv.FormatUint(hash(w.groups[1:]...), 16)
	}
	difficulty := rand.New(rand.NewPCG(hash(identity), hash("difficulty", identity))).NormFloat64()
	accuracy := min(max(m.behaviour.Accuracy, 0), 1)
	chance := accuracy / (accuracy + (1-accuracy)*math.Exp(difficultySpread*difficulty))
	luck := rand.New(rand.NewPCG(m.seed, hash(strconv.Itoa(draw), w.question)))
	if luck.Float64() < chance {
		return w.expand(w.plan.Answer)
	}
	return w.slip(luck)
}

// bill counts a reply's tokens, and cuts it short at the output cap.
func (m *Model) bill(message provider.Message, body []byte, luck *rand.Rand) provider.Reply {
	written := tokens.Count([]byte(message.Text))
	for _, call := range message.Calls {
		written += tokens.Count([]byte(call.Name)) + tokens.Count(call.Arguments)
	}
	reasoning := int(math.Round(float64(max(m.behaviour.ReasoningTokens, 0)) * (0.5 + luck.Float64())))
	reply := provider.Reply{Message: message}
	if m.maxOutput > 0 && reasoning+written > m.maxOutput {
		reasoning = min(reasoning, m.maxOutput)
		room, text := m.maxOutput-reasoning, []rune(message.Text)
		reply.Message = provider.Message{Role: provider.Assistant, Text: string(text[:len(text)*room/max(written, 1)])}
		reply.Finish, written = provider.Length, room
	}
	reply.Usage = &provider.Usage{Input: tokens.Count(body), Output: reasoning + written, Reasoning: reasoning}
	return reply
}

func hash(parts ...string) uint64 {
	h := fnv.New64a()
	for _, part := range parts {
		h.Write([]byte(part))
		h.Write([]byte{0})
	}
	// FNV mixes its last bytes poorly, and inputs often differ only there.
	sum := h.Sum64()
	sum = (sum ^ sum>>30) * 0xbf58476d1ce4e5b9
	sum = (sum ^ sum>>27) * 0x94d049bb133111eb
	return sum ^ sum>>31
}
