package diagnosis

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/execute/budget"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

const (
	// maxOutputTokens leaves room for reasoning, and keeps each request's worst case small.
	maxOutputTokens = 4096
	attempts        = 2
	atOnce          = 8
)

// errNotStored is how an asker with no ledger says that it would have to pay.
var errNotStored = errors.New("a reply is not stored")

// An asker gets each reply from the store, or else from the model, and stores it at once.
type asker struct {
	model  loop.Model
	store  *store.Store
	stop   <-chan struct{}
	ledger *budget.Ledger // nil until spending is approved
	agents map[*task]*loop.Agent

	mu sync.Mutex
	// wanted holds the prompts that were not stored, while there is no ledger.
	wanted map[*task][]string
}

func (a *asker) definition(t *task) loop.Definition {
	return loop.Definition{
		Model: a.model, System: t.system, OutputSchema: json.RawMessage(t.schema), MaxOutputTokens: maxOutputTokens,
	}
}

// key is a reply's identity: what was asked, and of which model. Labels, keys, limits and prices are left out.
func (a *asker) key(t *task, prompt string, attempt int) trial.Key {
	m := a.model
	hash := sha256.New()
	fmt.Fprintf(hash, "sweep explain 1 %q %d", []string{
		m.Provider, m.ID, m.BaseURL, m.APIVersion, m.Version, t.system, t.schema, prompt,
	}, attempt)
	if m.Platform != "" {
		fmt.Fprintf(hash, " %q", []string{m.Platform, m.Region, m.Project})
	}
	return trial.Key(hash.Sum(nil))
}

// askAll returns the reply to each prompt, and asks equal prompts once.
func (a *asker) askAll(ctx context.Context, t *task, prompts []string) ([]reply, error) {
	replies := make([]reply, len(prompts))
	first := map[string]int{}
	// One failure ends the asking, but requests in flight are paid for, so they are not cancelled.
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, prompt := range prompts {
		if _, seen := first[prompt]; seen {
			continue
		}
		first[prompt] = i
		group.Go(func() (err error) {
			if a.ledger != nil && failed.Err() != nil {
				return failed.Err()
			}
			replies[i], err = a.ask(ctx, t, prompt, i)
			return err
		})
	}
	err := group.Wait()
	for i, prompt := range prompts {
		replies[i] = replies[first[prompt]]
	}
	return replies, err
}

func (a *asker) ask(ctx context.Context, t *task, prompt string, rank int) (reply, error) {
	var answer reply
	for attempt := range attempts {
		key := a.key(t, prompt, attempt)
		data, err := a.store.Finding(key)
		if err == nil && data == nil {
			data, err = a.buy(ctx, t, prompt, key, rank)
		}
		if err != nil {
			return answer, err
		}
		answer = reply{}
		if err := json.Unmarshal(data, &answer); err != nil || answer.Problem == "" {
			return answer, err
		}
	}
	return answer, nil
}

func (a *asker) buy(ctx context.Context, t *task, prompt string, key trial.Key, rank int) ([]byte, error) {
	if a.ledger == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.wanted[t] = append(a.wanted[t], prompt)
		return nil, errNotStored
	}
	meter := &runner.Meter{
		Account: &budget.Account{Ledger: a.ledger, Rank: rank, Pause: a.stop},
		Role:    trial.ExplainerRole,
	}
	instance := loop.Instance{Goal: loop.Goal{Turns: []string{prompt}}}
	if err := a.agents[t].Run(ctx, &instance, meter.Options()); err != nil {
		return nil, err
	}
	a.ledger.Finished(false)
	data, err := json.Marshal(read(t, &instance))
	if err != nil {
		return nil, err
	}
	return data, a.ledger.Writer.PutFinding(key, data)
}

// read keeps what a task asked for, at a bounded length.
func read(t *task, instance *loop.Instance) reply {
	var given, kept reply
	if instance.Stop.Short() {
		return reply{Problem: sentence(string(instance.Stop) + ": " + instance.Detail)}
	}
	if err := json.Unmarshal([]byte(instance.Answer), &given); err != nil {
		return reply{Problem: err.Error()}
	}
	kept.Finding = sentence(given.Finding)
	kept.Blame = given.Blame
	kept.Fits = given.Fits
	seen := map[string]bool{"": true}
	for _, cause := range given.Causes {
		if cause := sentence(cause); !seen[cause] && len(kept.Causes) < maxCauseList {
			seen[cause] = true
			kept.Causes = append(kept.Causes, cause)
		}
	}
	if t == findingTask && kept.Finding == "" || t == causesTask && len(kept.Causes) == 0 {
		return reply{Problem: "it is empty"}
	}
	return kept
}
