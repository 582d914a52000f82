// Package convert reads other programs' settings: the mcpServers JSON of
// desktop clients and editors, promptfoo's configuration, and MAVERIK's config folder.
package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/fileio"
)

const (
	maxFileBytes = 16 << 20
	// maxBrackets bounds the depth to which the parser can recurse.
	maxBrackets = 200_000
	maxDepth    = 10_000 // that of encoding/json and jsontext
)

var errTooDeep = errors.New("it is nested too deeply to be a settings file")

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is over the limit of %d MiB; copy what is needed to a smaller file",
		path, maxFileBytes>>20)
	data, err := fileio.ReadAtMost(file, maxFileBytes, tooLarge)
	if err != nil {
		return "", err
	}
	text, err := dataset.DecodeText(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// standardize takes the comments and trailing commas out of JSON.
func standardize(text string) ([]byte, error) {
	switch trimmed := strings.TrimSpace(text); {
	case trimmed == "":
		return nil, errors.New("the file is empty")
	case strings.HasPrefix(trimmed, "```"):
		return nil, errors.New("it is wrapped in a Markdown fence; remove the lines with ```")
	}
	if strings.Count(text, "{")+strings.Count(text, "[") > maxBrackets {
		return nil, fmt.Errorf("it has more than %d lists and objects; copy the servers to a file of their own",
			maxBrackets)
	}
	// hujson recurses without a limit. Up to any comment, a plain decoder finds excess depth at no cost.
	plain := dataset.NewJSONDecoder(strings.NewReader(text))
	if plain.SkipValue() != nil && plain.StackDepth() >= maxDepth {
		return nil, errTooDeep
	}
	data, err := hujson.Standardize([]byte(text + "\n")) // a last comment needs its line's end
	if err != nil {
		// The parser's own message may quote a secret.
		place := regexp.MustCompile(`line \d+, column \d+`).FindString(err.Error())
		return nil, fmt.Errorf(
			`%s: this is not valid JSON; look for a missing comma, quote or bracket, and write \ as \\`, place)
	}
	if !json.Valid(data) {
		return nil, errTooDeep
	}
	return data, nil
}

// decode is json.Unmarshal with errors in the file's terms.
func decode[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mistyped.Value, " ")
		if mistyped.Field == "" {
			return fmt.Errorf("it is a JSON %s; write an object", kind)
		}
		return fmt.Errorf("%q cannot hold a JSON %s", strings.ToLower(mistyped.Field), kind)
	}
	return err
}

// A scalar is text, or a number or switch that stands for text.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == '{' || data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

type member struct {
	name  string
	value json.RawMessage
}

// membersOf keeps an object's order, and names that it repeats. Anything else has no members.
func membersOf(data []byte) (members []member, isObject bool) {
	decoder := dataset.NewJSONDecoder(bytes.NewReader(data))
	err := dataset.EachJSONMember(decoder, func(name string, value jsontext.Value) error {
		members = append(members, member{name, json.RawMessage(value.Clone())})
		return nil
	})
	if err != nil {
		return nil, false
	}
	return members, true
}
