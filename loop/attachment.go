package loop

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sweep/sweep/loop/internal/media"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/family"
)

// The limits on the attachments of one goal.
const (
	maxAttachments   = 100
	maxAttachedBytes = 20 << 20
)

// An Attachment is an image or a PDF that goes with a goal's first turn. Make one with [Attach].
// Its JSON names the file and holds none of its bytes, so that no checkpoint or transcript repeats them.
type Attachment struct {
	Name      string `json:"name,omitempty"` // for people; no model sees it
	Path      string `json:"path,omitempty"`
	MediaType string `json:"media_type"`
	SHA256    string `json:"sha256"` // of the file, in hex
	Bytes     int    `json:"bytes,omitempty"`

	Width     int `json:"width,omitempty"` // of an image
	Height    int `json:"height,omitempty"`
	Pages     int `json:"pages,omitempty"`      // of a PDF
	TextBytes int `json:"text_bytes,omitempty"` // an estimate of the text in a PDF

	// Data, if set, stands in for the file at Path.
	Data []byte `json:"-"`
}

// Attach describes a PNG, JPEG, GIF, WebP or PDF file of up to 20 MiB. The file is read again when it is sent.
func Attach(path string) (Attachment, error) {
	data, err := readAttached(path)
	if err != nil {
		return Attachment{}, err
	}
	facts, err := media.Read(data)
	if err != nil {
		return Attachment{}, fmt.Errorf("%s cannot be attached: %w", path, err)
	}
	return Attachment{
		Name: filepath.Base(path), Path: path, MediaType: facts.MediaType, SHA256: hashOf(data), Bytes: len(data),
		Width: facts.Width, Height: facts.Height, Pages: facts.Pages, TextBytes: facts.TextBytes,
	}, nil
}

func readAttached(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxAttachedBytes+1))
	if len(data) > maxAttachedBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; scale it down or split it",
			path, maxAttachedBytes>>20)
	}
	return data, err
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Read returns the attachment's bytes. It is an error if they have changed since [Attach].
func (a *Attachment) Read() ([]byte, error) {
	data := a.Data
	if data == nil {
		var err error
		if data, err = readAttached(a.Path); err != nil {
			return nil, fmt.Errorf("reading an attachment: %w", err)
		}
	}
	if hashOf(data) != a.SHA256 {
		return nil, fmt.Errorf("the attachment %s has changed since it was first read", a.Name)
	}
	return data, nil
}

func (d *Definition) checkAttachments(attachments []Attachment, p *problems) {
	size := 0
	problem := ""
	for i := range attachments {
		size += attachments[i].Bytes
		problem = cmp.Or(problem, d.attachmentProblem(&attachments[i]))
	}
	if len(attachments) > maxAttachments || size > maxAttachedBytes {
		p.add("attachments", "these are beyond the limit of %d files and %d MiB for one question; attach less",
			maxAttachments, maxAttachedBytes>>20)
	}
	if problem != "" {
		p.add("attachments", "%s", problem)
	}
}

// Tokens estimates what a model bills for the attachment in each request, and gives the most that it can.
func (a *Attachment) Tokens(m Model) (likely, most int) {
	const (
		pageWidth, pageHeight = 850, 1100
		// A provider may read text out of a page that is only a picture.
		densestPageTokens = 4_000
	)
	switch {
	case m.Provider == providerSimulated:
		return 0, 0
	case a.MediaType != media.PDF:
		return family.PictureTokens(m.ID, a.Width, a.Height), family.MostPictureTokens(m.ID)
	}
	likely = a.Pages*family.PictureTokens(m.ID, pageWidth, pageHeight) + a.TextBytes/bytesPerToken
	most = a.Pages*family.MostPictureTokens(m.ID) + max(a.TextBytes, a.Pages*densestPageTokens)
	return likely, most
}

// describeAttachments gives none to a simulated model, which sees only text.
func (a *Agent) describeAttachments(g *Goal) {
	if a.definition.Model.Provider == providerSimulated && a.definition.Command == nil {
		return
	}
	for _, given := range g.Attachments {
		sent := provider.Attachment{SHA256: given.SHA256, MediaType: given.MediaType}
		sent.Tokens, sent.WorstTokens = given.Tokens(a.definition.Model)
		a.attached = append(a.attached, sent)
	}
}

// loadAttachments makes an agent that forGoal gave ready to send them.
func (a *Agent) loadAttachments(g *Goal) error {
	for i := range a.attached {
		data, err := g.Attachments[i].Read()
		if err != nil {
			return err
		}
		a.attached[i].Base64 = base64.StdEncoding.EncodeToString(data)
	}
	return nil
}

// attachmentProblem says why every request with an attachment would fail, or returns "".
func (d *Definition) attachmentProblem(a *Attachment) string {
	const widestForAnthropic = 8000
	name := a.Name
	switch {
	case d.Command != nil && d.Command.speaksText():
		return `an agent with io = "text" cannot be given attachments; use io = "json"`
	case d.Command != nil:
	case family.IsTextOnly(d.Model.ID):
		return fmt.Sprintf("%s takes only text, so it cannot be sent %s; use another model", d.Model.ID, name)
	case d.Model.Provider == "gemini" && a.MediaType == "image/gif":
		return fmt.Sprintf("gemini takes no GIF; convert %s to PNG", name)
	case d.Model.Provider == "anthropic" && max(a.Width, a.Height) > widestForAnthropic:
		return fmt.Sprintf("anthropic takes no image over %d pixels a side; scale %s down", widestForAnthropic, name)
	}
	return ""
}
