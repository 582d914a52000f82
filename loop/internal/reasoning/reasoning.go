// Package reasoning separates what a model marks as its reasoning from its answer.
package reasoning

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split returns a reply without its reasoning, and the reasoning. A reply that has none comes back as it is.
func Split(reply string) (answer, reasoning string) {
	var found parts
	answer = found.cutBlocks(found.cutOpening(found.cutChannels(reply)))
	if answer == reply {
		return reply, ""
	}
	return strings.TrimSpace(responseTokens.Replace(answer)), strings.Join(found, "\n\n")
}

// parts are the pieces of reasoning that have been cut out.
type parts []string

func (p *parts) add(text string) {
	if text = strings.TrimSpace(text); text != "" {
		*p = append(*p, text)
	}
}

// A markup is a pair of marks around reasoning, in lower case.
type markup struct{ open, close string }

var markups = append(
	tags("think", "thinking", "thought", "thoughts", "reasoning", "reflection", "scratchpad", "scratch_pad",
		"inner_monologue", "thought_process", "thinking_process", "chain_of_thought", "seed:think", "mm:think"),
	markup{"[think]", "[/think]"}, // Magistral
	markup{"[thinking]", "[/thinking]"},
	markup{"<|thinking|>", "<|/thinking|>"},
	markup{"◁think▷", "◁/think▷"},                        // Kimi
	markup{"<|begin_of_thought|>", "<|end_of_thought|>"}, // OpenThinker
	markup{"<|start_thinking|>", "<|end_thinking|>"},     // Cohere
	markup{"<|think|>", "<|end|>"},                       // Solar
	markup{"<|channel>thought", "<channel|>"},            // Gemma
	markup{"<unused94>thought", "<unused95>"},            // MedGemma
	markup{`<details type="reasoning"`, "</details>"},    // Open WebUI
	markup{"```thinking\n", "\n```"},
)

// length is how far a text runs to the closing mark, or -1. It passes over one pair that is nested or quoted.
func (m markup) length(lower string) int {
	length := strings.Index(lower, m.close)
	if length < 0 || !strings.Contains(lower[:length], m.open) {
		return length
	}
	rest := lower[length+len(m.close):]
	if more := strings.Index(rest, m.close); more >= 0 && !strings.Contains(rest[:more], m.open) {
		return length + len(m.close) + more
	}
	return length
}

func tags(names ...string) []markup {
	var pairs []markup
	for _, name := range names {
		closing := "</" + name + ">"
		pairs = append(pairs, markup{"<" + name + ">", closing}, markup{"<" + name + " ", closing}) // with attributes
	}
	return pairs
}

// sections are reasoning only at the start of a reply, and only if they are closed, since they are plain words.
var sections = []markup{
	{"analysis", "assistantfinal"}, // gpt-oss, with its special tokens dropped
	{"assistantanalysis", "assistantfinal"},
	{"here is my thought process:", "here is my response:"},    // Granite
	{"here are my reasoning steps:", "[begin final response]"}, // Apriel
	{"thinking...", "...done thinking."},                       // Ollama
}

// responseTokens wrap the answer that follows some markups.
var responseTokens = strings.NewReplacer("<|begin_of_solution|>", "", "<|end_of_solution|>", "",
	"<|START_RESPONSE|>", "", "<|END_RESPONSE|>", "", "[END FINAL RESPONSE]", "", "<|end|>", "")

