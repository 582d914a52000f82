package config

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/where"
)

// A dataFile is the file that a dataset or targets block names.
type dataFile struct {
	*dataset.Table // nil if it could not be read
	b              *block
	file           string
	picks          func(*row) bool
	keepsCells     bool // the rows will be read again
	mistakes       map[hcl.Range]int
	// numbers read the values of each attribute that takes a number from its row.
	numbers map[hclsyntax.Expression]func(string) (float64, error)
}

// A row is one row of a data file, while attributes are evaluated for it.
type row struct {
	dataset.Row
	data   *dataFile
	index  int
	failed bool
}

const mostRowMistakes = 3 // for one attribute

func (r *row) place() string { return r.data.file + " line " + strconv.Itoa(r.Line) }

func (r *row) report(at hcl.Range, summary, detail string) {
	r.failed = true
	r.data.b.markFailed()
	r.data.mistakes[at]++
	switch count := r.data.mistakes[at]; {
	case count < mostRowMistakes:
		r.data.b.l.report.add(at, summary, r.place()+": "+detail)
	case count == mostRowMistakes:
		r.data.b.l.report.add(at, summary, r.place()+": "+detail+" Later rows with a mistake here are not listed.")
	}
}

func (l *loader) openDataFile(b *block, alsoWanted ...string) *dataFile {
	t := &dataFile{b: b, file: b.label(), mistakes: map[hcl.Range]int{}}
	options := dataset.Options{Sheet: b.get("sheet").text(), Columns: decodeColumns(b.get("columns"))}
	options.Want, options.Numbers = wantedColumns(b.syntax)
	options.Want = slices.Compact(slices.Sorted(slices.Values(append(options.Want, alsoWanted...))))
	err := l.hashFile(t.file)
	if err == nil && !b.faulty["sheet"] && !b.faulty["columns"] {
		t.Table, err = dataset.Read(l.locate(t.file), options)
	}
	if err != nil {
		t.Table = nil
		b.fail("Unreadable "+b.syntax.Type, sentence(l.relative(err.Error())))
	}
	if t.Table != nil {
		for _, warning := range t.Warnings {
			l.warn("%s", l.relative(warning))
		}
	}
	t.picks = t.decodeWhere()
	return t
}

func (l *loader) relative(message string) string {
	return strings.ReplaceAll(message, l.project.Dir+string(filepath.Separator), "")
}

// wantedColumns lists the columns that a block names, and those of them that it takes for numbers.
func wantedColumns(b *hclsyntax.Block) (all, numbers []string) {
	for name, attribute := range b.Body.Attributes {
		for _, traversal := range attribute.Expr.Variables() {
			if column, named := stepName(traversal); named && traversal.RootName() == "row" {
				all = append(all, column)
				if takesNumber(b, name) {
					numbers = append(numbers, column)
				}
			}
		}
	}
	for _, inner := range b.Body.Blocks {
		innerAll, innerNumbers := wantedColumns(inner)
		all = append(all, innerAll...)
		numbers = append(numbers, innerNumbers...)
	}
	slices.Sort(all)
	slices.Sort(numbers)
	return slices.Compact(all), slices.Compact(numbers)
}

// column finds a column, or reports that there is none.
func (t *dataFile) column(name string, v value, at hcl.Range) (int, bool) {
	if t.Table == nil {
		v.spoil()
		return 0, false
	}
	index, found := t.Column(name)
	if !found {
		v.failAt(at, "Unknown column", fmt.Sprintf("%s has no column %q. %s", t.file, name, t.columnAdvice(name)))
	}
	return index, found
}

// columnsOfExpr finds the columns that an expr reads, by the names that it gives them.
func (t *dataFile) columnsOfExpr(source string, v value, into map[string]int) {
	names, anyOther := where.RowColumns(source)
	if anyOther && t.Table != nil {
		for index, name := range t.Columns {
			into[name] = index
		}
	}
	for _, name := range names {
		if index, found := t.column(name, v, v.at()); found {
			into[name] = index
		}
	}
}

func (r *row) cells(columns map[string]int) map[string]string {
	if len(columns) == 0 {
		return nil
	}
	cells := make(map[string]string, len(columns))
	for name, index := range columns {
		cells[name] = r.Cells[index]
	}
	return cells
}

