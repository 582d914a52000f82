package provider

// An Attachment is an image or a PDF in a user's message.
type Attachment struct {
	SHA256    string
	MediaType string
	Base64    string
	// Tokens is what it is likely to be billed, and WorstTokens the most. Its size says little of either.
	Tokens, WorstTokens int
}

// IsPDF reports whether it is a document. Any other is an image.
func (a *Attachment) IsPDF() bool { return a.MediaType == "application/pdf" }

// FileName is for the providers that demand one. A model may read it, so it says nothing of the real name.
func (a *Attachment) FileName() string { return a.SHA256[:min(len(a.SHA256), 8)] + ".pdf" }

// DataURL spells it as OpenAI takes it.
func (a *Attachment) DataURL() string { return "data:" + a.MediaType + ";base64," + a.Base64 }

// textSize is the size of a request for its rate limits: as if its attachments were text of as many tokens.
func (x *Exchange) textSize() int {
	if x.TextBytes > 0 {
		return x.TextBytes
	}
	size := len(x.Body)
	for i := range x.Conversation {
		for _, attached := range x.Conversation[i].Attachments {
			size += attached.Tokens*bytesPerToken - len(attached.Base64)
		}
	}
	return size
}
