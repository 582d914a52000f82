// Package media tells what an attached file is, and how much there is in it.
package media

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"

	"golang.org/x/image/webp"
)

// PDF is the media type of a document. Any other is an image's.
const PDF = "application/pdf"

// Facts are what a provider bills a file by.
type Facts struct {
	MediaType     string
	Width, Height int // of an image
	Pages         int // of a PDF
	TextBytes     int // of a PDF, roughly
}

// Read goes by a file's bytes, since providers refuse one whose stated type is not its own.
func Read(data []byte) (Facts, error) {
	facts := Facts{MediaType: http.DetectContentType(data)}
	var decode func(io.Reader) (image.Config, error)
	switch facts.MediaType {
	case PDF:
		return readPDF(data)
	case "image/png":
		decode = png.DecodeConfig
	case "image/jpeg":
		decode = jpeg.DecodeConfig
	case "image/gif":
		decode = gif.DecodeConfig
	case "image/webp":
		decode = webp.DecodeConfig
	default:
		return facts, errors.New("it is not a PNG, JPEG, GIF or WebP image, or a PDF; " +
			"convert it, or put its text in the prompt")
	}
	size, err := decode(bytes.NewReader(data))
	if err != nil {
		return facts, fmt.Errorf("the image is damaged (%w); save it again", err)
	}
	facts.Width = size.Width
	facts.Height = size.Height
	return facts, nil
}