// decodeWhere takes an expr, or an HCL condition over row.
func (t *dataFile) decodeWhere() func(*row) bool {
	bound := t.bind(t.b, "where")
	v := bound.value
	switch {
	case bound.perRow != nil:
		return func(r *row) bool {
			picked := bound.perRow(r)
			if picked.isSet() && !picked.is(cty.Bool) {
				picked.invalid(`This must be true or false. Write an expr, as in where = "row.topic == 'billing'".`)
				return false
			}
			return picked.boolean()
		}
	case !v.isSet():
		return func(*row) bool { return true }
	}
	filter, err := where.CompileRow(v.text(), t.b.l.project.Vars)
	if err != nil && !t.b.faulty["where"] {
		v.invalid("%s", sentence(err.Error()))
	}
	columns := map[string]int{}
	t.columnsOfExpr(v.text(), v, columns)
	return func(r *row) bool {
		picked, err := filter.Matches(r.cells(columns))
		if err != nil {
			r.report(v.at(), "Invalid where", sentence(err.Error()))
		}
		return picked
	}
}

// rows gives the rows that where picks, unless the block has a mistake that would spoil them all.
func (t *dataFile) rows() iter.Seq[*row] {
	const mostFailures = 1000
	return func(yield func(*row) bool) {
		if t.b.failed {
			return
		}
		picked := 0
		failures := 0
		r := &row{data: t}
		for i := 0; i < len(t.Rows) && failures < mostFailures && t.b.l.totals.bytes.sum <= maxLoadedBytes; i++ {
			r.Row = t.Rows[i]
			r.index = i
			r.failed = false
			if t.numbers == nil && !t.keepsCells { // else a later row's number may rest on this one
				t.Rows[i].Cells = nil
			}
			if t.picks(r) {
				picked++
				if !yield(r) {
					return
				}
			}
			if r.failed {
				failures++
			}
		}
		switch {
		case t.b.l.totals.bytes.sum > maxLoadedBytes:
			t.b.markFailed()
		case len(t.Rows) == 0:
			t.b.fail("Empty "+t.b.syntax.Type, t.file+" has no rows. Add some, or remove the block.")
		case picked == 0 && failures == 0:
			t.b.failAt(t.b.rangeOf("where"), "Invalid where", fmt.Sprintf("This matches none of the %d rows of %s. "+
				"Check its spelling and case.", len(t.Rows), t.file))
		}
	}
}

// A binding is an attribute's value or, if it reads row, the way to get one for each row.
type binding struct {
	value
	perRow func(*row) value
}

// bind prepares an attribute. Outside any dataset or targets block, t is nil.
func (t *dataFile) bind(b *block, name string) binding {
	attribute := b.attribute(name)
	if t == nil || attribute == nil || !slices.ContainsFunc(attribute.Expr.Variables(),
		func(use hcl.Traversal) bool { return use.RootName() == "row" }) {
		return binding{value: b.get(name)}
	}
	v := value{b: b, name: name, expr: attribute.Expr, cty: cty.DynamicVal}
	columns := t.columnsOf(v)
	ctx := b.l.contextFor(v.expr, "row")
	if ctx == nil || b.faulty[name] {
		v.spoil()
		return binding{value: v}
	}
	if takesNumber(b.syntax, name) {
		t.bindNumber(v, columns, ctx)
	}
	if pieces := plainPieces(v.expr, columns); pieces != nil {
		return binding{v, func(r *row) value {
			v.row = r
			v.isCell = true
			v.cell = pieces.join(r)
			if len(pieces) > 1 && !b.l.admitBytes(len(v.cell), v.expr.Range()) {
				r.failed = true
			}
			return v
		}}
	}
	return binding{v, func(r *row) value {
		v.row = r
		ctx.Variables["row"] = rowObject(r.Row, columns)
		return v.evaluated(ctx)
	}}
}

func rowObject(r dataset.Row, columns map[string]int) cty.Value {
	cells := make(map[string]cty.Value, len(columns))
	for name, index := range columns {
		cells[name] = cty.StringVal(r.Cells[index])
	}
	return cty.ObjectVal(cells)
}

func (t *dataFile) columnsOf(v value) map[string]int {
	columns := map[string]int{}
	for _, traversal := range v.expr.Variables() {
		switch name, named := stepName(traversal); {
		case traversal.RootName() != "row":
		case named || t.Table == nil:
			if index, found := t.column(name, v, traversal.SourceRange()); found {
				columns[name] = index
			}
		default:
			for index, name := range t.Columns {
				columns[name] = index
			}
		}
	}
	return columns
}
