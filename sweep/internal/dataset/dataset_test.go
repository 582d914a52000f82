package dataset

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var questionColumns = Options{Want: []string{"question", "answer"}}

func parse(name, content string, opts Options) (*Table, error) {
	r, err := open(name, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))), opts)
	if err != nil {
		return nil, err
	}
	return r.all()
}

func encoded(e encoding.Encoding, text string) string {
	data, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return data
}

// pick gives the named columns of each row.
func pick(t *testing.T, table *Table, names ...string) [][]string {
	t.Helper()
	rows := make([][]string, len(table.Rows))
	for _, name := range names {
		column, ok := table.Column(name)
		if !ok {
			t.Fatalf("no column %q in %q", name, table.Columns)
		}
		for i, row := range table.Rows {
			rows[i] = append(rows[i], row.Cells[column])
		}
	}
	return rows
}

const clean = "question,answer\n\"Café, or\n\"\"tea\"\"?\",0042\nA 5\" nail; why?,9007199254740993\n"

var sameTable = map[string]string{
	"clean.csv":       clean,
	"excel.CSV":       "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
	"mac.csv":         strings.ReplaceAll(clean, "\n", "\r"),
	"utf16.csv":       encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean),
	"utf16-bare.csv":  encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean),
	"windows.csv":     encoded(charmap.Windows1252, clean),
	"title.csv":       "Our questions, 2nd draft\n\n" + clean + "\n  \n,\n",
	"word-title.csv":  "Question,\n" + clean,
	"header.csv":      strings.Replace(clean, "question,answer", " Question ,ANSWER", 1),
	"joined.csv":      strings.Replace(clean, "0042\n", "0042\nquestion,answer\n", 1),
	"semicolons.csv":  "question;answer\n\"Café, or\n\"\"tea\"\"?\";0042\n\"A 5\"\" nail; why?\";9007199254740993",
	"hint.csv":        "sep=:\nquestion:answer\n\"Café, or\n\"\"tea\"\"?\":0042\nA 5\" nail; why?:9007199254740993",
	"padded.csv":      "answer, question\n0042, \"Café, or\n\"\"tea\"\"?\"\n9007199254740993, A 5\" nail; why?",
	"spare-comma.csv": "question,answer\n\"Café, or\n\"\"tea\"\"?\",0042,\nA 5\" nail; why?,9007199254740993,\n",
	"index.tsv":       "\tquestion\tanswer\n0\t\"Café, or\n\"\"tea\"\"?\"\t0042\n1\tA 5\" nail; why?\t9007199254740993\n",
	"lines.jsonl":     `{"question":"Caf\u00e9, or\n\"tea\"?","answer":"0042"}` + "\r\n\n" + `{"answer":9007199254740993,"question":"A 5\" nail; why?","more":1}` + "\n\n",
	"lines.json":      `{"question":"Café, or\n\"tea\"?","answer":"0042"}` + "\n" + `{"question":"A 5\" nail; why?","answer":9007199254740993}`,
	"list.jsonl":      `[{"question":"Café, or\n\"tea\"?","answer":"0042"},` + "\n" + `{"question":"A 5\" nail; why?","answer":9007199254740993}]`,
	"wrapped.json":    `{"v": [1], "rows": [ {"question": "Café, or\n\"tea\"?", "answer": "0042"}, {"question": "A 5\" nail; why?", "answer": 9007199254740993 } ] }`,
	"list.yaml":       "- &first\n  question: |-\n    Café, or\n    \"tea\"?\n  answer: 0042\n- <<: *first\n  question: A 5\" nail; why?\n  answer: 9007199254740993\n",
	"wrapped.yml":     "name: ours\nrows:\n- {question: \"Café, or\\n\\\"tea\\\"?\", answer: 0042}\n- question: A 5\" nail; why?\n  answer: 9007199254740993\n",
	"documents.yaml":  "question: \"Café, or\\n\\\"tea\\\"?\"\nanswer: 0042\n---\nquestion: A 5\" nail; why?\nanswer: 9007199254740993\n---\n",
}

func TestEveryWayOfSavingGivesTheSameTable(t *testing.T) {
	want := [][]string{{"Café, or\n\"tea\"?", "0042"}, {`A 5" nail; why?`, "9007199254740993"}}
	for name, content := range sameTable {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			table, err := Read(path, questionColumns)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, pick(t, table, "question", "answer")); diff != "" {
				t.Error(diff)
			}
			if warned := len(table.Warnings) > 0; warned != (name == "windows.csv") {
				t.Errorf("warnings: %q", table.Warnings)
			}
		})
	}
}

