package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/sweep/sweep/sweep/internal/fileio"
)

// peekBytes is how much of a text is looked at to tell its layout.
const peekBytes = 1 << 20

const utf8Mark = "\ufeff"

// DecodeText returns data as UTF-8 without a byte-order mark. It reads UTF-8, UTF-16, UTF-32
// and Windows-1252, and refuses what looks like anything else. Line ends are left as they are.
func DecodeText(data []byte) (string, error) {
	decoded, _, err := decode(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(len(data))
	_, err = io.Copy(&text, decoded)
	return text.String(), err
}

// UnicodeReader gives UTF-8, UTF-16 or UTF-32 text as UTF-8, without its byte-order mark. It checks nothing.
func UnicodeReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(2 * len(utf8Mark)) // a failure comes back when the text is read
	unmarked := encoding.Nop
	switch start := string(start); {
	case strings.HasPrefix(start, utf8Mark+utf8Mark): // saved twice
		_, _ = buffered.Discard(len(utf8Mark))
		return UnicodeReader(buffered)
	case strings.HasPrefix(start, "\xff\xfe\x00\x00"), strings.HasPrefix(start, "\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder().Reader(buffered)
	case strings.IndexByte(start, 0) == 0: // UTF-16 with no mark shows in the zero half of its first letter
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case strings.IndexByte(start, 0) == 1:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return transform.NewReader(buffered, unicode.BOMOverride(unmarked.NewDecoder()))
}

// decode returns data as UTF-8, and whether Windows-1252 had to be assumed.
// It reads data through first, since the only accent may be on the last line.
func decode(data *io.SectionReader) (text io.Reader, assumed bool, err error) {
	from := func(offset int64) *io.SectionReader { return io.NewSectionReader(data, offset, data.Size()-offset) }
	valid := textChecker{line: 1}
	size, err := io.Copy(&valid, transform.NewReader(UnicodeReader(from(0)), encoding.UTF8Validator))
	switch {
	case err == nil && data.Size()%2 == 1 && bytes.IndexByte(head(data, 512), 0) >= 0:
		return nil, false, errors.New(
			"the UTF-16 or UTF-32 text ends in the middle of a character; save it again as UTF-8")
	case !errors.Is(err, encoding.ErrInvalidUTF8):
		return UnicodeReader(from(0)), false, err
	}
	// Excel's plain "CSV" is Windows-1252. What comes before its first accent is ASCII, with no mark.
	if valid.beyondASCII || string(head(data, len(utf8Mark))) == utf8Mark ||
		!couldBeWindows1252(head(from(max(size-1, 0)), peekBytes)) {
		return nil, false, errorAt(valid.line, "the text is neither all UTF-8 nor Windows-1252; save it again as UTF-8")
	}
	_, err = io.Copy(&valid, from(size))
	return charmap.Windows1252.NewDecoder().Reader(from(0)), true, err
}

// couldBeWindows1252 keeps other encodings from being read as wrong letters. Bytes beyond ASCII are not
// Windows-1252 if they are UTF-8, whole words (Cyrillic, Greek, CJK), or the é, ä and ü of Mac Roman and DOS.
func couldBeWindows1252(data []byte) bool {
	text, _ := charmap.Windows1252.NewDecoder().Bytes(data) // it takes any byte
	for run := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r < utf8.RuneSelf }) {
		if utf8.Valid(run) || len(slices.Compact(run)) > 3 {
			return false
		}
	}
	return !regexp.MustCompile(`[a-z][‚„ˆŠŽŸ]|\x{FFFD}`).Match(text)
}

// A textChecker counts the lines that are written to it, and refuses a zero byte.
type textChecker struct {
	line        int
	beyondASCII bool
}

func (c *textChecker) Write(chunk []byte) (int, error) {
	before, _, hasZero := bytes.Cut(chunk, []byte{0})
	c.line += lineEnds(before)
	if hasZero {
		return len(before), errorAt(c.line, "a zero byte: this is not a text file, or it is damaged")
	}
	c.beyondASCII = c.beyondASCII || utf8.RuneCount(chunk) < len(chunk)
	return len(chunk), nil
}

func lineEnds(text []byte) int { return bytes.Count(text, []byte("\n")) }

// A text is a decoded file that is about to be read.
type text struct{ *bufio.Reader }

func (r *Reader) openText(data *io.SectionReader) (text, error) {
	decoded, assumed, err := decode(data)
	if err != nil {
		return text{}, err
	}
	if assumed {
		r.Warnings = append(r.Warnings,
			r.path+" is not UTF-8, and was read as Windows-1252; if its accents look wrong, save it as UTF-8")
	}
	return text{bufio.NewReaderSize(decoded, int(min(peekBytes, 3*data.Size()+1)))}, nil
}

func (t text) peek() []byte {
	start, _ := t.Peek(t.Size()) // a failure comes back when the text is read
	return start
}

func (t text) whole(limit int) ([]byte, error) {
	return fileio.ReadAtMost(t, limit, tooBig("the file", limit))
}
