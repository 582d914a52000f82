package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// lines reads lines that end in LF, CRLF or CR.
type lines struct {
	scanner *bufio.Scanner
	number  int  // of the line last read
	bareCR  bool // whether that line ended in CR alone
}

func newLines(r io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(r)}
	l.scanner.Buffer(make([]byte, 16<<10), maxRowBytes)
	l.scanner.Split(l.split)
	return l
}

func (l *lines) split(data []byte, atEOF bool) (int, []byte, error) {
	end := indexLineEnd(data)
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		l.bareCR = false
		return end + 2, data[:end], nil
	}
	l.bareCR = data[end] == '\r'
	return end + 1, data[:end], nil
}

// indexLineEnd finds the first CR or LF. It looks a window at a time, so
// that a file with only one of the two is not searched to its end for the other.
func indexLineEnd(data []byte) int {
	const size = 512
	for start := 0; start < len(data); start += size {
		window := data[start:min(start+size, len(data))]
		lf := bytes.IndexByte(window, '\n')
		if lf >= 0 {
			window = window[:lf]
		}
		if cr := bytes.IndexByte(window, '\r'); cr >= 0 {
			return start + cr
		}
		if lf >= 0 {
			return start + lf
		}
	}
	return -1
}

func (l *lines) next() (string, error) {
	if l.scanner.Scan() {
		l.number++
		return l.scanner.Text(), nil
	}
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", &lineError{l.number + 1, tooBig("the row", maxRowBytes)}
	case err != nil:
		return "", err
	}
	return "", io.EOF
}
