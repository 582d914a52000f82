package loop

import (
	"math"
	"slices"
	"time"
)

// A Consumption is what an instance has used, without prices, so that any can be applied later.
type Consumption struct {
	Elapsed    time.Duration
	Wait       time.Duration // lost to rate limits and retries, which Elapsed leaves out
	Iterations int
	Requests   []RequestUse
	Tools      []ToolUse
	// UserRequests are a simulated user's, which no other field counts.
	UserRequests []RequestUse
}

// A RequestUse is the raw usage of one round trip.
type RequestUse struct {
	Usage   Usage
	Unknown bool   // the reply reported no usage
	Model   string // the one that answered, if the reply named it
	// ModelKey is as in [Step].
	ModelKey string
}

// A ToolUse counts the calls of one tool.
type ToolUse struct {
	// Server is a place in the definition's Servers, counted from 1, since
	// their names may change. It is 0 for a tool of none of them.
	Server   int
	Tool     string
	Calls    int
	Attempts int // retries included; each is priced
	Errors   int
}

// Consumption adds up the steps of one of the definition's instances.
func (d *Definition) Consumption(in *Instance) Consumption {
	c := Consumption{Elapsed: in.Elapsed}
	for i := range in.Steps {
		step := &in.Steps[i]
		if step.Kind == StepUserModel {
			c.UserRequests = append(c.UserRequests, requestOf(step))
		}
		if step.ByUser {
			continue
		}
		c.Wait += step.Wait
		switch step.Kind {
		case StepModel:
			c.Iterations++
			c.addRequest(step)
		case StepSummary, StepEmbedding:
			c.addRequest(step)
		case StepTool:
			c.addCall(d.Servers, step.Call)
		case StepFailed:
			last := i == len(in.Steps)-1 || in.Steps[i+1].Kind == StepProgram
			if in.Stop != StopTimeout || !last {
				c.Wait += step.Duration
			}
		}
	}
	if len(c.Requests) == 0 && (wasCutOff(in) || d.Command != nil) {
		c.addRequest(&Step{}) // unknown, rather than free
	}
	return c
}

// BilledUSD is what a gateway charged for the requests. It is NaN unless each that used tokens has a bill.
func (c *Consumption) BilledUSD() float64 {
	var usd float64
	billed := false
	for i := range c.Requests {
		switch request := &c.Requests[i]; {
		case request.Usage.BilledUSD != nil:
			usd += *request.Usage.BilledUSD
			billed = true
		case request.Unknown || request.Usage != Usage{}:
			return math.NaN()
		}
	}
	if !billed {
		return math.NaN()
	}
	return usd
}

// wasCutOff reports whether an instance ran out of time during a request that may have been billed.
func wasCutOff(in *Instance) bool {
	last := len(in.Steps) - 1
	return in.Stop == StopTimeout && last >= 0 && in.Steps[last].CostUSD == nil
}

func (c *Consumption) addRequest(step *Step) { c.Requests = append(c.Requests, requestOf(step)) }

func requestOf(step *Step) RequestUse {
	request := RequestUse{Unknown: step.Usage == nil, Model: step.Model, ModelKey: step.ModelKey}
	if step.Usage != nil {
		request.Usage = *step.Usage
	}
	return request
}

func (c *Consumption) addCall(servers []Server, call *Call) {
	if call == nil {
		call = &Call{}
	}
	server := 1 + slices.IndexFunc(servers, func(s Server) bool { return s.Name == call.Server })
	tool := call.Tool
	if server == 0 && call.Server != "" { // a command agent's own
		tool = call.Server + "/" + tool
	}
	i := slices.IndexFunc(c.Tools, func(use ToolUse) bool { return use.Server == server && use.Tool == tool })
	if i < 0 {
		i = len(c.Tools)
		c.Tools = append(c.Tools, ToolUse{Server: server, Tool: tool})
	}
	c.Tools[i].Calls++
	c.Tools[i].Attempts += call.Attempts
	if call.IsError {
		c.Tools[i].Errors++
	}
}
