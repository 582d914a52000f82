package toolbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	defaultPollInterval = time.Second
	minPollInterval     = 20 * time.Millisecond
	maxPollInterval     = time.Minute
	// maxFailedPolls is how many polls in a row the network may lose.
	maxFailedPolls = 5
)

// followTask waits for a task, and cancels it if the call ends first for any
// reason but a pause. handle is the reply that began it, or nil on resuming.
func (k *call) followTask(ctx context.Context, pending Pending, handle *reply) (Result, error) {
	if pending.TaskID == "" {
		return Result{}, protocolErrorf("the server began a task without an id")
	}
	var err error
	if handle != nil {
		err = k.tell(pending)
	}
	var final *reply
	if err == nil {
		final, err = k.pollTask(ctx, pending, handle)
	}
	switch {
	case err == nil:
		return finishedTask(final)
	case errors.Is(err, ErrCannotResume), is[unreachableError](err), is[brokenError](err):
		return Result{}, err
	case isClosed(k.Pause) && !errors.Is(context.Cause(ctx), errTimedOut) && (ctx.Err() != nil || errors.Is(err, ErrPaused)):
		return Result{}, ErrPaused
	}
	k.cancelTask(pending.TaskID)
	return Result{}, err
}

func (k *call) pollTask(ctx context.Context, pending Pending, handle *reply) (*reply, error) {
	interval, wait := defaultPollInterval, time.Duration(0)
	if handle != nil {
		if interval = pollInterval(handle, interval); handle.Status == "working" {
			wait = interval
		}
	}
	resuming := handle == nil
	for failures := 0; ; wait = interval {
		if err := sleep(ctx, wait, k.Pause); err != nil {
			return nil, err
		}
		state, err := k.exchange(ctx, "tasks/get", params{TaskID: pending.TaskID})
		if resuming && (is[*rpcError](err) || err == nil && state.Status == "cancelled") {
			return nil, fmt.Errorf("%w: its task is gone", ErrCannotResume)
		}
		if err == nil {
			resuming, interval = false, pollInterval(state, interval)
			switch state.Status {
			case "working":
			case "input_required":
				pending, err = k.updateTask(ctx, pending, state.InputRequests)
			default:
				return state, nil
			}
		}
		if err == nil {
			failures = 0
		} else if failures++; failures == maxFailedPolls || !k.mayPass(err) {
			return nil, err
		}
	}
}

// mayPass reports whether a failure was the network's, so that the task may be running still.
func (k *call) mayPass(err error) bool {
	return k.session.usable() && (is[brokenError](err) || is[unreachableError](err))
}

func pollInterval(state *reply, otherwise time.Duration) time.Duration {
	if state.PollIntervalMS == nil {
		return otherwise
	}
	nanoseconds := *state.PollIntervalMS * float64(time.Millisecond)
	return time.Duration(min(max(nanoseconds, float64(minPollInterval)), float64(maxPollInterval)))
}

// updateTask answers each of a task's input requests once. Keys count as
// answered only after the server has the answers: a process that dies in
// between repeats them, which servers ignore, rather than leaving the task waiting.
func (k *call) updateTask(ctx context.Context, pending Pending, requests map[string]inputRequest) (Pending, error) {
	maps.DeleteFunc(requests, func(key string, _ inputRequest) bool { return slices.Contains(pending.AnsweredKeys, key) })
	responses, err := k.respond(ctx, requests)
	if err != nil || responses == nil {
		return pending, err
	}
	if _, err := k.exchange(ctx, "tasks/update", params{TaskID: pending.TaskID, InputResponses: responses}); err != nil {
		return pending, err
	}
	pending.AnsweredKeys = slices.Concat(pending.AnsweredKeys, slices.Sorted(maps.Keys(requests)))
	return pending, k.tell(pending)
}

func finishedTask(state *reply) (Result, error) {
	switch state.Status {
	case "completed":
		var inner reply
		if err := decodeReply(state.Result, &inner); err != nil {
			return Result{}, err
		}
		return inner.flatten(), nil
	case "failed", "cancelled":
		if state.Error != nil {
			return Result{}, newRPCError(state.Error)
		}
		text := "the task ended as " + state.Status
		if state.StatusMessage != "" {
			text += ": " + state.StatusMessage
		}
		return Result{Text: text, IsError: true}, nil
	}
	return Result{}, protocolErrorf("the task has the unknown status %q", state.Status)
}

func (k *call) cancelTask(id string) {
	ctx, cancel := context.WithTimeout(context.Background(), courtesyTimeout)
	defer cancel()
	_, _ = k.exchange(ctx, "tasks/cancel", params{TaskID: id}) // the call has failed either way
}

// runLegacyTask calls a tool that insists on the tasks of 2025-11-25. They
// belong to their session, so they are neither paused nor resumed.
func (k *call) runLegacyTask(ctx context.Context) (Result, error) {
	answer, err := k.exchange(ctx, "tools/call", params{Name: k.Tool, Arguments: k.Arguments, Task: &struct{}{}})
	if id := answer.LegacyTask.TaskID; err == nil && id != "" {
		if answer, err = k.exchange(ctx, "tasks/result", params{TaskID: id}); ctx.Err() != nil {
			k.cancelTask(id)
		}
	}
	if err != nil {
		return Result{}, err
	}
	return answer.flatten(), nil
}
