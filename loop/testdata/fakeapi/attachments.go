package fakeapi

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider/family"
)

// AttachmentTokens is what a fake bills for each attachment, whatever its size.
const AttachmentTokens = 1000

const pdfType = "application/pdf"

func checkPDF(file Image) error {
	data, err := base64.StdEncoding.DecodeString(file.Base64)
	return errors.Join(
		refuseIf(file.MIMEType != pdfType, "unsupported file type %q", file.MIMEType),
		refuseIf(err != nil || !bytes.HasPrefix(data, []byte("%PDF-")), "the file is not a PDF in base64"),
	)
}

// readFile reads a file as OpenAI takes one.
func readFile(name, url string) (Image, error) {
	kind, data, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	return Image{kind, data}, errors.Join(checkPDF(Image{kind, data}), refuseIf(name == "", "a file needs a filename"))
}

// addWithMedia adds a user's message. One that follows tools' results holds their images, and goes to the newest.
func (r *Request) addWithMedia(m Message) {
	if strings.HasPrefix(m.Text, "Images from the tool call") {
		for i := len(r.Messages) - 1; i >= 0; i-- {
			if results := r.Messages[i].Results; len(results) > 0 {
				results[len(results)-1].Images = m.Attachments
				return
			}
		}
	}
	r.Messages = append(r.Messages, m)
}

func (r *Request) checkAttachments() error {
	for _, m := range r.Messages {
		if m.Attachments != nil && (m.Role != "user" || family.IsTextOnly(r.Model)) {
			return errors.New("images and files are taken only from a user, and only by certain models")
		}
	}
	return nil
}

// inputTokens bills attachments apart, as providers do.
func (r *Request) inputTokens() int {
	size := len(r.Body)
	attachments := 0
	for _, m := range r.Messages {
		for _, attached := range m.Attachments {
			size -= len(attached.Base64)
			attachments++
		}
	}
	return tokens(size) + attachments*AttachmentTokens
}
