// Package pages reads a bbolt file without trusting it.
//
// bbolt checks its two meta pages and nothing else. After one flipped bit it may skip records, follow a
// pointer to an old copy of a page, loop for ever, or write over a page that is in use. Its own Tx.Check
// panics in a goroutine on such a file, and cannot read around the damage.
package pages

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// bbolt writes its structures as they lie in memory.
var order = binary.NativeEndian

const (
	headerSize       = 16 // of a page: id, kind, count, overflow
	elementSize      = 16
	bucketHeaderSize = 16 // root page, sequence

	branchKind   = 0x01
	leafKind     = 0x02
	freelistKind = 0x10
	bucketFlag   = 0x01

	metaMagic = 0xED0CDAED
	metaSize  = 64 // its checksum is the last 8 bytes

	maxProblems = 20
)

// A File is a bbolt file that nobody is writing to.
type File struct {
	// Problems are the first few found so far.
	Problems []string
	// Err is the first read that failed.
	Err error

	reader   io.ReaderAt
	size     int64
	pageSize int64
	meta     *meta // the latest that is sound, or nil
	hasFree  bool  // the list of free pages could be read
	free     []bool
	reached  []bool
	// visited are the pages at which a walk has read a node. A damaged node may claim to reach far beyond its own.
	visited []bool
}

type meta struct {
	pageSize              int64
	root, freelist, pages uint64
	transaction           uint64
}

// Open reads a file's meta pages.
func Open(reader io.ReaderAt, size int64) *File {
	f := &File{reader: reader, size: size, pageSize: int64(os.Getpagesize())}
	first := f.readMeta(0)
	var second *meta
	for offset := int64(1 << 10); second == nil && offset <= 1<<16; offset *= 2 {
		second = f.readMeta(offset)
	}
	f.meta = first
	if first == nil || second != nil && second.transaction > first.transaction {
		f.meta = second
	}
	if f.meta == nil {
		f.problem("it does not begin as a store does")
	} else {
		f.pageSize = f.meta.pageSize
		if f.IsCutShort() {
			f.problem("it is cut short: %d of %d bytes", size, int64(f.meta.pages)*f.pageSize)
		}
		if first == nil || second == nil {
			f.problem("one of its first two pages is damaged")
		}
	}
	f.free = make([]bool, size/f.pageSize)
	f.reached = make([]bool, size/f.pageSize)
	f.visited = make([]bool, size/f.pageSize)
	return f
}

// IsBolt reports whether the file has a sound meta page.
func (f *File) IsBolt() bool { return f.meta != nil }

// IsCutShort reports whether the file ends before its last page.
func (f *File) IsCutShort() bool { return f.meta != nil && f.size < int64(f.meta.pages)*f.pageSize }

func (f *File) problem(format string, args ...any) {
	if len(f.Problems) < maxProblems {
		f.Problems = append(f.Problems, fmt.Sprintf(format, args...))
	}
}

// read returns as much of a range as the file has, in buffer if that is large enough.
func (f *File) read(buffer []byte, offset, length int64) []byte {
	length = max(min(length, f.size-offset), 0)
	if int64(cap(buffer)) < length {
		buffer = make([]byte, length)
	}
	n, err := f.reader.ReadAt(buffer[:length], offset)
	if err != nil && !errors.Is(err, io.EOF) && f.Err == nil {
		f.Err = err
	}
	return buffer[:n]
}

func (f *File) readMeta(offset int64) *meta {
	data := f.read(nil, offset+headerSize, metaSize)
	if len(data) < metaSize || order.Uint32(data) != metaMagic {
		return nil
	}
	sum := fnv.New64a()
	sum.Write(data[:metaSize-8])
	m := &meta{
		pageSize: int64(order.Uint32(data[8:])), root: order.Uint64(data[16:]), freelist: order.Uint64(data[32:]),
		pages: order.Uint64(data[40:]), transaction: order.Uint64(data[48:]),
	}
	if sum.Sum64() != order.Uint64(data[metaSize-8:]) || m.pageSize < headerSize+metaSize {
		return nil
	}
	return m
}

type header struct {
	id       uint64
	kind     uint16
	count    int
	overflow int64
}

func headerOf(page []byte) header {
	if len(page) < headerSize {
		return header{}
	}
	return header{
		id: order.Uint64(page), kind: order.Uint16(page[8:]),
		count: int(order.Uint16(page[10:])), overflow: int64(order.Uint32(page[12:])),
	}
}

// inUse reports whether a page is one that records, or the list of free pages, could be on.
func (f *File) inUse(id uint64) bool { return id >= 2 && id < min(f.meta.pages, uint64(len(f.free))) }

// readFreelist returns how many pages the list claims for itself.
func (f *File) readFreelist() (spans int64) {
	const damaged = "its list of free pages is damaged"
	id := f.meta.freelist
	if !f.inUse(id) {
		f.problem(damaged)
		return 0
	}
	offset := int64(id) * f.pageSize
	h := headerOf(f.read(nil, offset, headerSize))
	if h.id != id || h.kind != freelistKind || !f.inUse(id+uint64(h.overflow)) {
		f.problem(damaged)
		return 0
	}
	ids := f.read(nil, offset+headerSize, (h.overflow+1)*f.pageSize-headerSize)
	count := uint64(h.count)
	if count == 0xFFFF && len(ids) >= 8 { // a longer list begins with its length
		count = order.Uint64(ids)
		ids = ids[8:]
	}
	if count > uint64(len(ids)/8) {
		f.problem(damaged)
		return 0
	}
	f.hasFree = true
	for i := range count {
		if free := order.Uint64(ids[8*i:]); f.inUse(free) && !f.free[free] {
			f.free[free] = true
		} else {
			f.problem(damaged)
		}
	}
	return h.overflow + 1
}

// reach notes that some pages hold something. No page may be reached twice, or be free as well.
func (f *File) reach(first uint64, pages int64) {
	for id := first; id < first+uint64(pages); id++ {
		if !f.inUse(id) {
			f.problem("page %d runs past the end", first)
			return
		}
		if f.reached[id] || f.free[id] {
			f.problem("page %d has two uses", id)
		}
		f.reached[id] = true
	}
}
