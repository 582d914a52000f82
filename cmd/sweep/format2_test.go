package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// unfinishedInFormat2 counts the trials that each experiment of the fixture has left.
var unfinishedInFormat2 = map[string]int{
	"rich": 0, "metered": 0, "counting": 0, "limits": 0, "search": 0, "optimize": 0, "early": 0, "e": 0,
	"conversation": 1, "killed": 2,
}

// format2Project has every kind of record that format 2 added, as a test of package store shows.
// All its requests to paid models go to the fake.
func format2Project(t *testing.T) (*project, *fakeapi.Server) {
	p := storedProject(t, "testdata/format-2/features")
	fake := fakeapi.New(t, "openai", yes)
	p.env = append(p.env, "SWEEP_PRICES=prices.txt", "CHAT_URL="+fake.URL, "ADVISED_URL="+fake.URL, "AGENT_URL="+fake.URL)
	return p, fake
}

// The recorded reports have no warnings, since some of those depend on the date.
func TestAStoreOfFormat2GivesItsRecordedNumbers(t *testing.T) {
	t.Parallel()
	p, _ := format2Project(t)
	equal(t, "format", p.storeFormat(), "2")
	for name, unfinished := range unfinishedInFormat2 {
		code := 0
		if unfinished > 0 {
			code = 4
		}
		p.wantAsRecorded(name, code, "--experiment", name)
	}
	p.run(0, "history")
	p.run(0, "repair").says("sound")
	equal(t, "the store is byte for byte as it was", p.read(".sweep/sweep.db") == p.unzipped("store.gz"), true)
}

func TestAStoreOfFormat2HasNothingPaidAgain(t *testing.T) {
	t.Parallel()
	p, fake := format2Project(t)
	planned := decode[result.Plan](t, p.run(0, "plan", "--json").stdout.String()).Experiments
	equal(t, "experiments", len(planned), len(unfinishedInFormat2))
	for _, e := range planned {
		equal(t, e.Name+": trials to run", e.Trials.ToRun, unfinishedInFormat2[e.Name])
		equal(t, e.Name+": trials to grade", e.Trials.ToGrade, 0)
	}
	for _, name := range []string{"limits", "search", "optimize", "early"} {
		p.run(0, "apply", "--experiment", name) // without --yes, it would refuse to spend
	}
	causes := p.explain(0, "--experiment", "rich", "--model", "chat").Variants[0].ModelGroups
	equal(t, "the stored cause", causes[0].Summary, "It writes Markdown.")
	equal(t, "requests", len(fake.Requests()), 0)
}

func TestAConversationOfFormat2ResumesAtItsLastRequest(t *testing.T) {
	t.Parallel()
	p, fake := format2Project(t)
	report := p.apply(0, "--experiment", "conversation")
	equal(t, "passed, by the fixture's state", report.Variants[0].Passed, 2)
	near(t, "paid for the agent", report.Spend.ThisRun.AgentUSD, costOfYes)
	near(t, "lost", report.Spend.LostUSD, 0)
	equal(t, "requests", len(fake.Requests()), 1)

	request := fake.Requests()[0]
	equal(t, "messages", len(request.Messages), 5)
	equal(t, "attachments", len(request.Messages[0].Attachments), 1)
	equal(t, "the last message", request.Last().Text, "Thank you.")
	records := p.records("--experiment", "conversation")
	equal(t, "the user's cost", records[1].UserCostUSD, records[0].UserCostUSD)
}

func TestAnAuditOfFormat2ResumesAfterItsCall(t *testing.T) {
	t.Parallel()
	p, fake := format2Project(t)
	p.run(0, "audit", ".", "--tester", "--yes")
	equal(t, "the stored result", fake.Requests()[0].Last().Results[0].Text, "12")
}

func TestOutsideAgentsOfFormat2Resume(t *testing.T) {
	t.Parallel()
	p, _ := format2Project(t)
	var posts atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		posts.Add(1)
		fmt.Fprint(w, `{"answer": "Goodbye."}`)
	}))
	defer service.Close()
	p.env = append(p.env, "AGENT_URL="+service.URL)
	p.apply(0, "--experiment", "killed")
	equal(t, "messages to the service, which must hear the conversation anew", posts.Load(), 2)

	// Today's program prints a whole reply, and the one that was killed printed a word.
	var printedJSON []bool
	for _, step := range p.records("--experiment", "killed")[0].Steps {
		if step.Kind == loop.StepProgram {
			printedJSON = append(printedJSON, json.Valid([]byte(step.Text)))
		}
	}
	equal(t, "the command's first turn is kept", slices.Equal(printedJSON, []bool{false, true}), true)
}
