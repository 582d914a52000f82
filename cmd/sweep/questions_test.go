package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/gif"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

func picture(width, height int) string {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height)))
	return file.String()
}

const twoPages = `%PDF-1.4
1 0 obj << /Type /Catalog /Pages 2 0 R >> endobj
2 0 obj << /Type /Pages /Kids [3 0 R 4 0 R] /Count 2 >> endobj
3 0 obj << /Type /Page /Parent 2 0 R >> endobj
4 0 obj << /Type /Page /Parent 2 0 R >> endobj
trailer << /Root 1 0 R >>
%%EOF`

// attachedTo lists a request's attachments, each as its message's place, its type and its bytes.
func attachedTo(r fakeapi.Request) string {
	var all []string
	for i, message := range r.Messages {
		for _, attached := range message.Attachments {
			data, _ := base64.StdEncoding.DecodeString(attached.Base64)
			all = append(all, fmt.Sprint(i, " ", attached.MIMEType, " ", string(data)))
		}
	}
	return strings.Join(all, ", ")
}

func TestAttachmentsReachEveryProviderAndTheJudge(t *testing.T) {
	t.Parallel()
	for _, format := range fakeapi.Formats {
		fake := fakeapi.New(t, format, calling("look", "{}"))
		judge := fakeapi.New(t, format, func(fakeapi.Request) fakeapi.Reply { return verdict("PASS") })
		p := newProject(t, model("m", format, fake)+model("j", format, judge)+asking(`
			check "judge" {
			  model  = model.j
			  rubric = "Right"
			}`)+experiment("", ""))
		p.edit(`prompt = "q"`, `
			history     = [{ role = "user", content = "Hi" }, { role = "assistant", content = "Hello" }]
			turns       = ["What is it?", "Sure?"]
			attachments = ["cat.jpg", "docs/menu.pdf"]
			tools       = [{ name = "look" }]
			`)
		p.write("cat.jpg", picture(30, 20))
		p.write("docs/menu.pdf", twoPages)
		equal(t, format+" passed", p.apply(0).Variants[0].Passed, 1)
		equal(t, format+" requests", len(fake.Requests()), 4)
		for _, request := range fake.Requests() {
			equal(t, format, attachedTo(request), "2 image/png "+picture(30, 20)+", 2 application/pdf "+twoPages)
			equal(t, format+" was told a name", bytes.Contains(request.Body, []byte("menu")), false)
		}
		equal(t, "judged", attachedTo(judge.Requests()[0]), "0 image/png "+picture(30, 20)+", 0 application/pdf "+twoPages)
		if format != "openai" {
			continue
		}
		p.edit(`rubric = "Right"`, "rubric = \"Right\"\nshow_attachments = false")
		p.wantPlan(0, 1, "changed check")
		p.apply(0)
		equal(t, "judged without them", attachedTo(judge.Requests()[1]), "")

		exported := p.run(0, "export", "--format", "jsonl").stdout.String()
		equal(t, "the export has a path of this machine", strings.Contains(exported, p.dir), false)
		p.write("out.jsonl", exported)
		p.run(0, "show", "out.jsonl").says("cat.jpg (image/png, 30 × 20", "docs/menu.pdf (application/pdf, 2 pages", "look")

		p.write("moved.png", picture(30, 20))
		p.edit("cat.jpg", "moved.png")
		p.wantPlan(0, 0, "")
		p.write("moved.png", picture(30, 21))
		p.wantPlan(1, 0, "changed question")
	}
}

func TestAttachmentsAreForecastAndBudgeted(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: "yes"} })
	p := newProject(t, model("m", "openai", fake)+datasetSuite("q.csv", "prompt = \"What is it?\"\n#attach")+
		experiment("max_output_tokens = 10", ""))
	p.write("q.csv", "file\na.png\nb.png\n")
	p.write("a.png", picture(750, 1000))
	p.write("b.png", picture(1000, 750))
	within := func(what string, got result.Number, low, high float64) {
		t.Helper()
		if !(got.Float() >= low && got.Float() <= high) {
			t.Errorf("%s is %v; want %v to %v", what, got.Float(), low, high)
		}
	}
	const attach = "attachments = row.file"
	p.edit("#attach", attach)
	forecast := p.plan().Forecast
	within("input by pixels", forecast.InputTokens.Mean, 2000, 2200)
	within("worst case", forecast.WorstCaseUSD, 0.08, 0.081)

	p.edit(attach, "#attach")
	p.apply(0)
	p.edit("#attach", attach)
	within("input, going by trials that had no images", p.plan().Forecast.InputTokens.Mean, 2000, 3000)

	p.edit("suite = suite.s", "suite = suite.s\nbudget = 0.03") // an image may be billed 20,000 tokens, or $0.04
	p.run(4, "apply", "--yes").says("attachments of q.csv line 2")
	equal(t, "requests", len(fake.Requests()), 2)
	p.edit("0.03", "0.06")
	report := p.apply(0, "--concurrency", "1")
	within("input", report.Variants[0].Metrics["input_tokens"].Mean, fakeapi.AttachmentTokens, 1100)
}

