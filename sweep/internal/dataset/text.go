package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// peekBytes is how much of a text is looked at to tell its layout.
const peekBytes = 1 << 20

// DecodeText returns data as UTF-8 without a byte-order mark. It reads UTF-8, UTF-16, UTF-32
// and Windows-1252, and refuses what looks like anything else. Line ends are left as they are.
func DecodeText(data []byte) (string, error) {
	decoded, _, err := decode(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(decoded)
	return string(text), err
}

// decode returns data as UTF-8, and whether Windows-1252 had to be assumed.
func decode(data *io.SectionReader) (text io.Reader, assumed bool, err error) {
	from := func(offset int64) io.Reader { return io.NewSectionReader(data, offset, data.Size()-offset) }
	start := head(data, 512)
	if wide, unit := wideEncoding(start); wide != nil {
		if data.Size()%unit != 0 {
			return nil, false, errors.New("the UTF-16 or UTF-32 text ends in the middle of a character; save it again as UTF-8")
		}
		if _, err := takeCensus(wide.NewDecoder().Reader(from(0))); err != nil {
			return nil, false, err
		}
		return wide.NewDecoder().Reader(from(0)), false, nil
	}
	var offset int64
	for bytes.HasPrefix(start[offset:], []byte("\ufeff")) {
		offset += 3
	}
	c, err := takeCensus(from(offset))
	switch {
	case err != nil:
		return nil, false, err
	case c.firstInvalid == 0:
		return from(offset), false, nil
	case c.foreign || c.multibyte || offset > 0:
		return nil, false, errorAt(c.firstInvalid, "the text is neither all UTF-8 nor Windows-1252; save it again as UTF-8")
	}
	return charmap.Windows1252.NewDecoder().Reader(from(0)), true, nil
}

// wideEncoding recognises UTF-16 and UTF-32, and gives the size of a code unit.
func wideEncoding(start []byte) (encoding.Encoding, int64) {
	// With no mark, UTF-16 shows in the zero halves of ASCII characters.
	var zeros [2]int
	for i, b := range start {
		if b == 0 {
			zeros[i%2]++
		}
	}
	mostly := func(side int) bool { return zeros[side] > len(start)/4 && zeros[1-side] <= len(start)/32 }
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(start, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), 4
	case bytes.HasPrefix(start, []byte("\xff\xfe")), mostly(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), 2
	case bytes.HasPrefix(start, []byte("\xfe\xff")), mostly(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), 2
	}
	return nil, 0
}

// A census is what a text's bytes say about its encoding.
type census struct {
	firstInvalid int  // the first line that is not UTF-8, or 0
	multibyte    bool // some of it is UTF-8 beyond ASCII
	foreign      bool // it is implausible as Windows-1252
}

func takeCensus(r io.Reader) (census, error) {
	var c census
	chunks := bufio.NewScanner(r)
	chunks.Buffer(make([]byte, 32<<10), 32<<10)
	chunks.Split(wholeRunes)
	for line := 1; chunks.Scan(); line += lineEnds(chunks.Bytes()) {
		chunk := chunks.Bytes()
		if i := bytes.IndexByte(chunk, 0); i >= 0 {
			return c, errorAt(line+lineEnds(chunk[:i]), "a zero byte: this is not a text file, or it is damaged")
		}
		if !utf8.Valid(chunk) {
			c.inspect(chunk, line)
		} else if !c.multibyte {
			c.multibyte = utf8.RuneCount(chunk) < len(chunk)
		}
	}
	return c, chunks.Err()
}

func lineEnds(text []byte) int { return bytes.Count(text, []byte("\n")) }

// wholeRunes splits a text into chunks without cutting a character in two.
func wholeRunes(data []byte, atEOF bool) (int, []byte, error) {
	n := len(data)
	for i := n - 1; !atEOF && i >= max(0, n-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				n = i
			}
			break
		}
	}
	if n == 0 {
		return 0, nil, nil
	}
	return n, data[:n], nil
}

func (c *census) inspect(chunk []byte, line int) {
	const longestAccentRun = 3 // Cyrillic, Greek and CJK have whole words of high bytes
	run := 0
	for i := 0; i < len(chunk); {
		r, size := utf8.DecodeRune(chunk[i:])
		switch b := chunk[i]; {
		case b < utf8.RuneSelf:
			run = 0
		case r != utf8.RuneError || size > 1:
			c.multibyte = true
		default:
			if c.firstInvalid == 0 {
				c.firstInvalid = line + lineEnds(chunk[:i])
			}
			if i == 0 || chunk[i-1] != b {
				run++
			}
			undefined := charmap.Windows1252.DecodeByte(b) == utf8.RuneError
			// The é, ä and ü of Mac Roman and DOS read as signs or capitals in the middle of a word.
			misplaced := i > 0 && 'a' <= chunk[i-1] && chunk[i-1] <= 'z' && bytes.IndexByte([]byte("\x82\x84\x88\x8a\x8e\x9f"), b) >= 0
			c.foreign = c.foreign || undefined || misplaced || run > longestAccentRun
		}
		i += size
	}
}

// A text is a decoded file that is about to be read.
type text struct{ *bufio.Reader }

func (r *Reader) openText(data *io.SectionReader) (text, error) {
	decoded, assumed, err := decode(data)
	if err != nil {
		return text{}, err
	}
	if assumed {
		r.Warnings = append(r.Warnings, r.path+" is not UTF-8, and was read as Windows-1252; if its accents look wrong, save it as UTF-8")
	}
	return text{bufio.NewReaderSize(decoded, int(min(peekBytes, 3*data.Size()+1)))}, nil
}

func (t text) peek() []byte {
	start, _ := t.Peek(t.Size()) // a failure comes back when the text is read
	return start
}

func (t text) whole(limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(t, int64(limit)+1))
	if len(data) > limit {
		return nil, tooBig("the file", limit)
	}
	return data, err
}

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
