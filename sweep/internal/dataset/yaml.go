package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sweep/sweep/sweep/internal/format"
)

// startYAML reads a list of mappings, a mapping that holds one, or a mapping in each document.
// It works on nodes, which keep `no`, `0042` and `1.10` as they are written.
func (r *Reader) startYAML(t text, opts Options) error {
	data, err := t.whole(maxYAMLBytes)
	if err != nil {
		return err
	}
	documents, err := parseYAML(data)
	if err != nil {
		return err
	}
	e := &expander{left: maxExpandedBytes}
	nodes, err := e.rowNodes(documents, opts)
	if err != nil {
		return err
	}
	table := newKeyed(r)
	r.next = func() (Row, error) {
		if len(nodes) == 0 {
			return Row{}, io.EOF
		}
		node := nodes[0]
		nodes = nodes[1:]
		fields, err := e.fields(node)
		if err != nil {
			return Row{}, err
		}
		return table.row(node.Line, fields)
	}
	return nil
}

func parseYAML(data []byte) ([]*yaml.Node, error) {
	// Each value takes a hundred times the memory of the mark that starts it.
	marks := 0
	for _, mark := range []string{",", ":", "- ", "-\n", "-\r", "[", "{", "? "} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > maxYAMLMarks {
		return nil, fmt.Errorf("more than about %d values, the limit for YAML; save it as JSONL or CSV", maxYAMLMarks)
	}
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("not valid YAML: %s%s", strings.TrimPrefix(err.Error(), "yaml: "), spacingAdvice(data))
		}
		if root := document.Content[0]; !isNull(root) {
			documents = append(documents, root)
		}
	}
}

// spacingAdvice names the mistakes that cannot be seen.
func spacingAdvice(data []byte) string {
	switch {
	case bytes.Contains(data, []byte("\n\t")):
		return " (indent with spaces, not tabs)"
	case bytes.Contains(data, []byte(":\u00a0")), bytes.Contains(data, []byte("\n\u00a0")):
		return " (it has no-break spaces, as text from a web page does; replace them with plain ones)"
	}
	return ""
}

