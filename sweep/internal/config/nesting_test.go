package config

import (
	"runtime"
	"strings"
	"testing"
)

const regexCheck = `suite "s" {
  question "q" {
    prompt = "?"
    check "regex" { pattern = file("t") }
  }
}`

const simulatedRule = `model "m" {
  provider = "simulated"
  id       = "m"
  simulation {
    rule {
      match  = file("t")
      answer = "a"
    }
  }
}`

// Memory is counted for the whole process, so this test is not parallel.
func TestJunkIsRefusedWithoutBeingReadThrough(t *testing.T) {
	junk := func(unit string) string { return strings.Repeat(unit, 4_000_000/len(unit)) }
	local := func(value string) string { return "locals { a = " + value + " }" }
	table := func(name string) files {
		suite := "suite \"s\" {\ndataset \"" + name + "\" { prompt = row.q }\n}"
		return files{"a.hcl": suite, name: junk("[")}
	}
	pattern := func(source string) files { return files{"a.hcl": source, "t": junk("(")} }
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"brackets":     {files{"a.hcl": local(junk("["))}, "Too deeply nested"},
		"operators":    {files{"a.hcl": local(junk("-"))}, "Too deeply nested"},
		"strings":      {files{"a.hcl": local(junk(`"${`))}, "Too deeply nested"},
		"open comment": {files{"a.hcl": local("/*" + junk("["))}, "Too deeply nested"},
		"closers":      {files{"a.hcl": local(junk("]"))}, "Not HCL"},
		"signs":        {files{"a.hcl": local(junk("@"))}, "Not HCL"},
		"template":     {files{"a.hcl": local(`templatefile("t", {})`), "t": "${" + junk("[")}, "levels of brackets"},
		"jsondecode":   {files{"a.hcl": local(`jsondecode(file("t"))`), "t": junk("[")}, "max depth"},
		"regex":        {pattern(local(`regex(file("t"), "a")`)), "100,000 brackets"},
		"replace":      {pattern(local(`replace("a", "/${file("t")}/", "b")`)), "100,000 brackets"},
		"regex check":  {pattern(regexCheck), "100,000 brackets"},
		"rule":         {pattern(simulatedRule), "100,000 brackets"},
		"JSON":         {table("q.json"), "max depth"},
		"JSONL":        {table("q.jsonl"), "max depth"},
		"YAML":         {table("q.yaml"), "the limit for YAML"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := c.files.mistakes(t, Options{}).Error()
		runtime.ReadMemStats(&after)
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.300s, want %q", name, got, c.want)
		}
		if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 150 {
			t.Errorf("%s: refusing 4 MB allocated %d MiB", name, used)
		}
	}
}

func TestBracketsInLongTextAreNotNesting(t *testing.T) {
	brackets := strings.Repeat("[(@", 100_000)
	for _, text := range []string{
		"/* " + brackets + " */\n",
		"# " + brackets + "\n",
		`locals { a = "` + brackets + `" }`,
		"locals {\na = <<END\n" + brackets + "\nEND\n}\n",
	} {
		files{"a.hcl": common, "b.hcl": text}.load(t, Options{})
	}
}
