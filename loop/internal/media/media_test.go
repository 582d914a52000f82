package media

import (
	"bytes"
	"compress/zlib"
	"image"
	"image/jpeg"
	"strings"
	"testing"
)

func stream(dictionary, content string) string {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write([]byte(content))
	_ = writer.Close()
	return "1 0 obj << /Filter /FlateDecode " + dictionary + " >>\nstream\n" + packed.String() + "\nendstream endobj\n"
}

// packedPDF has its pages inside a compressed stream, as most programs write them.
var packedPDF = "%PDF-1.7\n" + stream("/Type /ObjStm", "<</Type/Pages/Count 3>>"+strings.Repeat("<</Type/Page>>", 3)) +
	stream("", `BT (Total \(net\)) Tj <00410042> Tj ET`) + stream("/Width 1 /Height 1", "BT (pixels)")

func photo() []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, 40, 30)), nil)
	return file.Bytes()
}

func TestFilesAreMeasured(t *testing.T) {
	for data, want := range map[string]Facts{
		packedPDF:       {MediaType: PDF, Pages: 3, TextBytes: 13},
		string(photo()): {MediaType: "image/jpeg", Width: 40, Height: 30},
	} {
		if got, err := Read([]byte(data)); got != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	for data, want := range map[string]string{
		"":             "not a PNG",
		"%PDF-1.7\n":   "no pages",
		"\xff\xd8\xff": "damaged",
		packedPDF + "trailer << /Encrypt 9 0 R >>": "encrypted",
	} {
		if _, err := Read([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(packedPDF))
	f.Add(photo())
	f.Fuzz(func(t *testing.T, data []byte) {
		if facts, err := Read(data); err == nil && (facts.MediaType == PDF) != (facts.Pages > 0) {
			t.Errorf("got %+v", facts)
		}
	})
}