// lowered keeps every byte in its place.
func lowered(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if b >= 'A' && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

var (
	channelHeader = regexp.MustCompile(`(?:<\|start\|>\w*\s*)?<\|channel\|>\s*(\w+)[^\n]{0,200}?<\|message\|>`)
	channelEnd    = regexp.MustCompile(`<\|(?:end|return|call|start)\|>`)
)

// cutChannels keeps the final channel of gpt-oss's harmony format, or else its commentary, which may be a tool call.
func (p *parts) cutChannels(reply string) string {
	if !strings.Contains(reply, "<|channel|>") {
		return reply
	}
	headers := channelHeader.FindAllStringSubmatchIndex(reply, -1)
	if headers == nil {
		return reply
	}
	// The prompt may have opened the first channel.
	before := reply[:headers[0][0]]
	if strings.TrimSpace(before) != "" && !channelEnd.MatchString(reply[:headers[0][1]]) {
		return reply
	}
	p.add(channelEnd.Split(before, 2)[0])
	var final, commentary string
	for i, header := range headers {
		end := len(reply)
		if i+1 < len(headers) {
			end = headers[i+1][0]
		}
		pieces := channelEnd.Split(reply[header[1]:end], 2)
		text := pieces[0]
		if end == len(reply) && len(pieces) == 2 && !strings.Contains(pieces[1], "<|") {
			final += pieces[1] // a server may drop the last header alone
		}
		switch reply[header[2]:header[3]] {
		case "final":
			final += text
		case "commentary":
			commentary += text
		default:
			p.add(text)
		}
	}
	if final == "" {
		return commentary
	}
	p.add(commentary)
	return final
}

// cutOpening removes a leading section, or reasoning whose opening mark the chat template put in the prompt.
func (p *parts) cutOpening(reply string) string {
	text := strings.TrimSpace(reply)
	lower := lowered(text)
	for _, m := range sections {
		if !strings.HasPrefix(lower, m.open) {
			continue
		}
		if length := strings.Index(lower[len(m.open):], m.close); length >= 0 {
			p.add(text[len(m.open) : len(m.open)+length])
			return text[len(m.open)+length+len(m.close):]
		}
	}
	if !strings.ContainsAny(text, "<[◁") || isJSON(text) {
		return reply
	}
	for _, m := range markups {
		if !strings.Contains(m.close, "think") && !strings.Contains(m.close, "thought") {
			continue // other closing marks are common outside reasoning
		}
		end := strings.Index(lower, m.close)
		if end < 0 || strings.Contains(lower[:end], strings.TrimRight(m.open, "> ")) {
			continue
		}
		before := text[:end]
		after := text[end+len(m.close):]
		if !isInCode(before) && !isMentioned(before, after) {
			p.add(before)
			return after
		}
	}
	return reply
}

func isInCode(before string) bool {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Count(before, "```")%2 == 1 || strings.Count(strings.ReplaceAll(line, "```", ""), "`")%2 == 1
}

// isMentioned reports whether a lone mark stands in a sentence as a word would.
func isMentioned(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return isQuote(last) || last == ' ' && !endsSentence(before) && !strings.HasPrefix(after, "\n") &&
		!startsInCapital(after)
}

func isQuote(r rune) bool { return strings.ContainsRune("\"'“‘`(", r) }

// endsSentence is also true at the start of a line.
func endsSentence(before string) bool {
	last, size := utf8.DecodeLastRuneInString(strings.TrimRight(before, " \t"))
	return size == 0 || strings.ContainsRune("\r\n.!?>。！？\ufeff", last)
}

func isJSON(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}")
}

// These bound the work on a reply that repeats a mark without end, since each mark may take a search of all of it.
const (
	maxMarks         = 1000
	maxSearchedBytes = 256 << 20
)

// cutBlocks removes each marked block, but for those that are quoted as code or data, or talked about.
func (p *parts) cutBlocks(reply string) string {
	if !strings.ContainsAny(reply, "<[◁`") || isJSON(reply) {
		return reply
	}
	lower := lowered(reply)
	var (
		answer            strings.Builder
		inFence, inInline bool
	)
	marksLeft := min(maxMarks, max(maxSearchedBytes/len(reply), 1))
	for at := 0; at < len(reply); {
		if m, ok := markupAt(lower[at:]); ok && !inFence && !inInline && marksLeft > 0 {
			marksLeft--
			from := at + len(m.open)
			length := m.length(lower[from:])
			switch before := answer.String(); {
			case length >= 0 && isBlock(before, reply[from+length+len(m.close):]):
				p.add(reply[from : from+length])
				at = from + length + len(m.close)
				if isJSON(reply[at:]) {
					return before + reply[at:]
				}
				continue
			case length < 0 && (endsSentence(before) || isGlued(before) && strings.HasPrefix(reply[at:], m.open)):
				thought, _, _ := strings.Cut(lower[from:], "<answer>")
				p.add(reply[from : from+len(thought)])
				at = from + len(thought)
				continue
			}
		}
		step := 1
		switch {
		case strings.HasPrefix(reply[at:], "```"):
			inFence = !inFence
			step = len("```")
		case reply[at] == '`':
			inInline = !inInline
		case reply[at] == '\n':
			inInline = false
		}
		answer.WriteString(reply[at : at+step])
		at += step
	}
	return answer.String()
}

func markupAt(lower string) (markup, bool) {
	if first := lower[0]; first == '<' || first == '[' || first == '`' || first == "◁"[0] {
		for _, m := range markups {
			if strings.HasPrefix(lower, m.open) {
				return m, true
			}
		}
	}
	return markup{}, false
}

// isBlock reports whether a closed pair of marks stands apart, and not as words of the sentence around it.
func isBlock(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, size := utf8.DecodeRuneInString(after)
	if isQuote(last) {
		return false
	}
	return endsSentence(before) || last != ' ' || strings.HasSuffix(before, ": ") ||
		size == 0 || next == '\r' || next == '\n' ||
		unicode.IsLetter(next) || unicode.IsDigit(next) || startsInCapital(after)
}

// isGlued reports whether a mark follows a word with no space, as no mention of it would.
func isGlued(before string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return unicode.IsLetter(last) || unicode.IsDigit(last)
}

func startsInCapital(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, " "))
	return unicode.IsUpper(first) || unicode.IsDigit(first)
}
