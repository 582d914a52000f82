package gateway

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// mediaFields each stand once in a part that is an image or a file, in one format or another.
var mediaFields = []string{
	`"image_url":`, `"file_id":`, `"file_url":`, `"file_data":`, `"media_type":`, `"type":"url"`, `"type": "url"`,
	`"inlineData":`, `"inline_data":`, `"fileData":`,
}

// mentions counts pieces of JSON without parsing. Text cannot pass for them, since its quotes are escaped.
func mentions(raw []byte, pieces ...string) (n int) {
	for _, piece := range pieces {
		n += bytes.Count(raw, []byte(piece))
	}
	return n
}

// imageOpening is a field whose value is a PNG, a JPEG, a GIF or a WebP in base64.
var imageOpening = regexp.MustCompile(`"(?:url|image_url|data)": ?"(?:data:image/\w+;base64,)?(?:iVBOR|/9j/|R0lGO|UklGR)`)

// measureMedia notes the images and files of a conversation.
func (o *Outgoing) measureMedia(conversation []byte) {
	parts := mentions(conversation, mediaFields...)
	o.Unseen += parts
	for range parts {
		found := imageOpening.FindIndex(conversation)
		if found == nil {
			return
		}
		size := max(bytes.IndexByte(conversation[found[1]:], '"'), 0)
		o.ImageBytes += size
		conversation = conversation[found[1]+size:]
	}
}

// attachmentOf reads a Chat Completions part that holds an image or a PDF.
func (o *Outgoing) attachmentOf(part wire.Object) (provider.Attachment, error) {
	kind := wire.Text(part.Get("type"))
	address := wire.Text(object(part.Get("image_url")).Get("url"))
	if kind == "file" {
		address = wire.Text(object(part.Get("file")).Get("file_data"))
	}
	mediaType, data, inline := strings.Cut(strings.TrimPrefix(address, "data:"), ";base64,")
	if !inline || !strings.HasPrefix(address, "data:image/") && mediaType != "application/pdf" {
		return provider.Attachment{}, o.untranslatable(fmt.Sprintf("content of the type %.20q, "+
			"other than an image or a PDF as a data URL,", kind))
	}
	sum := sha256.Sum256([]byte(data))
	return provider.Attachment{SHA256: hex.EncodeToString(sum[:]), MediaType: mediaType, Base64: data}, nil
}
