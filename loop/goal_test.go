package loop_test

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
)

// attachNoise attaches an image of about 90 KB.
func attachNoise(t *testing.T) loop.Attachment {
	noise := image.NewGray(image.Rect(0, 0, 300, 300))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var file bytes.Buffer
	must(t, png.Encode(&file, noise))
	path := filepath.Join(t.TempDir(), "noise.png")
	must(t, os.WriteFile(path, file.Bytes(), 0o644))
	attachment, err := loop.Attach(path)
	must(t, err)
	return attachment
}

func TestAnInstanceResumesWithoutHoldingItsAttachments(t *testing.T) {
	model := newScript(t, calls("look {}"), calls("look {}"), says("Noise."))
	d := model.agent()
	d.Context = "window"
	d.ContextLimit = 10
	in := asked("What is it?")
	in.Goal.Attachments = []loop.Attachment{attachNoise(t)}
	in.Goal.Tools = []loop.GoalTool{{Name: "look"}}
	var saved []byte
	must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Checkpoint: func(in *loop.Instance) (err error) {
		saved, err = json.Marshal(in)
		return err
	}}))
	if len(saved) > 10_000 || len(in.Warnings) > 0 {
		t.Errorf("a checkpoint has %d bytes; warnings: %q", len(saved), in.Warnings)
	}
	resume := func() error {
		var resumed loop.Instance
		must(t, json.Unmarshal(saved, &resumed))
		return prepare(t, d).Run(t.Context(), &resumed, loop.RunOptions{})
	}
	must(t, resume())
	must(t, os.WriteFile(in.Goal.Attachments[0].Path, []byte("other"), 0o644))
	if err := resume(); err == nil || !strings.Contains(err.Error(), "noise.png has changed") {
		t.Errorf("a changed file gave %v", err)
	}
	sent := model.sent()
	if len(sent) != 4 || strings.Count(strings.Join(sent, ""), "data:image/png;base64,iVBOR") != 4 {
		t.Errorf("want the image once in each of 4 requests; there were %d", len(sent))
	}
}

func TestAGoalsToolsAreOfferedBesideTheServers(t *testing.T) {
	model := newScript(t, calls("question__lookup {}", "shop__lookup {}", "other {}"), says("Done."))
	d := model.agent(lookup("shop"))
	d.AllowTools = []string{"shop/*"}
	d.Loop = "parallel"
	agent := prepare(t, d)
	in := asked("question")
	in.Goal.Tools = []loop.GoalTool{{Name: "lookup", Result: "own"}, {Name: "other"}}
	if got := strings.Join(resultsOf(finish(t, agent, in)), " "); got != "own shop ok" || callsOf(in)[0].Server != "question" {
		t.Errorf("got %q from %+v", got, callsOf(in))
	}
	finish(t, agent, asked("another"))
	if last := model.sent()[2]; strings.Contains(last, "__lookup") {
		t.Errorf("the next goal was sent %s", last)
	}
}

func TestACommandAgentReadsWhatAGoalBrings(t *testing.T) {
	in := asked("question")
	in.Goal.Attachments = []loop.Attachment{attachNoise(t)}
	in.Goal.Tools = []loop.GoalTool{{Name: "a.b", Parameters: json.RawMessage(`{"n":"int"}`)}}
	in.Goal.Files = map[string]string{"a.txt": "text"}
	d := commandAgent(t, "mirror")
	input := finish(t, prepare(t, d), in).Answer
	for _, want := range []string{
		`"attachments":[{"media_type":"image/png","data":"iVBOR`, `"files":{"a.txt":"text"}`,
		`"tools":[{"name":"a.b","parameters":{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]},"result":"ok"}]`,
	} {
		if !strings.Contains(input, want) {
			t.Errorf("the input lacks %s", want)
		}
	}
	d.Command.IO = "text"
	if d.CheckGoal(in.Goal) == nil {
		t.Error("an agent that reads only text was given an image")
	}
}

func TestAnOutsideAgentIsOfferedAGoalsToolsOverMCP(t *testing.T) {
	s := usingTools(t, func(u toolUser) string { return answerOf(u.call("a_b", `{"n":1}`)) })
	in := asked("question")
	in.Goal.Tools = []loop.GoalTool{{Name: "a.b", Result: "own"}}
	same(t, finish(t, prepare(t, s.Definition), in).Answer, "own")
	same(t, callsOf(in)[0].Server+"/"+callsOf(in)[0].Tool, "question/a.b")
}