func TestCellsAndLines(t *testing.T) {
	for _, c := range []struct {
		name, content string
		want          []Row
	}{
		{"lines.csv", "Title\n\na,b\n\" x\ny \", z\n\n=1+1,${a}\n", []Row{{4, []string{" x\ny ", " z"}}, {7, []string{"=1+1", "${a}"}}}},
		{"cr.csv", "a,b\n\"x\ry\",z\n", []Row{{2, []string{"x\ry", "z"}}}},
		{"one.csv", "a\nx; y\nz; w\n", []Row{{2, []string{"x; y"}}, {3, []string{"z; w"}}}},
		{"quote.tsv", "a\tb\n\"Hi\" she said\tx, y\n", []Row{{2, []string{`"Hi" she said`, "x, y"}}}},
		{"separator.jsonl", "{\"a\":\"x\u2028y\"}\n\n{\"b\": [1.10, {\"c\": \"<\"}], \"a\": null}\n\n", []Row{{1, []string{"x\u2028y", ""}}, {3, []string{"", `[1.10,{"c":"<"}]`}}}},
		{"lines.json", "[\n{\"a\": 1e3},\n\n{\"a\": true}\n]", []Row{{2, []string{"1e3"}}, {4, []string{"true"}}}},
		{"one.json", `{"a": "x"}`, []Row{{1, []string{"x"}}}},
		{"plain.yaml", "- a: no\n  b: 1.10\n- a: ~\n  b: [1, '2', {c: <}, 007]\n", []Row{{1, []string{"no", "1.10"}}, {3, []string{"", `[1,"2",{"c":"<"},"007"]`}}}},
	} {
		table, err := parse(c.name, c.content, Options{Want: []string{"a"}})
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if diff := cmp.Diff(c.want, table.Rows); diff != "" {
			t.Errorf("%s: %s", c.name, diff)
		}
	}
}

func TestHeaderIsFoundWithoutTheWantedNames(t *testing.T) {
	for _, content := range []string{
		"query,expectd,x\n1,2,3\n",
		"Title\nquery,expectd,x\n1,2,3\n",
		"Title;;\n;;\nquery;expectd;x\n1,5;2,5;3\n",
		"Exported,today\nBy,us\n\nquery,expectd,x\n1,2,3\n",
	} {
		table, err := parse("q.csv", content, questionColumns)
		if err != nil || strings.Join(table.Columns, " ") != "query expectd x" || len(table.Rows) != 1 {
			t.Errorf("%q gives %+v, %v", content, table, err)
		}
	}
}

func TestColumn(t *testing.T) {
	table := &Table{Columns: []string{"Cost USD", "Pass", "pass", "note", "note", "Cafe\u0301", ""}}
	for name, want := range map[string]int{"cost_usd": 0, "Pass": 1, "pass": 2, "PASS": -1, "note": -1, "café": 5, "": -1, "cost": -1} {
		if got, ok := table.Column(name); ok != (want >= 0) || ok && got != want {
			t.Errorf("Column(%q) = %d, %v; want %d", name, got, ok, want)
		}
	}
}

