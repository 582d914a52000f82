package loop

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/tokens"
)

const (
	// Providers bill input that is not in the request: a chat template, and instructions on calling tools.
	framingTokens    = 256
	toolPromptTokens = 1024
	// An image is billed by its area, which its bytes do not bound.
	worstImageTokens = 50_000
	usualImageTokens = 1_500
	bytesPerToken    = 4
)

// An Estimate describes the first request for a goal.
type Estimate struct {
	InputTokens int // in the o200k encoding
	// WorstUSD is what [RunOptions.Reserve] would be asked for: +Inf if the
	// model has no price or its output no cap.
	WorstUSD float64
}

// Estimate measures the first request for a goal without sending it. For a
// command agent, which reserves nothing, it counts the prompts alone.
func (a *Agent) Estimate(g Goal) Estimate {
	if own, err := a.forGoal(&g); err == nil { // Run reports the error
		a = own
	}
	conversation := a.firstRequest(&g)
	if a.definition.Command != nil {
		count := tokens.Count([]byte(a.definition.systemPrompt()))
		for _, message := range conversation {
			count += tokens.Count([]byte(message.Text))
		}
		return Estimate{InputTokens: count}
	}
	body := a.model.codec.Encode(conversation)
	size := sizeOf(body, conversation)
	bound := a.model.inputBound(size, request{})
	return Estimate{tokens.Count(body) + size.Attached, worstCost(a.definition.Price(), bound, a.model.maxOutput)}
}

func (a *Agent) firstRequest(g *Goal) []provider.Message {
	conversation := []provider.Message{{Role: provider.User}}
	if len(g.Turns) > 0 {
		conversation[0].Text = a.definition.question(g, g.Turns[0], 0)
	}
	return a.conversation(g, conversation)
}

// ToolTokens estimates what each of [Agent.Tools] adds to every request.
func (a *Agent) ToolTokens() []int {
	counts := make([]int, len(a.tools))
	for i, tool := range a.tools {
		counts[i] = tokens.Count(fmt.Appendf(nil, `{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}}`,
			tool.Shown, tool.Description, compactJSON(tool.InputSchema)))
	}
	return counts
}

// CountTokens asks the provider for the size of the first request for a goal.
// It returns [ErrNoCounter] if the provider has no endpoint for that.
func (a *Agent) CountTokens(ctx context.Context, g Goal) (int, error) {
	if _, counts := a.model.codec.(provider.Counter); !counts || a.model.simulated != nil {
		return 0, ErrNoCounter
	}
	if a.unready != nil {
		return 0, a.unready
	}
	own, err := a.readyFor(&g)
	if err != nil {
		return 0, err
	}
	count, err := a.endpoint.Count(ctx, own.model.codec, own.firstRequest(&g))
	if errors.Is(err, provider.ErrNoCounter) {
		return 0, ErrNoCounter
	}
	return count, a.host.secrets.Error(err)
}

// A request is the size of what was sent, and the usage that it drew if that is known.
type request struct {
	Bytes      int `json:"bytes"`
	Images     int `json:"images,omitempty"`
	ImageBytes int `json:"image_bytes,omitempty"`
	Input      int `json:"input_tokens,omitempty"`
	Output     int `json:"output_tokens,omitempty"`
	// Attached and AttachedWorst are the tokens of attachments, whose bytes are not in Bytes.
	Attached      int `json:"attached_tokens,omitempty"`
	AttachedWorst int `json:"attached_worst_tokens,omitempty"`
	// Trimmed is set once the history no longer starts with what was sent.
	Trimmed bool `json:"trimmed,omitempty"`
}

func sizeOf(body []byte, conversation []provider.Message) request {
	size := request{Bytes: len(body)}
	for i := range conversation {
		for _, attached := range conversation[i].Attachments {
			size.Bytes -= len(attached.Base64)
			size.Attached += attached.Tokens
			size.AttachedWorst += attached.WorstTokens
		}
		for _, result := range conversation[i].Results {
			for _, image := range result.Images {
				size.Images++
				size.ImageBytes += len(image.Base64)
			}
		}
	}
	return size
}

// guess estimates a request's input tokens without a tokenizer.
func (r request) guess() int {
	return max(r.Bytes-r.ImageBytes, 0)/bytesPerToken + r.Images*usualImageTokens + r.Attached
}

// worstMedia is the most tokens that a request's images and attachments can be billed.
func (r request) worstMedia() int { return r.Images*worstImageTokens + r.AttachedWorst }

// guessAfter corrects guess by what the provider reported for an earlier request.
func (r request) guessAfter(last request) int {
	if last.Input == 0 {
		return r.guess()
	}
	return max(last.Input+r.guess()-last.guess(), 0)
}

// inputBound is the most input tokens that a request can be billed for: no
// token is shorter than a byte. Where it extends the last request, only the new bytes are in doubt.
func (c *requestKind) inputBound(next, last request) int {
	byBytes := next.Bytes + next.worstMedia() + c.overhead
	if last.Input == 0 {
		return byBytes
	}
	if last.Trimmed {
		// A provider that has billed more than the bytes allow adds that much of its own.
		return byBytes + max(last.Input-last.Bytes-last.worstMedia(), 0)
	}
	// Reasoning can come back as input without standing in the request.
	return last.Input + last.Output + max(next.Bytes-last.Bytes, 0) + next.worstMedia() - last.worstMedia() + framingTokens
}

// worstCost prices a request at the highest rates that could apply. An output of 0 has no cap.
func worstCost(price *Price, input, output int) float64 {
	if price == nil {
		return math.Inf(1)
	}
	// A provider may serve a request at its standard tier, whichever was asked for.
	requested, _ := price.servedAt("")
	return max(price.worstCostAt(price, input, output), price.worstCostAt(&requested, input, output))
}

func (p *Price) worstCostAt(served *Price, input, output int) float64 {
	at := func(r Rates) float64 {
		if output == 0 && r.Output > 0 {
			return math.Inf(1)
		}
		highest := max(r.Input, rateOr(r.CacheRead, 0), rateOr(r.CacheWrite, 0), rateOr(r.CacheWriteLong, 0))
		return (float64(input)*highest + float64(output)*p.highestOutputRate(r.Output)) / 1e6
	}
	worst := at(served.Rates)
	for _, tier := range served.Tiers {
		tier.Rates = served.ratesAt(tier.Above + 1)
		if input > tier.Above {
			worst = max(worst, at(tier.Rates))
		}
	}
	return worst
}
