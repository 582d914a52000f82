package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A sample is a dataset's sample and sample_seed.
type sample struct {
	size int // 0 takes every row
	seed int64
}

func decodeSample(b *block) sample {
	s := sample{size: orZero(b.get("sample").count(1)), seed: orZero(b.get("sample_seed").seed())}
	if b.has("sample_seed") && !b.has("sample") && !b.misspells("sample") {
		b.failAt(b.rangeOf("sample_seed"), "Invalid sample_seed", "There is no sample to draw. Add sample = N.")
	}
	return s
}

// narrow keeps the rows that rank first, of those that where picks. A row's rank is a hash of the seed and
// of what names it, so a larger sample holds a smaller one, and the order of the file does not matter.
func (s sample) narrow(t *dataFile) {
	if s.size == 0 || t.b.failed {
		return
	}
	type ranked struct {
		rank  uint64
		place int
	}
	var rows []ranked
	nameOf := t.rowNamer()
	copies := map[[sha256.Size]byte]int{}
	t.keepsCells = true
	for r := range t.rows() {
		name := sha256.Sum256([]byte(nameOf(r)))
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %x %d", s.seed, name, copies[name]))
		copies[name]++
		rows = append(rows, ranked{binary.BigEndian.Uint64(sum[:]), r.index})
	}
	t.keepsCells = false
	if s.size > len(rows) && !t.b.failed {
		t.b.l.warn("%s: sample is %d, but %s gives only %d, so all are used",
			place(t.b.rangeOf("sample")), s.size, t.file, len(rows))
	}
	slices.SortFunc(rows, func(x, y ranked) int { return cmp.Compare(x.rank, y.rank) })
	drawn := map[int]bool{}
	for _, row := range rows[:min(s.size, len(rows))] {
		drawn[row.place] = true
	}
	t.picks = func(r *row) bool { return drawn[r.index] }
}

// rowNamer goes by the id, or else by the cells that are asked, so that correcting an answer moves no row.
func (t *dataFile) rowNamer() func(*row) string {
	columns := t.columnsRead("id")
	if len(columns) == 0 {
		columns = t.columnsRead("prompt", "turns", "history", "attachments", "tools", "files")
	}
	if len(columns) == 0 {
		return func(r *row) string { return strings.Join(r.Cells, "\x00") }
	}
	return func(r *row) string {
		var cells []string
		for _, index := range columns {
			cells = append(cells, strings.TrimSpace(r.Cells[index]))
		}
		return strings.Join(cells, "\x00")
	}
}

// columnsRead lists the columns that some attributes read, in an order that is not the file's.
func (t *dataFile) columnsRead(attributes ...string) []int {
	var indexes []int
	for _, name := range attributes {
		if !t.b.has(name) {
			continue
		}
		columns := t.columnsOf(value{b: t.b, name: name, expr: t.b.attribute(name).Expr})
		for _, column := range slices.Sorted(maps.Keys(columns)) {
			indexes = append(indexes, columns[column])
		}
	}
	return indexes
}