func aliasBomb() string {
	bomb := "- a0: &a0 " + strings.Repeat("x", 10_000) + "\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("  a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return bomb
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"q.csv", " \n", "q.csv: the file is empty"},
		{"q.csv", ",,\n", "no header row"},
		{"q.csv", "question,answer\na,b\nHello, you,c\n", "q.csv line 3: the row has 3 cells"},
		{"q.csv", "question,answer\nHello, you,\na,b\n", "line 2: the row has 3 cells"},
		{"q.csv", "question\nWhere?,Paris\n", "line 2: the row has 2 cells"},
		{"q.csv", "question,answer\na,b\nc", "line 3: the row has 1 of the header's 2"},
		{"q.csv", "question,answer\n\"a,b\nc,d\n", "line 2: a quote opens"},
		{"q.csv", "question,answer\n\"a,b\n\"c\",d\n", "line 2: text follows"},
		{"q.csv", "question,answer,answer\na,b,c\n", `columns 2 and 3 are both named "answer"`},
		{"q.csv", "```csv\nquestion\na\n```\n", "code fence"},
		{"q.csv", "question\né\n\xe9\n", "line 3: the text is neither"},
		{"q.csv", encoded(charmap.Windows1251, "question\nПривет\n"), "line 2: the text is neither"},
		{"q.csv", encoded(japanese.ShiftJIS, "question\nこんにちは。\n"), "line 2: the text is neither"},
		{"q.csv", encoded(charmap.Macintosh, "question\ncafé\n"), "line 2: the text is neither"},
		{"q.csv", "question,answer\na,b\x00\n", "line 2: a zero byte"},
		{"q.csv", "\xff\xfeq\x00u", "middle of a character"},
		{"q.csv", strings.Repeat("a,", 5*maxColumns), "more than 4096 columns"},
		{"q.xls", "\xd0\xcf\x11\xe0", "old .xls"},
		{"q.xlsx", "PK\x03\x04 cut", "not a readable xlsx"},
		{"q.xlsx", "question\n", "not an xlsx"},
		{"q.jsonl", "{\"a\":1}\n\n{\"a\":\n", "q.jsonl line 3: not valid JSON"},
		{"q.jsonl", "{\"a\":1}\n[1]\n", "line 2: a row must be an object"},
		{"q.jsonl", `{"a":1,"a":2}`, `"a" comes twice`},
		{"q.json", "[\n{\"a\":1},\n]", "line 3: not valid JSON"},
		{"q.json", "[\n{\"a\":1}\n", "line 2: not valid JSON: unexpected EOF"},
		{"q.json", "[{\"a\":1}]\n\n]", "line 3: not valid JSON: text follows"},
		{"q.jsonl", `{"a":1} {"a":2}`, "line 1: not valid JSON: text follows"},
		{"q.csv", "question\n\xe9\né\n", "line 2: the text is neither"},
		{"q.csv", "\ufeffquestion\n\xe9\n", "line 2: the text is neither"},
		{"q.json", `{"train":[{"a":1}],"test":[{"a":2}]}`, "name one with sheet"},
		{"q.json", strings.Repeat("[", 100_000), "exceeded max depth"},
		{"q.yaml", "- a: 1\n  a: 2\n", `line 2: the key "a" comes twice`},
		{"q.yaml", "- a: {{name}}\n", "put quotes"},
		{"q.yaml", "- a: Who is #1?\n", `takes "#1?" for a comment`},
		{"q.yaml", strings.Repeat("- 1\n", maxYAMLMarks+1), "the limit for YAML"},
		{"q.yaml", "- just text\n", "line 1: expected keys"},
		{"q.yaml", "- a: [\n", "not valid YAML"},
		{"q.yaml", "- a: &a [*a]\n", "nested more than"},
		{"q.yaml", "- &a {<<: *a}\n", "nested more than"},
		{"q.yaml", aliasBomb(), "what the aliases expand to"},
	} {
		if _, err := parse(c.name, c.content, questionColumns); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %.60q: got %v, want %q", c.name, c.content, err, c.want)
		}
	}
}

func TestSheetPicksAList(t *testing.T) {
	for _, name := range []string{"q.json", "q.yaml"} {
		table, err := parse(name, `{"train": [{"a": 1}], "test": [{"a": 2}]}`, Options{Sheet: "test"})
		if err != nil || table.Rows[0].Cells[0] != "2" {
			t.Errorf("%s: %+v, %v", name, table, err)
		}
	}
}

