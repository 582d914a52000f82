package provider

import "testing"

func TestRateLimitsCountAnAttachmentByItsTokens(t *testing.T) {
	attached := Attachment{Base64: string(make([]byte, 1_000_000)), Tokens: 500}
	x := Exchange{Body: make([]byte, 1_000_400), Conversation: []Message{{Attachments: []Attachment{attached}}}}
	if got := x.textSize() / bytesPerToken; got != 600 {
		t.Errorf("got %d tokens", got)
	}
}
