package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
)

// A field is one key of a JSON or YAML object, with its value as a cell.
type field struct{ key, cell string }

// keyed lays objects out as rows, adding a column for each new key.
type keyed struct {
	reader *Reader
	index  map[string]int
	lastIn []int // for each column, the last row that had it
	rows   int
}

func newKeyed(r *Reader) *keyed {
	r.Keyed = true
	return &keyed{reader: r, index: map[string]int{}}
}

func (k *keyed) row(line int, fields []field) (Row, error) {
	k.rows++
	cells := make([]string, len(k.lastIn))
	for position, f := range fields {
		i := position
		known := position < len(cells) && k.reader.Columns[position] == f.key
		if !known {
			i, known = k.index[f.key]
		}
		if !known {
			i = len(cells)
			if i == maxColumns {
				return Row{}, &lineError{line, errTooManyColumns}
			}
			key := strings.Clone(f.key)
			k.index[key] = i
			k.reader.Columns = append(k.reader.Columns, key)
			k.lastIn = append(k.lastIn, 0)
			cells = append(cells, "")
		}
		if k.lastIn[i] == k.rows {
			return Row{}, errorAt(line, "the key %q comes twice; remove one", format.Clip(f.key, 60))
		}
		cells[i] = f.cell
		k.lastIn[i] = k.rows
	}
	return Row{Line: line, Cells: cells}, nil
}

// rowsKey says which key of a lone object holds the rows, given those that
// hold lists of objects. It is empty if the object is itself the only row.
func rowsKey(keys, lists []string, opts Options) (string, error) {
	switch {
	case opts.Sheet != "" && slices.Contains(lists, opts.Sheet):
		return opts.Sheet, nil
	case opts.Sheet != "":
		return "", fmt.Errorf("no list of rows is named %q; the lists are %q", opts.Sheet, lists)
	case len(lists) == 0, len(opts.Want) > 0 && countWanted(keys, opts.Want) == len(opts.Want):
		return "", nil
	case len(lists) > 1:
		return "", fmt.Errorf("the rows could be any of the lists %q; name one with sheet", lists)
	}
	return lists[0], nil
}

func errNoSheets(opts Options) error {
	return fmt.Errorf("sheet %q is asked for, but the file is a single list of rows", opts.Sheet)
}
