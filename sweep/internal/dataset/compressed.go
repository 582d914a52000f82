package dataset

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// magicBytes is enough of a file's start to tell its compression.
const magicBytes = 10

// Uncompressed is a file's name without the ending of its compression, as a.jsonl for a.jsonl.gz.
func Uncompressed(path string) string {
	ext := filepath.Ext(path)
	if slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd", ".bz2"}, strings.ToLower(ext)) {
		return strings.TrimSuffix(path, ext)
	}
	return path
}

// Extension is the ending that names a file's format, in lower case.
func Extension(path string) string { return strings.ToLower(filepath.Ext(Uncompressed(path))) }

// Decompress undoes gzip, zstd or bzip2, and passes anything else through. The caller limits how much it reads.
func Decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(magicBytes) // a failure comes back when the file is read
	if decompress := decompressor(start); decompress != nil {
		return decompress(buffered)
	}
	return buffered, nil
}

// decompressor goes by a file's first bytes, since browsers unpack a download and keep its name. It may be nil.
func decompressor(start []byte) func(io.Reader) (io.Reader, error) {
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")):
		// With no concurrency it starts no goroutine, and needs no closing.
		return func(r io.Reader) (io.Reader, error) {
			return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxTableBytes))
		}
	case bytes.HasPrefix(start, []byte("BZh")) && regexp.MustCompile(`^BZh\d1AY&SY`).Match(start):
		return func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }
	case bytes.HasPrefix(start, []byte("\xfd7zXZ")):
		return func(io.Reader) (io.Reader, error) { return nil, errXZ }
	}
	return nil
}

var errXZ = errors.New("xz compression is not read; unpack the file, or use gzip")

// decompressed holds a compressed file's content in memory. It counts first, so that too much is never held.
func decompressed(data *io.SectionReader) (*io.SectionReader, error) {
	decompress := decompressor(head(data, magicBytes))
	if decompress == nil {
		return data, nil
	}
	copyTo := func(w io.Writer) (int64, error) {
		content, err := decompress(bufio.NewReader(io.NewSectionReader(data, 0, data.Size())))
		if err != nil {
			return 0, err
		}
		return io.Copy(w, io.LimitReader(content, maxTableBytes+1))
	}
	size, err := copyTo(io.Discard)
	if size > maxTableBytes {
		return nil, fmt.Errorf("%w; unpack it, or split it", tooBig("the file's content, decompressed,", maxTableBytes))
	}
	var content bytes.Buffer
	if err == nil {
		content.Grow(int(size) + bytes.MinRead)
		_, err = copyTo(&content)
	}
	if err != nil && !errors.Is(err, errXZ) {
		err = fmt.Errorf("the compressed file is cut short or damaged (%w); download it again", err)
	}
	return io.NewSectionReader(bytes.NewReader(content.Bytes()), 0, int64(content.Len())), err
}
