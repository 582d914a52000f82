package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/format"
)

const (
	maxTreeDepth = 100
	// maxTreeBytes bounds the values of one conversion, with aliases and references expanded.
	maxTreeBytes = 256 << 20
	nodeBytes    = 100
)

var errTreeTooLarge = fmt.Errorf("with references and variables expanded, the tests are over the limit of %d MiB",
	maxTreeBytes>>20)

type nodeKind int

const (
	textNode nodeKind = iota
	numberNode
	boolNode
	listNode
	mapNode
)

// A node is a value of a YAML or JSON file. Maps keep their order. A nil node is null.
type node struct {
	kind   nodeKind
	text   string // of a scalar, as JavaScript prints it
	items  []*node
	keys   []string
	fields map[string]*node
}

func newText(text string) *node { return &node{kind: textNode, text: text} }

func newMap() *node { return &node{kind: mapNode, fields: map[string]*node{}} }

func newList(items ...*node) *node { return &node{kind: listNode, items: items} }

func newNumber(value float64) *node {
	text, err := json.Marshal(value)
	if err != nil {
		return newText(strconv.FormatFloat(value, 'g', -1, 64))
	}
	return &node{kind: numberNode, text: string(text)}
}

func (n *node) is(kind nodeKind) bool { return n != nil && n.kind == kind }

// String is the text of a scalar, and empty for anything else.
func (n *node) String() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) isScalar() bool { return n != nil && n.kind < listNode }

func (n *node) isTrue() bool { return strings.EqualFold(n.String(), "true") }

func (n *node) number() (float64, bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(n.String()), 64)
	return value, err == nil && !math.IsInf(value, 0) && !math.IsNaN(value)
}

func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	return n.fields[key]
}

func (n *node) names() []string {
	if n == nil {
		return nil
	}
	return n.keys
}

// list takes anything but a list or null for a list of one.
func (n *node) list() []*node {
	switch {
	case n == nil:
		return nil
	case n.kind == listNode:
		return n.items
	}
	return []*node{n}
}

func (n *node) put(key string, value *node) *node {
	if _, there := n.fields[key]; !there {
		n.keys = append(n.keys, key)
	}
	n.fields[key] = value
	return n
}

// merged is a new map, in which the later maps' fields win.
func merged(maps ...*node) *node {
	all := newMap()
	for _, m := range maps {
		for _, key := range m.names() {
			all.put(key, m.get(key))
		}
	}
	return all
}

// mapped is a copy of n in which change has replaced each text.
func (n *node) mapped(change func(text *node) (*node, error)) (*node, error) {
	if n.is(textNode) {
		return change(n)
	}
	return n.withParts(func(part *node) (*node, error) { return part.mapped(change) })
}

// withParts is a copy of a list or map in which change has replaced each of its own values.
func (n *node) withParts(change func(part *node) (*node, error)) (*node, error) {
	if n == nil || n.isScalar() {
		return n, nil
	}
	result := &node{kind: n.kind, fields: map[string]*node{}}
	for _, item := range n.items {
		changed, err := change(item)
		if err != nil {
			return nil, err
		}
		result.items = append(result.items, changed)
	}
	for _, key := range n.keys {
		changed, err := change(n.fields[key])
		if err != nil {
			return nil, err
		}
		result.put(key, changed)
	}
	return result, nil
}

func (n *node) json() string { return n.written(format.JSONString, ":", ",") }

func (n *node) hcl() string { return n.written(quote, " = ", ", ") }

func (n *node) written(quoted func(string) string, assign, between string) string {
	switch {
	case n == nil:
		return "null"
	case n.kind == textNode:
		return quoted(n.text)
	case n.isScalar():
		return n.text
	}
	var parts []string
	for _, item := range n.items {
		parts = append(parts, item.written(quoted, assign, between))
	}
	for _, key := range n.keys {
		parts = append(parts, quoted(key)+assign+n.fields[key].written(quoted, assign, between))
	}
	if n.kind == listNode {
		return "[" + strings.Join(parts, between) + "]"
	}
	return "{" + strings.Join(parts, between) + "}"
}

// A treeReader parses files, and keeps them within the limits together.
type treeReader struct{ spent int }

func (r *treeReader) spend(bytes, depth int) error {
	r.spent += nodeBytes + bytes
	switch {
	case depth > maxTreeDepth:
		return fmt.Errorf("it is nested more than %d levels deep, or refers to itself", maxTreeDepth)
	case r.spent > maxTreeBytes:
		return errTreeTooLarge
	}
	return nil
}

// parse reads JSON, or else YAML.
func (r *treeReader) parse(text string) (*node, error) {
	if json.Valid([]byte(text)) {
		return r.parseJSON(text)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return nil, errors.New("it is wrapped in a Markdown fence; remove the lines with ```")
	}
	converted, err := dataset.YAMLToJSON(text)
	switch {
	case err != nil && strings.HasSuffix(strings.TrimSpace(text), "\n}"):
		return nil, cmp.Or(dataset.CheckJSON([]byte(text), 1), err)
	case err != nil:
		return nil, err
	}
	return r.parseJSON(converted)
}

// parseJSON takes valid JSON.
func (r *treeReader) parseJSON(text string) (*node, error) {
	decoder := dataset.NewJSONDecoder(strings.NewReader(text))
	var read func(depth int) (*node, error)
	read = func(depth int) (*node, error) {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		value := newText(token.String())
		if err := r.spend(len(value.text), depth); err != nil {
			return nil, err
		}
		switch token.Kind() {
		case 'n':
			return nil, nil
		case '"':
			return value, nil
		case 't', 'f':
			return &node{kind: boolNode, text: value.text}, nil
		case '0':
			number, _ := value.number() // one that overflows is infinite
			return newNumber(number), nil
		case '[':
			value = newList()
		default:
			value = newMap()
		}
		for decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
			part, err := read(depth + 1)
			if err != nil {
				return nil, err
			}
			if value.kind == listNode {
				value.items = append(value.items, part)
				continue
			}
			field, err := read(depth + 1)
			if err != nil {
				return nil, err
			}
			value.put(part.text, field)
		}
		_, err = decoder.ReadToken()
		return value, err
	}
	return read(0)
}
