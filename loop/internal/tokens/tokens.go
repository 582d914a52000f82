// Package tokens counts tokens in the o200k encoding. That is an estimate for
// every model but OpenAI's.
package tokens

import (
	"bytes"
	"hash/maphash"
	"sync"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	// maxPiece bounds the tokenizer's work, which is quadratic in the length of a word.
	maxPiece = 2048
	// maxRemembered bounds the cache, at a few megabytes.
	maxRemembered = 1 << 16
)

var (
	encoding = sync.OnceValue(codec.NewO200kBase)
	seed     = maphash.MakeSeed()

	mu     sync.RWMutex
	counts = map[uint64]int{}
)

// Count returns the number of tokens in text. It counts and remembers the
// elements of JSON arrays one by one, so the tools and the messages that
// requests have in common are tokenized once.
func Count(text []byte) int {
	total := 0
	for len(text) > 0 {
		size := pieceSize(text)
		total += countPiece(text[:size])
		text = text[size:]
	}
	return total
}

func pieceSize(text []byte) int {
	head := text[:min(len(text), maxPiece)]
	if at := bytes.Index(head, []byte(`},{"`)); at >= 0 {
		return at + len(`},{"`)
	}
	size := len(head)
	if size == len(text) {
		return size
	}
	if at := bytes.LastIndexByte(head, ' '); at > 0 {
		return at
	}
	for size > maxPiece-utf8.UTFMax && !utf8.RuneStart(text[size]) {
		size--
	}
	return size
}

func countPiece(piece []byte) int {
	key := maphash.Bytes(seed, piece)
	mu.RLock()
	count, known := counts[key]
	mu.RUnlock()
	if known {
		return count
	}
	count, err := encoding().Count(string(piece))
	if err != nil {
		return (len(piece) + 3) / 4
	}
	mu.Lock()
	defer mu.Unlock()
	if len(counts) >= maxRemembered {
		clear(counts)
	}
	counts[key] = count
	return count
}
