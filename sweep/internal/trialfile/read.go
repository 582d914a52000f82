package trialfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/dataset"
)

// maxDocumentBytes bounds a JSON document of another tool, which is held whole.
const maxDocumentBytes = 256 << 20

// Read loads trials: a table of them, promptfoo's JSON or JSONL output, MAVERIK's
// run.json, an Inspect AI log, or a folder that holds such logs or one such file.
func Read(path string) (analysis.Input, error) {
	info, err := os.Stat(path)
	if err != nil {
		return analysis.Input{}, err
	}
	var in analysis.Input
	if info.IsDir() {
		if inner := soleFile(path); inner != "" {
			return Read(inner)
		}
		in, err = readInspectFolder(path)
	} else if read := peerReader(path); read != nil {
		in, err = read(path)
	} else {
		return readTable(path)
	}
	if err != nil {
		return analysis.Input{}, fmt.Errorf("%s: %w", path, err)
	}
	return in, nil
}

// Looks reports whether path is meant as trials to [Read], rather than as an experiment's files.
func Looks(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return slices.Contains([]string{
			".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".yaml", ".yml", ".xlsx", ".xls", ".eval", ".gz",
		}, extensionOf(path))
	}
	entries, _ := os.ReadDir(path) // loading it as an experiment will say why not
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return extensionOf(e.Name()) == ".hcl" }) {
		return false
	}
	return soleFile(path) != "" || len(inspectLogsIn(path)) > 0
}

// soleFile finds the trials in a folder that sweep or MAVERIK wrote for one run.
func soleFile(folder string) string {
	for _, name := range []string{"trials.csv", "run.json"} {
		if path := filepath.Join(folder, name); isFile(path) {
			return path
		}
	}
	return ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(path)) }

// nameOf names the experiment after its file.
func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// peerReader tells another tool's file by its first keys. It is nil for a table.
func peerReader(path string) func(string) (analysis.Input, error) {
	switch keys := firstKeys(path); {
	case keys["variant"]:
		return nil
	case isInspectLog(path, keys):
		return func(path string) (analysis.Input, error) { return readInspect([]string{path}) }
	case keys["results"] && (keys["evalId"] || keys["config"] || keys["results.version"]):
		return readPromptfoo
	case keys["promptIdx"], keys["gradingResult"]:
		return readPromptfooLines
	case keys["runId"] && keys["suiteId"]:
		return readMaverik
	case keys["format"] && keys["experiments"]:
		return func(string) (analysis.Input, error) {
			return analysis.Input{}, errors.New("this is a report or a plan, which holds no trials; give the trials.csv beside it")
		}
	}
	return nil
}

// firstKeys gives the keys with which a JSON file starts, and "key.first" for each one's first key.
func firstKeys(path string) map[string]bool {
	const enough = 4 << 20
	if !slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extensionOf(path)) || !isFile(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil // whoever reads it will say why
	}
	defer file.Close()
	start := bufio.NewReader(io.LimitReader(file, enough))
	if r, _, _ := start.ReadRune(); r != '\ufeff' {
		_ = start.UnreadRune() // fails only for an empty file
	}
	decoder, keys := json.NewDecoder(start), map[string]bool{}
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		token, _ := decoder.Token()
		key, ok := token.(string)
		if !ok {
			break
		}
		keys[key] = true
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			break
		}
		inner := json.NewDecoder(bytes.NewReader(value))
		if token, _ := inner.Token(); token == json.Delim('{') {
			first, _ := inner.Token()
			keys[fmt.Sprint(key, ".", first)] = true
		}
	}
	return keys
}

// readAll reads a document of another tool as UTF-8.
func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxDocumentBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxDocumentBytes {
		return nil, errTooBig
	}
	if json.Valid(data) {
		return data, nil
	}
	text, err := dataset.DecodeText(data)
	return withoutNaN([]byte(text)), err
}

var errTooBig = fmt.Errorf("a JSON document is larger than the limit of %d MiB; split the run", maxDocumentBytes>>20)

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxDocumentBytes {
		return nil, errTooBig
	}
	return readAll(file)
}

func decodeFile(path string, into any) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	return decode(data, into)
}

func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not valid JSON on line %d (is the file whole?): %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s is not expected to hold a JSON %s; this version of the format is not known", mismatch.Field, mismatch.Value)
	}
	return err
}

// withoutNaN turns the NaN and Infinity that Python writes into null.
func withoutNaN(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for i, quoted := 0, false; i < len(data); i++ {
		switch c := data[i]; {
		case quoted && c == '\\' && i+1 < len(data):
			out = append(out, c)
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == 'N' || c == 'I' || c == '-'):
			if n := constantAt(data[i:]); n > 0 {
				out, i = append(out, "null"...), i+n-1
				continue
			}
		}
		out = append(out, data[i])
	}
	return out
}

func constantAt(data []byte) int {
	for _, constant := range []string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(data, []byte(constant)) {
			return len(constant)
		}
	}
	return 0
}
