package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/format"
)

// A prompt is one of promptfoo's, and so one level of an axis.
type prompt struct {
	label    string
	aliases  []string // what a provider's list of prompts may call it
	isChat   bool
	messages []promptMessage // the last is the user's
}

type promptMessage struct {
	role    string
	content template
}

// The variables that stand for a test's options of these names. No template can spell them.
const (
	prefixVariable = "prompt prefix"
	suffixVariable = "prompt suffix"
)

func (c *promptfooConversion) readPrompts() error {
	listed := c.config.get("prompts")
	entries := listed.list()
	if listed.is(mapNode) && cmp.Or(listed.get("raw"), listed.get("id")) == nil {
		entries = nil
		for _, source := range listed.names() {
			entries = append(entries, newMap().put("raw", newText(source)).put("label", listed.get(source)))
		}
	}
	if entries == nil {
		entries = []*node{c.standInPrompt()}
	}
	labels := names{}
	for i, entry := range entries {
		source := cmp.Or(entry.get("raw"), entry.get("id"), entry).String()
		called := cmp.Or(entry.get("label").String(), "prompt-"+strconv.Itoa(i+1))
		texts, err := c.promptTexts(source)
		if len(entry.get("config").names()) > 0 && c.promptsConfig() == nil {
			settings := entry.get("config").names()
			err = fmt.Errorf("it has a config of its own (%s); move that to a provider", strings.Join(settings, ", "))
		}
		if err != nil {
			c.warn("the prompt %q is left out: %v", called, err)
			continue
		}
		for _, text := range texts {
			label := labels.of(cmp.Or(entry.get("label").String(), text.stem, called))
			p, err := c.parsePrompt(text.text)
			if err != nil {
				c.warn("the prompt %q is left out: %v", label, err)
				continue
			}
			p.label = label
			p.aliases = []string{entry.get("label").String(), entry.get("id").String(), source}
			c.prompts = append(c.prompts, p)
		}
	}
	if len(c.prompts) == 0 {
		return errors.New("no prompt can be converted:\n" + strings.Join(c.Warnings, "\n"))
	}
	return nil
}

// promptsConfig is the config that all prompts have, if they have the same. It overrides the providers'.
func (c *promptfooConversion) promptsConfig() *node {
	entries := c.config.get("prompts").list()
	config := cmp.Or(entries...).get("config")
	if slices.ContainsFunc(entries, func(entry *node) bool { return entry.get("config").json() != config.json() }) {
		return nil
	}
	return config
}

// standInPrompt is promptfoo's own if the tests have a variable named prompt, and else has each variable on a line.
func (c *promptfooConversion) standInPrompt() *node {
	variables := newMap()
	if len(c.tests) > 0 {
		variables = c.tests[0].variables
	}
	var lines []string
	for _, name := range variables.names() {
		if firstName().FindString(name) == name {
			lines = append(lines, "{{"+name+"}}")
		}
	}
	if variables.get("prompt") != nil || lines == nil {
		return newText("{{prompt}}")
	}
	c.warn("there is no prompt, so each test's variables are asked as they are; change question_template in sweep.hcl")
	return newText(strings.Join(lines, "\n"))
}

// A promptText is a prompt's source, with the bare name of its file if it has one.
type promptText struct{ stem, text string }

var (
	promptService = patterns.Lazy(`^(exec:|(portkey|langfuse|helicone|https?)://)\S*$|^exec:`)
	promptDivider = patterns.Lazy(`(?m)^[ \t]*---[ \t]*$`)
	barePath      = patterns.Lazy(`^[^\s{}]+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s)(:[\w.]+)?$`)
)

