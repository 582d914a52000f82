package media

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"errors"
	"io"
	"regexp"
	"strconv"
	"sync"
)

// maxInflated bounds what is read out of all the compressed streams of a PDF.
const maxInflated = 256 << 20

var (
	pageMark  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Type\s*/Page\b`) })
	pageCount = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`/Type\s*/Pages\b[^<>]*/Count\s+(\d{1,6})|/Count\s+(\d{1,6})[^<>]*/Type\s*/Pages\b`)
	})
	encryption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Encrypt\s*(\d+ \d+ R|<<)`) })
)

// A pdfScan measures a PDF without following its references, so it reads every version and mildly damaged files.
// It errs on the high side: a page that a later edit replaced counts twice.
type pdfScan struct {
	marked, counted int // pages, by their own objects and by their tree
	textBytes       int
	inflated        int
	encrypted       bool
}

func readPDF(data []byte) (Facts, error) {
	var scan pdfScan
	for rest := data; len(rest) > 0 && scan.inflated <= maxInflated; {
		var objects, stream []byte
		objects, rest, _ = bytes.Cut(rest, []byte("stream"))
		scan.readObjects(objects)
		if bytes.HasSuffix(bytes.TrimSpace(objects), []byte(">>")) {
			stream, rest, _ = bytes.Cut(rest, []byte("endstream"))
			scan.readStream(objects[max(bytes.LastIndex(objects, []byte(" obj")), 0):], stream)
		}
	}
	facts := Facts{MediaType: PDF, Pages: max(scan.marked, scan.counted), TextBytes: scan.textBytes}
	switch {
	case scan.inflated > maxInflated:
		return facts, errors.New("the PDF unpacks to more than the limit of 256 MiB; split it")
	case scan.encrypted:
		return facts, errors.New("the PDF is encrypted, which providers refuse; save it without a password")
	case facts.Pages == 0:
		return facts, errors.New("the PDF has no pages, or is damaged; save it again")
	}
	return facts, nil
}

func (s *pdfScan) readObjects(objects []byte) {
	s.marked += len(pageMark().FindAllIndex(objects, -1))
	for _, found := range pageCount().FindAllSubmatch(objects, -1) {
		count, _ := strconv.Atoi(string(found[1]) + string(found[2])) // one is digits, and the other empty
		s.counted = max(s.counted, count)
	}
	s.encrypted = s.encrypted || encryption().Match(objects)
}

func (s *pdfScan) readStream(dictionary, stream []byte) {
	has := func(name string) bool { return bytes.Contains(dictionary, []byte(name)) }
	isPicture := has("/Width") && has("/Height")
	isFont := has("/Length1") || has("/Type1C") || has("/CIDFontType0C")
	if isPicture || isFont {
		return
	}
	var reader io.Reader = bytes.NewReader(bytes.TrimLeft(stream, " \r\n"))
	if has("/ASCII85Decode") {
		encoded, _, _ := bytes.Cut(stream, []byte("~>"))
		reader = ascii85.NewDecoder(bytes.NewReader(encoded))
	}
	if has("/FlateDecode") {
		var err error
		if reader, err = zlib.NewReader(reader); err != nil {
			return
		}
	}
	content, _ := io.ReadAll(io.LimitReader(reader, int64(maxInflated-s.inflated+1))) // what precedes damage counts
	s.inflated += len(content)
	if has("/ObjStm") {
		s.readObjects(content)
	} else if bytes.Contains(content, []byte("BT")) {
		s.textBytes += shownBytes(content)
	}
}

// shownBytes counts the characters in a page's strings, which are written as (text) or as <hex>.
func shownBytes(content []byte) int {
	const digitsPerGlyph = 4 // fonts that are written in hex mostly take two bytes
	var literal, digits, depth int
	inHex := false
	for i := 0; i < len(content); i++ {
		switch c := content[i]; {
		case depth > 0 && c == '\\':
			i++
			literal++
		case c == '(':
			depth++
		case depth > 0 && c == ')':
			depth--
		case depth > 0:
			literal++
		case c == '<':
			inHex = i == 0 || content[i-1] != '<'
		case c == '>':
			inHex = false
		case inHex:
			digits++
		}
	}
	return literal + digits/digitsPerGlyph
}
