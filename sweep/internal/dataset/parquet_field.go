package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	parquetformat "github.com/parquet-go/parquet-go/format"
)

// A parquetField is a node of a file's schema. It writes its values as JSON itself, since the library's
// maps would lose the order of a struct's fields.
type parquetField struct {
	name     string
	children []*parquetField
	leaves   int // the columns of values below it
	logical  *parquetformat.LogicalType

	optional, repeated bool
	isList, isMap      bool
	// isItem is set for the group that only wraps a list's item, and isEntry for a map's key and value.
	isItem, isEntry bool
	// definition and repetition are the levels of a value at which this field is there, and starts again.
	definition, repetition int
}

func parquetFields(file *parquet.File) (*parquetField, error) {
	elements := file.Metadata().Schema
	if len(elements) > 4*maxColumns {
		return nil, errTooManyColumns
	}
	s := schemaReader{schema: file.Schema(), rest: elements[1:]}
	root := &parquetField{}
	return root, s.readChildren(root, int(elements[0].NumChildren.V), nil)
}

// A schemaReader builds the tree that a file lists depth first.
type schemaReader struct {
	schema *parquet.Schema
	rest   []parquetformat.SchemaElement
}

func (s *schemaReader) readChildren(parent *parquetField, count int, path []string) error {
	if len(path) > maxDepth {
		return fmt.Errorf("a column is nested more than %d levels deep", maxDepth)
	}
	for range count {
		element := &s.rest[0]
		s.rest = s.rest[1:]
		f := newParquetField(element, parent)
		path := append(slices.Clip(path), f.name)
		if err := s.readChildren(f, int(element.NumChildren.V), path); err != nil {
			return err
		}
		if len(f.children) == 0 {
			f.leaves = 1
			f.logical = &element.LogicalType
			if leaf, found := s.schema.Lookup(path...); found && f.logical.Value == nil {
				f.logical = leaf.Node.Type().LogicalType() // from an older writer's converted type
			}
		}
		// The names are those by which the format's specification tells the lists of older writers.
		f.isItem = parent.isList && len(f.children) == 1 && !f.children[0].repeated &&
			f.name != "array" && !strings.HasSuffix(f.name, "_tuple")
		f.isEntry = parent.isMap && len(f.children) == 2
		parent.children = append(parent.children, f)
		parent.leaves += f.leaves
	}
	return nil
}

func newParquetField(element *parquetformat.SchemaElement, parent *parquetField) *parquetField {
	f := &parquetField{
		name: element.Name, definition: parent.definition, repetition: parent.repetition,
		optional: element.RepetitionType.V == parquetformat.Optional,
		repeated: element.RepetitionType.V == parquetformat.Repeated,
	}
	if f.optional || f.repeated {
		f.definition++
	}
	if f.repeated {
		f.repetition++
	}
	_, isList := element.LogicalType.Value.(*parquetformat.ListType)
	_, isMap := element.LogicalType.Value.(*parquetformat.MapType)
	f.isList = isList || element.ConvertedType.V == deprecated.List
	f.isMap = isMap || element.ConvertedType.V == deprecated.Map
	return f
}

// appendJSON takes the values of each of the field's leaves.
func (f *parquetField) appendJSON(out []byte, leaves [][]parquet.Value) []byte {
	present := leaves[0][0].DefinitionLevel() >= f.definition
	switch {
	case f.repeated:
		return f.appendRepeated(out, leaves, present)
	case !present:
		return append(out, "null"...)
	}
	return f.appendOne(out, leaves)
}

func (f *parquetField) appendRepeated(out []byte, leaves [][]parquet.Value, present bool) []byte {
	brackets := "[]"
	if f.isEntry {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	rest := slices.Clone(leaves)
	item := make([][]parquet.Value, len(leaves))
	for n := 0; present && len(rest[0]) > 0; n++ {
		for i, values := range rest {
			end := 1
			for end < len(values) && values[end].RepetitionLevel() > f.repetition {
				end++
			}
			item[i] = values[:end]
			rest[i] = values[end:]
		}
		if n > 0 {
			out = append(out, ',')
		}
		out = f.appendOne(out, item)
	}
	return append(out, brackets[1])
}

func (f *parquetField) appendOne(out []byte, leaves [][]parquet.Value) []byte {
	switch {
	case len(f.children) == 0:
		return appendParquetValue(out, leaves[0][0], f.logical)
	case f.isItem, (f.isList || f.isMap) && len(f.children) == 1:
		return f.children[0].appendJSON(out, leaves)
	case f.isEntry:
		key := f.children[0]
		out = appendQuoted(out, jsonCell(string(key.appendJSON(nil, leaves[:key.leaves]))))
		return f.children[1].appendJSON(append(out, ':'), leaves[key.leaves:])
	}
	punctuation := byte('{')
	for _, child := range f.children {
		out = append(appendQuoted(append(out, punctuation), child.name), ':')
		out = child.appendJSON(out, leaves[:child.leaves])
		leaves = leaves[child.leaves:]
		punctuation = ','
	}
	return append(out, '}')
}