func (c *promptfooConversion) promptTexts(source string) ([]promptText, error) {
	found, _ := os.Stat(c.locate(source))
	switch {
	case strings.TrimSpace(source) == "":
		return nil, errors.New("it is empty")
	case promptService().MatchString(source):
		return nil, fmt.Errorf("%s comes from a program or a service", format.Clip(source, 60))
	case !strings.HasPrefix(source, fileScheme) && !barePath().MatchString(source) && found == nil:
		return []promptText{{text: source}}, nil
	}
	reference, _ := splitFunction(source)
	files, err := c.glob(reference)
	if err != nil {
		return nil, err
	}
	var all []promptText
	for _, file := range files {
		texts, err := c.promptsOfFile(file)
		if err != nil {
			return nil, err
		}
		for _, text := range texts {
			if strings.TrimSpace(text) != "" {
				all = append(all, promptText{strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), text})
			}
		}
	}
	if all == nil {
		return nil, fmt.Errorf("%s is empty", source)
	}
	return all, nil
}

func (c *promptfooConversion) promptsOfFile(file string) ([]string, error) {
	if !hasExtension(file, ".txt", ".md", ".j2", ".json", ".jsonl", ".yaml", ".yml") {
		return nil, fmt.Errorf("%s is a program or a table, not a file of text, JSON or YAML", filepath.Base(file))
	}
	text, err := c.readFile(file)
	switch {
	case err != nil:
		return nil, err
	case hasExtension(file, ".txt"):
		texts := promptDivider().Split(text, -1)
		for i := range texts {
			texts[i] = strings.TrimSpace(texts[i])
		}
		return texts, nil
	case hasExtension(file, ".jsonl"):
		return strings.Split(text, "\n"), nil
	case hasExtension(file, ".yaml", ".yml"), hasExtension(file, ".json") && json.Valid([]byte(text)):
		if parsed, err := c.parse(text); err == nil { // or else it is YAML only once its variables are in
			loaded, err := parsed.mapped(c.load)
			return []string{loaded.json()}, err
		}
	}
	return []string{text}, nil
}

var (
	dumpedVariable = patterns.Lazy(`\{\{\s*([\w.]+)\s*\|\s*dump\s*\}\}`)
	bareYAMLValue  = patterns.Lazy(`(?m)^(\s*content: *)(\{\{[^'\n]*)$`)
	chatOpening    = patterns.Lazy(`^\s*(- role:|\[\s*\{)`)
)

