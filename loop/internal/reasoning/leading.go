package reasoning

import "strings"

// SplitLeading parts the reasoning that open models write at the start of their text from the answer.
// It cuts less than [Split], since providers use it and a prompt may have asked for the other marks.
func SplitLeading(content string) (answer, reasoning string) {
	trimmed := strings.TrimLeft(content, " \t\r\n")
	for _, tags := range [][2]string{{"<think>", "</think>"}, {"<thought>", "</thought>"}, {"[THINK]", "[/THINK]"}} {
		if rest, ok := strings.CutPrefix(trimmed, tags[0]); ok {
			reasoning, answer, _ = strings.Cut(rest, tags[1])
			return strings.TrimLeft(answer, " \t\r\n"), strings.TrimSpace(reasoning)
		}
	}
	// Some templates put the opening tag in the prompt. A closing tag within a line is only being talked about.
	reasoning, answer, ok := strings.Cut(content, "</think>")
	if ok && !strings.Contains(reasoning, "<think>") &&
		(reasoning == "" || strings.HasSuffix(reasoning, "\n") || strings.HasPrefix(answer, "\n")) {
		return strings.TrimLeft(answer, " \t\r\n"), strings.TrimSpace(reasoning)
	}
	return content, ""
}