func TestNumber(t *testing.T) {
	for _, c := range []struct {
		others, cell string // others is a file
		want         string
	}{
		{"a,b\n", " -1.5e3 ", "-1500"},
		{"a,b\n", "1.234", "1.234"},
		{"a;b\n", "0,125", "0.125"},
		{"a;b\n", "12,5", "12.5"},
		{"a;b\n", "1,5E-03", "0.0015"},
		{"a;b\n", "1.234,5", "1234.5"},
		{"a;b\n", "1\u00a0234,5", "1234.5"},
		{"a;b\n", "1'234.5", "1234.5"},
		{"a,b\n", "1,234,567", "1.234567e+06"},
		{"a;b\n", "1.234", "could be 1.234 or 1234"},
		{"a,b\n", "1,234", "could be 1.234 or 1234"},
		{"a;b\n0,5;x\n", "1.234", "1234"},
		{"a;b\n0,5;x\n", "1,234", "1.234"},
		{"a;b\n0.5;x\n", "1,234", "1234"},
		{"a;b\n0.5;x\n0,5;x\n", "1,234", "could be"},
		{"a,b\n1,\"3,5\"\n", "1.234", "1.234"}, // b is not among the numbers
		{"a,b\n", "1,23,4", "not a number"},
		{"a,b\n", "0x10", "not a number"},
		{"a,b\n", "NaN", "not a number"},
		{"a,b\n", "1e999", "not a number"},
		{"a,b\n", "12 ms", "not a number"},
		{"a,b\n", "", "not a number"},
	} {
		streamed, err := open("n.csv", io.NewSectionReader(strings.NewReader(c.others), 0, int64(len(c.others))), Options{Numbers: []string{"a"}})
		if err != nil {
			t.Fatal(err)
		}
		whole, err := streamed.all()
		if err != nil {
			t.Fatal(err)
		}
		for _, table := range []*Table{&streamed.Table, whole} {
			v, err := table.Number(c.cell)
			if err == nil && fmt.Sprint(v) != c.want || err != nil && (len(c.want) < 8 || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("%q in %q = %v, %v; want %s", c.cell, c.others, v, err, c.want)
			}
		}
	}
}

func TestDecodeTextAcrossChunks(t *testing.T) {
	want := "x" + strings.Repeat("é€😀\r\n", 20_000)
	for _, data := range []string{want, "\ufeff" + want, encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), want)} {
		if got, err := DecodeText([]byte(data)); err != nil || got != want {
			t.Errorf("%.12q: got %d bytes, %v", data, len(got), err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for name, content := range sameTable {
		f.Add(filepath.Ext(name), content)
	}
	f.Fuzz(func(t *testing.T, ext, content string) {
		table, err := parse("q"+ext, content, questionColumns)
		if err != nil {
			return
		}
		for _, row := range table.Rows {
			if len(row.Cells) != len(table.Columns) || row.Line < 1 {
				t.Fatalf("row %+v under %q", row, table.Columns)
			}
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"1.234,5", "-1 000", "1e5", "−0,5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		v, err := new(Table).Number(cell)
		if again, _ := new(Table).Number(fmt.Sprint(v)); err == nil && again != v {
			t.Fatalf("%q gives %v, which reads as %v", cell, v, again)
		}
	})
}

func FuzzDecodeText(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00"))
	f.Add([]byte("caf\xe9"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := DecodeText(data); err == nil && !bytes.Equal(bytes.ToValidUTF8([]byte(text), nil), []byte(text)) {
			t.Fatalf("%q gives %q, which is not UTF-8", data, text)
		}
	})
}

// These bytes are in the identities of stored trials.
func TestJSONCellsKeepTheirBytes(t *testing.T) {
	for value, want := range map[string]string{
		`{ "k": 1, "k": 2.50 }`:                     `{"k":1,"k":2.50}`,
		`[ "\u00e9\/<", "\ud800", -0E+1 ]`:          `["\u00e9\/<","\ud800",-0E+1]`,
		"[ \"\u2028\" ]":                            "[\"\u2028\"]",
		`"\ud83d\ude00 \ud800x \udc00\ud800\u0041"`: "😀 \ufffdx \ufffd\ufffdA",
		`1e999`: `1e999`,
	} {
		row := `{"a": ` + value + `}`
		for name, content := range map[string]string{"q.jsonl": row, "q.json": "[" + row + "]"} {
			table, err := parse(name, content, Options{Want: []string{"a"}})
			if err != nil || table.Rows[0].Cells[0] != want {
				t.Errorf("%s in %s: got %+v, %v; want %s", value, name, table, err, want)
			}
		}
	}
}

func TestALateAccentDecidesTheEncoding(t *testing.T) {
	want := strings.Repeat("plain\n", peekBytes/3) + "café “————”\n"
	for name, data := range map[string]string{
		"UTF-8":        want,
		"two marks":    "\ufeff\ufeff" + want,
		"Windows-1252": encoded(charmap.Windows1252, want),
		"bare UTF-16":  encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), want),
		"UTF-32":       encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), want),
	} {
		if got, err := DecodeText([]byte(data)); err != nil || got != want {
			t.Errorf("%s: it ends %q, %v", name, got[max(len(got)-30, 0):], err)
		}
	}
}
