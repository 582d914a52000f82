package pages

import (
	"bytes"
	"slices"
)

// A Record is a key and a value as they stand in the file. Its slices last only for the visit.
// Either is nil if damage has put it outside its page.
type Record struct {
	Bucket     string // empty for a stray
	Key, Value []byte
	Offset     int64 // of the value
	// Live is not set on a page that may be an old copy.
	Live bool
}

// A Bucket is one of those at the top of the file.
type Bucket struct {
	Name     string
	Sequence uint64
	Damaged  bool // a problem was found in its pages
}

// A walk goes through one bucket.
type walk struct {
	*File
	skim    bool
	visit   func(leaf *node, e element, live bool)
	last    []byte   // key
	buffers [][]byte // by depth
	damaged bool
}

// Walk visits the records of every bucket in order, and notes each problem in the pages on the way.
// Of the bucket named skimmed, it visits only the records that lie in the first page of their leaf.
func (f *File) Walk(skimmed string, visit func(Record)) []Bucket {
	if f.meta == nil {
		return nil
	}
	freelistSpans := f.readFreelist()
	var buckets []Bucket
	top := &walk{File: f}
	top.visit = func(leaf *node, e element, live bool) {
		head := leaf.slice(e.start+e.keySize, bucketHeaderSize)
		if e.flags != bucketFlag || head == nil {
			f.problem("its list of buckets is damaged")
		}
		if head == nil {
			return
		}
		name := string(leaf.key(e))
		w := &walk{File: f, skim: name == skimmed}
		w.visit = func(leaf *node, e element, live bool) {
			if e.flags != 0 {
				w.fault(uint64(leaf.offset / f.pageSize))
			}
			if !w.skim || leaf.value(e) != nil {
				visit(leaf.record(name, e, live))
			}
		}
		w.bucket(leaf, e, order.Uint64(head), live)
		buckets = append(buckets, Bucket{Name: name, Sequence: order.Uint64(head[8:]), Damaged: w.damaged})
	}
	top.page(f.meta.root, nil, 0)
	f.reach(f.meta.freelist, freelistSpans)
	for id := uint64(2); f.inUse(id) && len(f.Problems) == 0; id++ {
		if !f.reached[id] && !f.free[id] {
			f.problem("nothing leads to page %d", id)
		}
	}
	return buckets
}

func (n *node) record(bucket string, e element, live bool) Record {
	return Record{Bucket: bucket, Key: n.key(e), Value: n.value(e), Offset: n.offset + e.start + e.keySize, Live: live}
}

func (w *walk) fault(page uint64) {
	w.damaged = true
	w.problem("page %d is damaged", page)
}

// bucket walks the bucket that is an element's value.
func (w *walk) bucket(parent *node, e element, root uint64, live bool) {
	parentID := uint64(parent.offset / w.pageSize)
	if root != 0 {
		w.page(root, nil, 0)
	}
	if e.valueSize == bucketHeaderSize && root != 0 {
		return
	}
	leaf := parent.inline(e)
	if root != 0 || !leaf.regular || leaf.isBranch || leaf.id != 0 || leaf.overflow != 0 ||
		bucketHeaderSize+leaf.size != e.valueSize {
		w.fault(parentID)
	}
	if !leaf.isBranch && e.valueSize > bucketHeaderSize {
		w.leaf(&leaf, parentID, live)
	}
}

// page walks from a node whose first key its parent knows, unless it is a root.
func (w *walk) page(id uint64, firstKey []byte, depth int) {
	if !w.inUse(id) || w.visited[id] {
		w.fault(id)
		return
	}
	w.visited[id] = true
	if depth == len(w.buffers) {
		w.buffers = append(w.buffers, nil)
	}
	n := w.load(w.buffers[depth], id, w.skim)
	w.buffers[depth] = n.data
	if !n.regular || n.id != id || w.free[id] || n.overflow+1 != w.pagesFor(n.size) ||
		depth > 0 && (len(n.elements) == 0 || !bytes.Equal(n.key(n.elements[0]), firstKey)) ||
		n.count == 0 && id != w.meta.root {
		w.fault(id)
	} else {
		w.reach(id, n.overflow+1)
	}
	if !n.isBranch {
		w.leaf(&n, id, !w.free[id])
		return
	}
	for _, e := range n.elements {
		w.page(e.child, n.key(e), depth+1)
	}
}

func (w *walk) leaf(n *node, id uint64, live bool) {
	for _, e := range n.elements {
		if key := n.key(e); key != nil {
			if bytes.Compare(key, w.last) <= 0 {
				w.fault(id)
			}
			w.last = append(w.last[:0], key...)
		}
		w.visit(n, e, live)
	}
}

func (f *File) pagesFor(size int64) int64 { return (size + f.pageSize - 1) / f.pageSize }

// load reads a node. With skim, a leaf is read no further than its first.
func (f *File) load(buffer []byte, id uint64, skim bool) node {
	offset := int64(id) * f.pageSize
	n := parse(f.read(buffer, offset, f.pageSize), offset)
	if n.count == 0 { // an empty leaf is followed by zeros, so elements here mean that the count is damaged
		if other, ok := n.reread(); ok {
			n = other
			n.regular = false
		}
	}
	pages := int64(1)
	if n.regular {
		pages = f.pagesFor(n.size)
	} else if n.id == id {
		pages = n.overflow + 1
	}
	if pages > 1 && (n.isBranch || !skim) {
		n.data = f.read(n.data, offset, pages*f.pageSize)
	}
	return n
}

// Strays visits the records of each leaf that [File.Walk] did not reach: those that
// damage has cut off, and old copies on free pages. Which bucket they were in is not known.
func (f *File) Strays(visit func(Record)) {
	var buffer []byte
	for id := uint64(2); id < uint64(len(f.reached)); id++ {
		if f.visited[id] {
			continue
		}
		buffer = f.read(buffer, int64(id)*f.pageSize, headerSize)
		if h := headerOf(buffer); h.id != id || h.kind != leafKind {
			continue
		}
		n := f.load(buffer, id, false)
		buffer = n.data
		live := f.hasFree && f.inUse(id) && !f.free[id]
		isBucket := func(e element) bool { return e.flags == bucketFlag }
		if !slices.ContainsFunc(n.elements, isBucket) {
			n.visitAll(live, visit)
			continue
		}
		for _, e := range n.elements {
			if leaf := n.inline(e); e.valueSize > bucketHeaderSize {
				leaf.visitAll(live, visit)
			}
		}
	}
}

func (n *node) visitAll(live bool, visit func(Record)) {
	for _, e := range n.elements {
		visit(n.record("", e, live))
	}
}
