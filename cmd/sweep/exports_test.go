package main

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestAJSONLExportKeepsItsTranscripts(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("echo", `{"text":"a needle <é>"}`))
	p := newProject(t, model("m", "openai", fake)+server("s", "echo", "")+suite(3, "")+
		experiment("servers = [server.s]", `matrix { system = ["a", "b"] }`))
	variant := p.apply(0).Variants[1].Name
	export := p.run(0, "export", "--format", "jsonl").stdout.String()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(export))
	p.check(err)
	p.check(packer.Close())
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(export)
	p.check(err)

	show := func(path string) string {
		return p.run(0, "show", path, "--variant", variant, "--question", "q2").says("a needle").stdout.String()
	}
	want := show(".")
	for name, content := range map[string]string{"a.jsonl": export, "a.jsonl.gz": packed.String(), "wide.jsonl": wide} {
		p.write(name, content)
		equal(t, "show of "+name, show(name), want)
	}
	equal(t, "a second export", p.run(0, "export", "a.jsonl", "--format", "jsonl").stdout.String(), export)
	p.run(0, "report", "a.jsonl", "--out-dir", "out")
	equal(t, "transcripts in the page", strings.Contains(p.read("out/a/report.html"), "a needle"), true)

	p.write("a.csv", p.run(0, "export").stdout.String())
	p.run(1, "show", "a.csv").says("no transcripts", "--format jsonl")
}
