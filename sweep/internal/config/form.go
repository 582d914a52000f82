package config

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// pieces are a cell, or text with cells in it. Joining them by hand is many
// times faster than HCL, and leaves the cells' bytes as they are.
type pieces []piece

type piece struct {
	text   string
	column int // -1 for text
}

// plainPieces is nil for any other expression.
func plainPieces(expr hclsyntax.Expression, columns map[string]int) pieces {
	switch e := expr.(type) {
	case metered:
		return plainPieces(e.Expression, columns)
	case *hclsyntax.TemplateWrapExpr:
		return plainPieces(e.Wrapped, columns)
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.String {
			return pieces{{e.Val.AsString(), -1}}
		}
	case *hclsyntax.ScopeTraversalExpr:
		if name, named := stepName(e.Traversal); named && len(e.Traversal) == 2 && e.Traversal.RootName() == "row" {
			return pieces{{column: columns[name]}}
		}
	case *hclsyntax.TemplateExpr:
		var all pieces
		for _, part := range e.Parts {
			more := plainPieces(part, columns)
			if more == nil {
				return nil
			}
			all = append(all, more...)
		}
		return all
	}
	return nil
}

func (p pieces) join(r *row) string {
	text := ""
	for _, piece := range p {
		text += piece.text
		if piece.column >= 0 {
			text += r.Cells[piece.column]
		}
	}
	return text
}

// A form is a T with the attributes that read no row filled in, and the way to fill in the rest.
type form[T any] struct {
	base T
	rest []func(*T, *row)
}

// read allows an attribute, which set converts into its place in a T.
func (f *form[T]) read(t *dataFile, b *block, name string, set func(*T, value)) binding {
	bound := t.bind(b, name)
	if bound.perRow != nil {
		f.rest = append(f.rest, func(filled *T, r *row) { set(filled, bound.perRow(r)) })
	} else if bound.isSet() {
		set(&f.base, bound.value)
	}
	return bound
}

func (f *form[T]) fill(r *row) T {
	filled := f.base
	for _, set := range f.rest {
		set(&filled, r)
	}
	return filled
}
