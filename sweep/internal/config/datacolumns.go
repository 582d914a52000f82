package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
)

// decodeColumns gives the names for a table with no header, or nil.
func decodeColumns(v value) []string {
	if !v.isSet() {
		return nil
	}
	names := v.texts()
	if len(names) == 0 {
		v.invalid(`This names no column. Name each in order, as in columns = ["question", "answer"].`)
	}
	for i, name := range names {
		if strings.TrimSpace(name) == "" || slices.Contains(names[:i], name) {
			v.invalid("Column %d needs a name of its own.", i+1)
			break
		}
	}
	return names
}

// columnAdvice says what to do about a column that the file lacks.
func (t *dataFile) columnAdvice(name string) string {
	const listed, longest = 12, 30
	if !t.MayLackHeader || loop.Nearest(name, t.Columns) != "" {
		return suggest(name, t.Columns)
	}
	var cells []string
	for _, cell := range t.Columns[:min(len(t.Columns), listed)] {
		cells = append(cells, format.Clip(cell, longest))
	}
	return fmt.Sprintf("Its first row holds %s. If that is no header, name the %s in order with columns = [...].",
		format.QuotedList(cells, len(t.Columns), "and"), format.Plural(len(t.Columns), "column"))
}

// bindNumber lets an attribute's values for all rows decide what a number such as 3,150 means in one of them.
func (t *dataFile) bindNumber(v value, columns map[string]int, ctx *hcl.EvalContext) {
	if t.numbers == nil {
		t.numbers = map[hclsyntax.Expression]func(string) (float64, error){}
	}
	t.numbers[v.expr] = t.NumberColumn(func(yield func(string) bool) {
		for _, r := range t.Rows {
			ctx.Variables["row"] = rowObject(r, columns)
			// A row's mistake is reported in its turn, if where picks it.
			result, diagnostics := v.b.l.run(v.expr, ctx)
			isText := !diagnostics.HasErrors() && result.IsKnown() && !result.IsNull() && result.Type() == cty.String
			if isText && !yield(result.AsString()) {
				return
			}
		}
	})
}

// number reads the text that an attribute has for a row.
func (t *dataFile) number(v value) (float64, error) {
	if read := t.numbers[v.expr]; read != nil {
		return read(v.raw())
	}
	return t.Number(v.raw())
}
