package where

import (
	"encoding/json"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
)

// A RowFilter picks rows of a dataset.
type RowFilter struct{ query *query }

// CompileRow type-checks an expression about row and var.
func CompileRow(source string, vars map[string]json.RawMessage) (*RowFilter, error) {
	q := &query{vars: decodeAll(vars)}
	err := q.compile(source, types.Map{"row": types.TypeOf(map[string]string{}), "var": q.varTypes()})
	if err != nil {
		return nil, err
	}
	return &RowFilter{q}, nil
}

// Matches reports whether the expression is true of a row's cells, by column.
func (f *RowFilter) Matches(row map[string]string) (bool, error) {
	truth, err := f.query.answer(map[string]any{"row": row, "var": f.query.vars})
	return truth == True, err
}

// RowColumns lists the columns that any expr names as row.NAME, and reports
// whether it also uses row in a way that could read any other.
func RowColumns(source string) (columns []string, anyOther bool) {
	if len(source) > 4*maxSourceBytes {
		return nil, true
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, false
	}
	unnamed := 0
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		switch path := pathOf(*node); {
		case len(path) == 1 && path[0] == "row":
			unnamed++
		case len(path) == 2 && path[0] == "row":
			unnamed--
			if !slices.Contains(columns, path[1]) {
				columns = append(columns, path[1])
			}
		}
	}))
	return columns, unnamed > 0
}
