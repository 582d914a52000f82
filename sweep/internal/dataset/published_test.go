package dataset

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func zstdOf(text string) string {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(encoder.EncodeAll([]byte(text), nil))
}

func parquetOf[T any](t testing.TB, rows []T) string {
	t.Helper()
	var out bytes.Buffer
	if err := parquet.Write(&out, rows); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantRows(t *testing.T, name, content string, opts Options, want [][]string) {
	t.Helper()
	table, err := parse(name, content, opts)
	if err != nil {
		t.Errorf("%s: %v", name, err)
	} else if diff := cmp.Diff(want, pick(t, table, "question", "answer")); diff != "" {
		t.Errorf("%s: %s", name, diff)
	}
}

func wantRefusal(t *testing.T, name, content string, opts Options, want string) {
	t.Helper()
	if _, err := parse(name, content, opts); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}

func TestCompressedFilesReadAsTheirContent(t *testing.T) {
	const first, second = `{"question": "a", "answer": 1}` + "\n", `{"question": "b", "answer": 2}`
	type row struct {
		Question string
		Answer   int
	}
	for name, content := range map[string]string{
		"q.jsonl.gz":        gzipped(first + second),
		"joined.jsonl.gz":   gzipped(first) + gzipped(second),
		"unpacked.jsonl.gz": first + second,
		"misnamed.jsonl":    gzipped(first + second),
		"q.jsonl.zst":       zstdOf(first + second),
		"Q.YAML.GZ":         gzipped("- {question: a, answer: 1}\n- {question: b, answer: 2}"),
		"q.tsv.gz":          gzipped("\ufeffquestion\tanswer\r\na\t1\r\nb\t2\r\n"),
		"q.parquet.gz":      gzipped(parquetOf(t, []row{{"a", 1}, {"b", 2}})),
	} {
		wantRows(t, name, content, questionColumns, [][]string{{"a", "1"}, {"b", "2"}})
	}
}

// claimsTwoBillionColumns is a Parquet file whose footer has a version, and then only the length of a list.
const claimsTwoBillionColumns = "PAR1" + "\x15\x02\x19\xfc\xff\xff\xff\xff\x07" + "\x09\x00\x00\x00PAR1"

func TestPublishedFilesThatAreRefused(t *testing.T) {
	whole, err := os.ReadFile("testdata/types.parquet")
	if err != nil {
		t.Fatal(err)
	}
	type repeated struct {
		Question string `parquet:"question,dict"`
	}
	mebibyte := strings.Repeat("x", 1<<20)
	for _, c := range []struct{ name, content, want string }{
		{"cut.csv.gz", gzipped(clean)[:40], "cut short"},
		{"twice.csv.gz", gzipped(gzipped(clean)), "compressed twice"},
		{"q.csv.xz", "\xfd7zXZ\x00\x00", "xz compression"},
		{"bomb.csv.zst", strings.Repeat(zstdOf(mebibyte), 257), "decompressed, is larger than the limit of 256 MiB"},
		{"bomb.parquet", parquetOf(t, slices.Repeat([]repeated{{mebibyte}}, 257)), "limit of 256 MiB"},
		{"cut.parquet", string(whole[:len(whole)/2]), "not a readable Parquet file"},
		{"claim.parquet", claimsTwoBillionColumns, "not a readable Parquet file"},
		{"page.parquet", "<html>Sign in</html>", "not a Parquet file"},
		{"pointer.parquet", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"},
	} {
		wantRefusal(t, c.name, c.content, questionColumns, c.want)
	}
}

func TestParquetCells(t *testing.T) {
	table, err := Read("testdata/types.parquet", questionColumns)
	if err != nil {
		t.Fatal(err)
	}
	want := [][]string{
		{"question", "Café \"1\"\n<b>?", "", ""},
		{"answer", "18", "", "-9007199254740993"},
		{"options", `["a",null,"b"]`, "[]", ""},
		{"choices", `{"text":["x","y"],"label":["A","B"]}`, `{"text":[],"label":null}`, ""},
		{"messages", `[{"role":"user","content":"hi"},null,{"role":"bot","content":null}]`, "[]", ""},
		{"grid", "[[1,2],[],[3]]", "[null]", "[[]]"},
		{"counts", `{"2":[1.5],"1":[]}`, "{}", ""},
		{"single", `[{"a":1}]`, `[{"a":null}]`, ""},
		{"score", "0.1", "", "70000"},
		{"half", "1.5", "-2", "0"},
		{"price", "1.50", "-0.05", ""},
		{"day", "2024-01-02", "1969-12-31", ""},
		{"at", "2024-01-02T03:04:05.6Z", "", ""},
		{"big", "18446744073709551615", "0", ""},
		{"ok", "true", "false", ""},
		{"blob", "/wA=", "text", ""},
		{"nothing", "", "", ""},
	}
	var got [][]string
	for i, name := range table.Columns {
		column := []string{name}
		for _, row := range table.Rows {
			column = append(column, row.Cells[i])
		}
		got = append(got, column)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestColumnsNameATableWithNoHeader(t *testing.T) {
	opts := Options{Want: questionColumns.Want, Columns: []string{"question", "answer"}}
	sheet := workbook(t, func(book *excelize.File) error {
		_ = book.RemoveRow("Sheet1", 3)
		_ = book.SetSheetRow("Sheet1", "A1", &[]any{"One, two", 3})
		return book.SetSheetRow("Sheet1", "A2", &[]any{"question", "answer!"})
	})
	for name, content := range map[string]string{
		"q.tsv":          "One, two\t3\nquestion\tanswer!\n",
		"tabs.txt":       "\ufeffOne, two\t3\r\n\r\nquestion\tanswer!",
		"q.csv":          "\"One, two\",3\nquestion,answer!\n",
		"semicolons.csv": "One, two;3;\nquestion;answer!;\n",
		"hint.csv":       "sep=|\nOne, two|3\nquestion|answer!\n",
		"headed.csv":     "Question,ANSWER\n\"One, two\",3\nquestion,answer!\n",
		"q.xlsx":         sheet,
	} {
		wantRows(t, name, content, opts, [][]string{{"One, two", "3"}, {"question", "answer!"}})
	}
	wantRefusal(t, "wide.csv", "a,1,x\nb,2,y\n", opts, "line 1: the row has 3 cells, but columns names 2")
	wantRefusal(t, "narrow.csv", "a,1\nb\n", opts, "line 2: the row has 1 cell, but columns names 2")
	wantRefusal(t, "q.jsonl", `{"question": "a"}`, opts, "remove columns")
}

func FuzzParquet(f *testing.F) {
	types, err := os.ReadFile("testdata/types.parquet")
	if err != nil {
		f.Fatal(err)
	}
	type row struct {
		Question string   `parquet:"question,dict,zstd"`
		Answer   []string `parquet:"answer,list,snappy"`
	}
	f.Add(string(types))
	f.Add(claimsTwoBillionColumns)
	f.Add(parquetOf(f, []row{{"a", []string{"b", "c"}}, {"a", nil}}))
	f.Fuzz(func(t *testing.T, content string) {
		table, err := parse("q.parquet", content, questionColumns)
		if err != nil {
			return
		}
		for _, row := range table.Rows {
			if len(row.Cells) != len(table.Columns) {
				t.Fatalf("row %+v under %q", row, table.Columns)
			}
		}
	})
}
