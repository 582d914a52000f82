package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

func parrot(r fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: "re " + r.Last().Text} }

// questions gives each row's history, prompt and answer on a line.
func (p *project) questions(args ...string) string {
	p.t.Helper()
	var lines []string
	for line := range strings.Lines(p.run(0, append([]string{"questions"}, args...)...).stdout.String()) {
		row := decode[result.Question](p.t, line)
		lines = append(lines, fmt.Sprintf("%v %s > %s", row.History, row.Prompt, row.Answered))
	}
	return strings.Join(lines, "\n")
}

func TestTrialsAndTheirTracesBecomeQuestions(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", parrot))+experiment("", "repetitions = 2")+`
suite "s" {
  question "short" { prompt = "yes" }
  question "long" { turns = ["one", "two"] }
  check "contains" { value = "yes" }
}`)
	collector := collectTraces(p)
	p.env = append(p.env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	p.apply(0)
	const short, long = "[] yes > re yes", "[] one > re one\n[{user one} {assistant re one}] two > re two"
	equal(t, "the failures", p.questions("--failed"), long)
	equal(t, "one question", p.questions("--question", "short"), short)
	p.run(1, "questions", "--question", "short", "--failed").says("none of those trials failed")
	p.run(0, "export", "--out", "trials.jsonl")
	equal(t, "an export", p.questions("trials.jsonl"), p.questions())
	equal(t, "an export's failures", p.questions("trials.jsonl", "--failed"), long)

	var spans []*tracepb.Span
	for _, named := range collector.spans {
		spans = append(spans, named...)
	}
	data, err := protojson.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{
		{ScopeSpans: []*tracepb.ScopeSpans{{Spans: spans}}},
	}})
	p.check(err)
	p.write("traces.json", string(data))
	if got := p.questions("traces.json"); got != short+"\n"+long && got != long+"\n"+short {
		t.Errorf("the traces gave:\n%s", got)
	}

	p.edit("model = model.m", "model = model.m\nquestion_template = \"Q: {{prompt}}\"")
	p.apply(0)
	equal(t, "under a template", p.questions("--question", "short"), "[] yes > re Q: yes")
}

func TestASavedChatBecomesASuiteAsItsAdviceSays(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if strings.Contains(r.Last().Text, `"reference"`) {
			return verdict("PASS")
		}
		return parrot(r)
	})
	files := model("m", "openai", fake) + experiment("", "")
	p := newProject(t, files+suite(1, ""))
	talk := p.command("chat", "--save", "chat.json")
	talk.Stdin = strings.NewReader("one\ntwo: ${x}\n")
	p.check(talk.Start())
	talk.ends(0)

	_, block, _ := strings.Cut(p.run(0, "questions", "chat.json", "--out", "life.yaml").stderr.String(), "\n\n")
	p.run(1, "questions", "chat.json", "--out", "life.yaml").says("exists already")
	rows := p.read("life.yaml")
	last := strings.LastIndex(rows, `expected: ""`)
	p.write("life.yaml", rows[:last]+strings.Replace(rows[last:], `""`, "Two", 1))
	p.write("sweep.hcl", files+"suite \"s\" {\njudge = model.m\n"+block+"}\n")
	p.apply(0)

	requests := fake.Requests()
	equal(t, "requests", len(requests), 4)
	then, _ := json.Marshal(requests[1].Messages)
	now, _ := json.Marshal(requests[2].Messages)
	equal(t, "the conversation that is asked again", string(now), string(then))
}
