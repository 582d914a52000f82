package trialfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/fileio"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// maxDocumentBytes bounds a JSON document of another tool, which is held whole.
const maxDocumentBytes = 256 << 20

// Read loads trials: a table of them, promptfoo's JSON or JSONL output, MAVERIK's
// run.json, an Inspect AI log, or a folder that holds such logs or one such file.
func Read(path string) (*trial.Set, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	var in *trial.Set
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
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return in, nil
}

// Looks reports whether path is meant as trials to [Read], rather than as an experiment's files.
func Looks(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return slices.Contains([]string{
			".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".yaml", ".yml", ".xlsx", ".xls", ".eval",
			".parquet",
		}, dataset.Extension(path)) || dataset.Uncompressed(path) != path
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
func nameOf(path string) string {
	name := filepath.Base(dataset.Uncompressed(path))
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// peerReader tells another tool's file by its first keys. It is nil for a table.
func peerReader(path string) func(string) (*trial.Set, error) {
	switch keys := firstKeys(path); {
	case keys["variant"]:
		return nil
	case isInspectLog(path, keys):
		return func(path string) (*trial.Set, error) { return readInspect([]string{path}) }
	case keys["results"] && (keys["evalId"] || keys["config"] || keys["results.version"]):
		return readPromptfoo
	case keys["promptIdx"], keys["gradingResult"]:
		return readPromptfooLines
	case keys["runId"] && keys["suiteId"]:
		return readMaverik
	case keys["format"] && keys["experiments"]:
		return func(string) (*trial.Set, error) {
			return nil, errors.New("this is a report or a plan, which holds no trials; give the trials.csv beside it")
		}
	}
	return nil
}

// firstKeys gives the keys with which a JSON file starts, and "key.first" for each one's first key.
func firstKeys(path string) map[string]bool {
	const enough = 4 << 20
	if !slices.Contains([]string{".json", ".jsonl", ".ndjson"}, dataset.Extension(path)) || !isFile(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil // whoever reads it will say why
	}
	defer file.Close()
	content, err := dataset.Decompress(file)
	if err != nil {
		return nil
	}
	keys := map[string]bool{}
	decoder := dataset.NewJSONDecoder(dataset.UnicodeReader(io.LimitReader(content, enough)))
	if token, _ := decoder.ReadToken(); token.Kind() != '{' {
		return nil
	}
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		key := token.String()
		keys[key] = true
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		inner := dataset.NewJSONDecoder(bytes.NewBuffer(value))
		_ = dataset.EachJSONMember(inner, func(first string, _ jsontext.Value) error {
			keys[key+"."+first] = true
			return io.EOF // only the first counts
		})
	}
	return keys
}

// readAll reads a document of another tool as UTF-8.
func readAll(r io.Reader) ([]byte, error) {
	data, err := fileio.ReadAtMost(r, maxDocumentBytes, errTooBig)
	if err != nil {
		return nil, err
	}
	if json.Valid(data) {
		return data, nil
	}
	text, err := dataset.DecodeText(data)
	return withoutNaN(text), err
}

var errTooBig = fmt.Errorf("a JSON document is larger than the limit of %d MiB; split it", maxDocumentBytes>>20)

// ReadDocument gives the JSON or JSONL of another tool as UTF-8, unpacked, and with null for NaN.
func ReadDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxDocumentBytes {
		return nil, errTooBig
	}
	content, err := dataset.Decompress(file)
	if err != nil {
		return nil, err
	}
	return readAll(content)
}

func decodeFile(path string, into any) error {
	data, err := ReadDocument(path)
	if err != nil {
		return err
	}
	return decode(data, into)
}

func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not valid JSON on line %d (is the file whole?): %w",
			1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s is not expected to hold a JSON %s; this version of the format is not known",
			mismatch.Field, mismatch.Value)
	}
	return err
}

// withoutNaN turns the NaN and Infinity that Python writes into null. The decoder reads a copy
// in which each is an empty list of the same length, and so tells those outside strings from those within.
func withoutNaN(text string) []byte {
	masked := text
	for _, constant := range []string{"NaN", "-Infinity", "Infinity"} {
		masked = strings.ReplaceAll(masked, constant, "["+strings.Repeat(" ", len(constant)-2)+"]")
	}
	out := make([]byte, 0, len(text))
	copied := 0
	for decoder := dataset.NewJSONDecoder(strings.NewReader(masked)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return append(out, text[copied:]...)
		}
		if end := int(decoder.InputOffset()); token.Kind() == ']' && text[end-1] != ']' {
			out = append(out, text[copied:strings.LastIndexByte(masked[:end], '[')]...)
			out = append(out, "null"...)
			copied = end
		}
	}
}
