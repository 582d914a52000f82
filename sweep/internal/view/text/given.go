package text

import (
	"fmt"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// given lists what a question brought beside its words.
func (t *terminal) given(given *result.Given) {
	if given == nil {
		return
	}
	list := func(label string, lines []string) {
		if len(lines) > 0 {
			t.space()
			t.say(quiet, label)
			t.quote(plain, shortened(strings.Join(lines, "\n")))
		}
	}
	var attachments, tools []string
	for _, attachment := range given.Attachments {
		attachments = append(attachments, attachmentLine(attachment))
	}
	for _, tool := range given.Tools {
		tools = append(tools, strings.TrimSuffix(tool.Name+": "+tool.Description, ": "))
	}
	list("attachments", attachments)
	list("the question's tools", tools)
	list("the question's files", given.Files)
}

func attachmentLine(a loop.Attachment) string {
	extent := fmt.Sprintf("%d × %d", a.Width, a.Height)
	if a.Pages > 0 {
		extent = format.Plural(a.Pages, "page")
	}
	return fmt.Sprintf("%s (%s, %s, %s)", a.Name, a.MediaType, extent, format.Plural(a.Bytes, "byte"))
}