func TestWorkersAreSentWhatQuestionsBring(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("look", "{}"))
	f := newFleet(t, model("m", "openai", fake)+datasetSuite("q.csv", `
		prompt      = "What is it?"
		attachments = [row.file]
		tools       = [{ name = "look", result = row.file }]`)+experiment("", ""))
	f.write("q.csv", "file\na.png\n")
	f.write("a.png", picture(3, 2))
	apply := f.coordinate()
	f.worker().ends(0)
	apply.ends(0)
	equal(t, "sent", attachedTo(fake.Requests()[1]), "0 image/png "+picture(3, 2))
	equal(t, "answer", f.records()[0].Answer, "yes a.png")
}

func TestFilesAreWrittenIntoEachTrialsWorkdir(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("read", `{"path":"notes/today"}`))
	p := newProject(t, model("m", "openai", fake)+
		server("files", "files-in-workdir", "isolation = \"trial\"\nworkdir = \"data\"")+
		datasetSuite("q.jsonl", "id = row.id\nprompt = \"Read it.\"\nfiles = row.files")+
		experiment("servers = [server.files]", ""))
	p.write("data/notes/today", "shared")
	rows := `{"id": "a", "files": {"notes/today": "own"}}` + "\n" + `{"id": "b", "files": {"new/deep/file": "x", "notes/today": null}}`
	p.write("q.jsonl", rows)
	p.apply(0)
	records := p.records()
	equal(t, "answers", records[0].Answer+", "+records[1].Answer, "yes own, yes shared")
	equal(t, "the given folder", p.read("data/notes/today"), "shared")
	p.run(0, "show", "--question", "b").says("new/deep/file")
	p.write("q.jsonl", strings.Replace(rows, "own", "other", 1))
	p.wantPlan(1, 0, "changed question")
	p.edit(`isolation = "trial"`, "")
	p.run(1, "plan").says("no variant has a folder for them")
}

func TestWhatAQuestionCannotBring(t *testing.T) {
	t.Parallel()
	var animation bytes.Buffer
	_ = gif.Encode(&animation, image.NewGray(image.Rect(0, 0, 2, 2)), nil)
	fake := fakeapi.New(t, "gemini", yes)
	for given, want := range map[string]string{
		`attachments = ["a.pgn"]`:                              `did you mean "a.png"`,
		`attachments = ["sweep.hcl"]`:                          "not a PNG, JPEG, GIF or WebP image, or a PDF",
		`attachments = ["cut.png"]`:                            "the image is damaged",
		`attachments = ["https://example.com/a.png"]`:          "not a file's path",
		`attachments = ["a.gif"]`:                              "gemini takes no GIF",
		`tools = [{ name = "f" }, { name = "f" }]`:             `two tools are named "f"`,
		`tools = [{ description = "f" }]`:                      "tool 1 has no name",
		`tools = [{ name = "f", parameters = { a = "nmb" } }]`: `unknown type "nmb"`,
		`tools = [{ name = "f", params = { a = "string" } }]`:  `did you mean "parameters"`,
		`files = { "../out" = "x" }`:                           "not a file within the workdir",
		`files = { "a" = "x", "a/b" = "y" }`:                   "a file and also the folder",
	} {
		p := newProject(t, model("m", "gemini", fake)+suite(1, "")+experiment("", ""))
		p.edit(`prompt = "q1"`, "\nprompt = \"q1\"\n"+given+"\n")
		p.write("a.png", picture(2, 2))
		p.write("cut.png", picture(2, 2)[:20])
		p.write("a.gif", animation.String())
		said := strings.Join(strings.Fields(p.run(1, "apply", "--yes").stderr.String()), " ")
		if !strings.Contains(strings.ToLower(said), strings.ToLower(want)) {
			t.Errorf("%s: want %q in %s", given, want, said)
		}
	}
	equal(t, "requests", len(fake.Requests()), 0)
}