// isStructured reports whether promptfoo would send a text as a list of messages, and not as one.
func isStructured(text string) bool {
	trimmed := strings.TrimSpace(text)
	return strings.HasPrefix(trimmed, "- role:") ||
		(strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{")) && json.Valid([]byte(trimmed))
}

func (c *promptfooConversion) parsePrompt(text string) (*prompt, error) {
	if WithoutKeys(text) != text {
		return nil, errHoldsKey
	}
	if !json.Valid([]byte(text)) {
		whole, err := parseTemplate(text)
		if err != nil || !chatOpening().MatchString(text) || strings.HasPrefix(text, "[{{") {
			return &prompt{messages: []promptMessage{{"user", c.withAffixes(whole)}}}, err
		}
		text = dumpedVariable().ReplaceAllString(text, `"{{ $1 }}"`)
		text = bareYAMLValue().ReplaceAllString(text, `$1'$2'`)
	}
	listed, err := c.parse(text)
	if err != nil || !listed.is(listNode) {
		return nil, errors.New("it is JSON or YAML, but not a list of messages until promptfoo fills it in")
	}
	return chatPrompt(listed.items)
}

// withAffixes puts around a prompt the prefix and suffix that any test has.
func (c *promptfooConversion) withAffixes(t template) template {
	var hasPrefix, hasSuffix bool
	for _, test := range c.tests {
		hasPrefix = hasPrefix || test.options.get("prefix").String() != ""
		hasSuffix = hasSuffix || test.options.get("suffix").String() != ""
	}
	if hasPrefix {
		t = append(template{{path: []string{prefixVariable}}}, t...)
	}
	if hasSuffix {
		t = append(t, templatePart{path: []string{suffixVariable}})
	}
	return t
}

func chatPrompt(listed []*node) (*prompt, error) {
	p := &prompt{isChat: true}
	role := ""
	for i, message := range listed {
		before := role
		role = message.get("role").String()
		if role == "developer" {
			role = "system"
		}
		content := message.get("content")
		if parts := content.list(); content.is(listNode) && len(parts) == 1 {
			content = parts[0].get("text")
		}
		switch {
		case role != "system" && role != "user" && role != "assistant" || message.get("tool_calls") != nil:
			return nil, fmt.Errorf("message %d is not plain text of the system, the user or the assistant", i+1)
		case role == "system" && i > 0 && before != "system":
			return nil, fmt.Errorf("message %d is a system message within the conversation", i+1)
		case strings.TrimSpace(content.String()) == "":
			return nil, fmt.Errorf("message %d is empty, or has several parts, such as an image", i+1)
		}
		parsed, err := parseTemplate(content.String())
		if err != nil {
			return nil, err
		}
		p.messages = append(p.messages, promptMessage{role, parsed})
	}
	if role != "user" {
		return nil, errors.New("its last message is not the user's")
	}
	return p, nil
}

// A column of the dataset holds what a template gives for each test.
type column struct {
	name     string
	template template
}

// columns are those that prompts use.
type columns struct {
	list  []column
	named map[string]string // by template
	taken names
}

// name gives a column a name that no other has, in any case.
func (cs *columns) name(wish string) string {
	if cs.taken == nil {
		cs.taken = names{}
		cs.named = map[string]string{}
	}
	return cs.taken.of(strings.ReplaceAll(strings.ToLower(wish), "-", "_"))
}

func (cs *columns) mark(wish string, t template) string {
	key := fmt.Sprintf("%q", t)
	if cs.named[key] == "" {
		name := cs.name(wish)
		cs.named[key] = name
		cs.list = append(cs.list, column{name, t})
	}
	return "{{row." + cs.named[key] + "}}"
}

// swept writes a template with {{row.NAME}}. What an experiment file could not hold unchanged goes into a column whole.
func (cs *columns) swept(t template, label string, needsMark bool) string {
	whole := needsMark && !t.hasVariables()
	for _, part := range t {
		whole = whole || strings.Contains(part.text, "{{") || strings.Contains(part.text, "\r") ||
			strings.HasPrefix(part.text, "\ufeff") || !norm.NFC.IsNormalString(part.text)
	}
	if whole {
		return cs.mark(label, t)
	}
	var out strings.Builder
	for _, part := range t {
		out.WriteString(part.text)
		if part.path != nil {
			out.WriteString(cs.mark(strings.Join(part.path, "_"), template{part}))
		}
	}
	return out.String()
}

// promptFields writes a prompt as fields of an agent. A text of several lines gets a file.
func (c *promptfooConversion) promptFields(p *prompt) string {
	var d document
	value := func(message promptMessage, suffix string, needsMark bool) string {
		text := c.columns.swept(message.content, p.label+suffix, needsMark)
		if !strings.Contains(strings.TrimSpace(text), "\n") {
			return quote(text)
		}
		file := "prompts/" + strings.ToLower(p.label) + suffix + ".md"
		for n := 2; c.Files[file] != nil; n++ {
			file = fmt.Sprintf("prompts/%s%s-%d.md", strings.ToLower(p.label), suffix, n)
		}
		c.Files[file] = []byte(text)
		return "file(" + quote(file) + ")"
	}
	earlier := p.messages[:len(p.messages)-1]
	if len(earlier) > 0 && earlier[0].role == "system" {
		d.set("system", value(earlier[0], "-system", false))
		earlier = earlier[1:]
	}
	if len(earlier) > 0 {
		d.line("history = [")
		for _, message := range earlier {
			d.line("{ role = %s, content = %s },", quote(message.role), value(message, "-"+message.role, false))
		}
		d.line("]")
	}
	d.set("question_template", value(p.messages[len(p.messages)-1], "", true))
	return d.String()
}
