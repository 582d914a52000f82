package pages

// A node is a branch or a leaf: a header, a row of elements, and then each element's key and value, back to back.
type node struct {
	header
	offset   int64 // in the file
	data     []byte
	isBranch bool
	elements []element
	size     int64 // by its elements
	// regular is set if the header and the elements agree.
	regular bool
}

type element struct {
	start, keySize, valueSize int64
	flags                     uint32
	child                     uint64
}

// parse reads a node's elements. If its kind or its count is damaged, the elements themselves tell it.
func parse(data []byte, offset int64) node {
	n := node{header: headerOf(data), offset: offset, data: data}
	n.isBranch = n.kind == branchKind
	if n.layOut(n.count) && (n.isBranch || n.kind == leafKind) && (n.count > 0 || !n.isBranch) {
		n.regular = true
		return n
	}
	if other, ok := n.reread(); ok {
		return other
	}
	return n
}

// reread tries each kind, with as many elements as fit before the first key.
func (n node) reread() (node, bool) {
	for _, n.isBranch = range []bool{false, true} {
		n.layOut(1)
		if len(n.elements) == 1 {
			if count := (n.elements[0].start - headerSize) / elementSize; count > 0 && n.layOut(int(count)) {
				return n, true
			}
		}
	}
	return n, false
}

// layOut reads so many elements, and reports whether their keys and values lie back to back.
func (n *node) layOut(count int) bool {
	fitting := min(count, max(len(n.data)-headerSize, 0)/elementSize)
	regular := fitting == count
	n.elements = make([]element, fitting)
	n.size = int64(headerSize + count*elementSize)
	for i := range n.elements {
		at := headerSize + i*elementSize
		word := func(place int) int64 { return int64(order.Uint32(n.data[at+4*place:])) }
		e := element{flags: uint32(word(0)), start: int64(at) + word(1), keySize: word(2), valueSize: word(3)}
		if n.isBranch {
			e = element{start: int64(at) + word(0), keySize: word(1), child: order.Uint64(n.data[at+8:])}
		}
		regular = regular && e.start == n.size && e.keySize > 0
		n.size = e.start + e.keySize + e.valueSize
		n.elements[i] = e
	}
	return regular
}

// slice returns nil for a range that the node's data does not have.
func (n *node) slice(start, length int64) []byte {
	if start+length > int64(len(n.data)) {
		return nil
	}
	return n.data[start : start+length]
}

func (n *node) key(e element) []byte { return n.slice(e.start, e.keySize) }

func (n *node) value(e element) []byte { return n.slice(e.start+e.keySize, e.valueSize) }

// inline returns the leaf that a small bucket keeps within its value.
func (n *node) inline(e element) node {
	start := min(e.start+e.keySize+bucketHeaderSize, int64(len(n.data)))
	return parse(n.data[start:], n.offset+start)
}