// guideBlocks gives the examples of the guide to questions that hold a text.
func guideBlocks(t *testing.T, holding string) (hcl string) {
	for _, b := range blocksOf(t, "docs/questions.md") {
		if b.language == "hcl" && strings.Contains(b.text, holding) {
			hcl += b.text
		}
	}
	return hcl
}

// writeFunctionQuestions writes two questions in the layout of BFCL.
func (p *project) writeFunctionQuestions() {
	p.write("BFCL_v4_simple_python.json", `{"id": "tea", "question": [[{"role": "user", "content": "tea"}]], "function": `+
		`[{"name": "kettle.boil", "description": "Boils.", "parameters": {"type": "dict", "properties": `+
		`{"litres": {"type": "float"}, "tone": {"type": "string"}}, "required": ["litres"]}}]}
{"id": "trip", "question": [[{"role": "user", "content": "trip"}]], "function": `+
		`[{"name": "route", "description": "Routes.", "parameters": {"type": "dict", "properties": `+
		`{"stops": {"type": "tuple", "items": {"type": "string"}}, "by": {"type": "dict"}, "note": {"type": "any"}}}}]}`)
	p.write("possible_answer/BFCL_v4_simple_python.json",
		`{"id": "trip", "ground_truth": [{"route": {"stops": [["Oslo", "St. Gallen"]], "by": [{"mode": ["rail", "train"]}]}}]}
{"id": "tea", "ground_truth": [{"kettle.boil": {"litres": [1.5], "tone": ["", "soft"]}}]}
`)
}

func TestTheGuidesFunctionCallingExperiment(t *testing.T) {
	t.Parallel()
	for i, format := range fakeapi.Formats {
		c := []struct {
			tea, trip string
			passed    int
		}{
			{`{"litres": 1.50}`, `{"stops": ["oslo", "St Gallen"], "by": {"mode": "train"}}`, 2},
			{`{"litres": 1.5, "tone": "soft"}`, `{"stops": ["Oslo", "St. Gallen"], "by": {"mode": "rail"}}`, 2},
			{`{"litres": 2}`, `{"stops": ["Oslo", "St. Gallen"], "by": {"mode": "air"}}`, 0},
			{`{"litres": 1.5, "lid": true}`, `{"stops": ["St. Gallen", "Oslo"], "by": {"mode": "rail"}}`, 0},
		}[i]
		fake := fakeapi.New(t, format, func(r fakeapi.Request) fakeapi.Reply {
			return calling(r.Tools[0].Name, map[string]string{"tea": c.tea, "trip": c.trip}[r.Last().Text])(r)
		})
		p := newProject(t, model("m", format, fake)+guideBlocks(t, "BFCL"))
		p.writeFunctionQuestions()
		equal(t, "warnings", fmt.Sprint(p.plan().Warnings), "[]")
		variant := p.apply(0).Variants[0]
		equal(t, format+" passed and failed", fmt.Sprint(variant.Passed, variant.Failed), fmt.Sprint(c.passed, 2-c.passed))
		var offered []string
		for _, request := range fake.Requests() {
			var schema struct{ Type string }
			p.check(json.Unmarshal(request.Tools[0].Schema, &schema))
			offered = append(offered, fmt.Sprint(len(request.Tools), " ", request.Tools[0].Name, " ", schema.Type))
		}
		slices.Sort(offered)
		equal(t, "tools", strings.Join(offered, ", "), "1 kettle_boil object, 1 route object")
	}
}

func TestTheGuideToQuestionsLoads(t *testing.T) {
	t.Parallel()
	p := newProject(t, guideBlocks(t, ""))
	p.writeFunctionQuestions()
	p.write("phrases.csv", "language,text,expected\nDutch,yes,ja\n")
	p.write("chats.jsonl", `{"messages": [{"role": "user", "content": "Hi"}], "expected": "Hello"}`)
	p.write("receipts.csv", "file,total\na.png,3\n")
	p.write("scans/a.png", picture(2, 2))
	p.run(0, "validate").says("valid")
	p.run(0, "fmt", "--check", ".")
}