// YAMLToJSON gives a YAML document as JSON, with its keys in order and its aliases expanded.
func YAMLToJSON(text string) (string, error) {
	documents, err := parseYAML([]byte(text))
	switch {
	case err != nil:
		return "", err
	case len(documents) == 0:
		return "", errors.New("the file is empty")
	case len(documents) > 1:
		return "", errors.New("it holds more than one YAML document; remove the line with ---")
	}
	var out bytes.Buffer
	err = (&expander{left: maxExpandedBytes}).writeJSON(&out, documents[0], 1)
	return out.String(), err
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// An expander follows aliases, for as long as its allowance of bytes lasts.
type expander struct{ left int }

func (e *expander) visit(n *yaml.Node, depth int) error {
	const perNode = 8
	e.left -= perNode + len(n.Value)
	if e.left < 0 {
		return &lineError{n.Line, tooBig("what the aliases expand to", maxExpandedBytes)}
	}
	if depth > maxDepth {
		return errorAt(n.Line, "values are nested more than %d deep, or an alias holds itself", maxDepth)
	}
	return nil
}

func (e *expander) rowNodes(documents []*yaml.Node, opts Options) ([]*yaml.Node, error) {
	if len(documents) == 1 && documents[0].Kind == yaml.MappingNode {
		return e.rowsWithin(documents[0], opts)
	}
	if opts.Sheet != "" {
		return nil, errNoSheets(opts)
	}
	var nodes []*yaml.Node
	for _, document := range documents {
		if document.Kind == yaml.SequenceNode {
			nodes = append(nodes, document.Content...)
		} else {
			nodes = append(nodes, document)
		}
	}
	return nodes, nil
}

func (e *expander) rowsWithin(root *yaml.Node, opts Options) ([]*yaml.Node, error) {
	pairs, err := e.pairs(root, 0)
	if err != nil {
		return nil, err
	}
	var keys, lists []string
	for _, p := range pairs {
		keys = append(keys, p.key)
		if p.value.Kind == yaml.SequenceNode && len(p.value.Content) > 0 &&
			resolved(p.value.Content[0]).Kind == yaml.MappingNode {
			lists = append(lists, p.key)
		}
	}
	key, err := rowsKey(keys, lists, opts)
	if key == "" {
		return []*yaml.Node{root}, err
	}
	return pairs[slices.Index(keys, key)].value.Content, nil
}

type pair struct {
	key   string
	value *yaml.Node
}

// pairs lists a mapping's own keys, and then those that `<<` merges in.
func (e *expander) pairs(mapping *yaml.Node, depth int) ([]pair, error) {
	if mapping.Kind != yaml.MappingNode {
		return nil, errorAt(mapping.Line, `expected keys with values, such as "question: ..."`)
	}
	var pairs []pair
	var merged []*yaml.Node
	seen := map[string]bool{}
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := resolved(entry[0]), resolved(entry[1])
		if err := e.visit(key, depth); err != nil {
			return nil, err
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, errorAt(key.Line, "a key must be plain text; put quotes around a value that starts with { or [")
		case seen[key.Value]:
			return nil, errorAt(key.Line, "the key %q comes twice; remove one, or start a new row with -",
				format.Clip(key.Value, 60))
		case key.ShortTag() != "!!merge":
			pairs = append(pairs, pair{key.Value, value})
			seen[key.Value] = true
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		if err := e.visit(source, depth); err != nil {
			return nil, err
		}
		inherited, err := e.pairs(resolved(source), depth+1)
		if err != nil {
			return nil, err
		}
		for _, p := range inherited {
			if !seen[p.key] {
				pairs = append(pairs, p)
				seen[p.key] = true
			}
		}
	}
	return pairs, nil
}

func (e *expander) fields(row *yaml.Node) ([]field, error) {
	row = resolved(row)
	if isNull(row) {
		return nil, nil
	}
	pairs, err := e.pairs(row, 0)
	if err != nil {
		return nil, err
	}
	fields := make([]field, len(pairs))
	for i, p := range pairs {
		fields[i].key = p.key
		if fields[i].cell, err = e.cell(p.value); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (e *expander) cell(n *yaml.Node) (string, error) {
	switch {
	case isNull(n):
		return "", nil
	case n.Kind == yaml.ScalarNode && n.Style == 0 && len(n.LineComment) > 1 &&
		!strings.ContainsAny(n.LineComment[1:2], " #"):
		return "", errorAt(n.Line, "YAML takes %q for a comment; put the value in quotes, or a space after the #",
			format.Clip(n.LineComment, 40))
	case n.Kind == yaml.ScalarNode:
		return n.Value, e.visit(n, 0)
	}
	var nested bytes.Buffer
	err := e.writeJSON(&nested, n, 1)
	return nested.String(), err
}

func (e *expander) writeJSON(out *bytes.Buffer, n *yaml.Node, depth int) error {
	n = resolved(n)
	if err := e.visit(n, depth); err != nil {
		return err
	}
	switch {
	case n.Kind == yaml.SequenceNode:
		items := make([]pair, len(n.Content))
		for i, item := range n.Content {
			items[i].value = item
		}
		return e.writeItems(out, "[]", items, depth)
	case n.Kind == yaml.MappingNode:
		pairs, err := e.pairs(n, depth)
		if err != nil {
			return err
		}
		return e.writeItems(out, "{}", pairs, depth)
	case isNull(n):
		out.WriteString("null")
	case n.ShortTag() != "!!str" && json.Valid([]byte(n.Value)):
		out.WriteString(n.Value)
	default:
		out.WriteString(format.JSONString(n.Value))
	}
	return nil
}

func (e *expander) writeItems(out *bytes.Buffer, brackets string, items []pair, depth int) error {
	out.WriteByte(brackets[0])
	for i, item := range items {
		if i > 0 {
			out.WriteByte(',')
		}
		if brackets == "{}" {
			out.WriteString(format.JSONString(item.key))
			out.WriteByte(':')
		}
		if err := e.writeJSON(out, item.value, depth+1); err != nil {
			return err
		}
	}
	return out.WriteByte(brackets[1])
}
