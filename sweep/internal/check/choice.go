package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var choiceKind = &Kind{
	Name:       "choice",
	Attributes: []*Attribute{expectedText},
	Stage:      FromTranscript,
	validate:   validateChoice,
	inputs:     answerOnly,
	grade:      ofAnswer(evaluateChoice),
}

var bareOption = regexp.MustCompile(`^[^\pL\d]*([A-Za-z]|\d{1,2})[^\pL\d]*$`)

// optionOf returns the option that a text is, apart from any marks around it, or "".
func optionOf(text string) string {
	if match := bareOption.FindStringSubmatch(latinLetters(text)); match != nil {
		return strings.ToUpper(match[1])
	}
	return ""
}

func validateChoice(c Check) error {
	if optionOf(c.Value) == "" {
		return fmt.Errorf(`%q is not an option; give its letter or number, such as "B". `+
			`For a word, use contains with whole_word = true`, c.Value)
	}
	return nil
}

func evaluateChoice(c Check, answer string) (bool, func() string, error) {
	want := optionOf(c.Value)
	got := pickedOption(answer, isDigit(firstRune(want)))
	return got == want, func() string {
		if got == "" {
			return "option " + want + ", and the answer picks no one option"
		}
		return "option " + want + "; the answer picks " + got
	}, nil
}

// pickedOption returns the option that an answer picks, or "" if it picks none or several.
func pickedOption(answer string, numbered bool) string {
	r := optionReader{numbered: numbered}
	text := strings.ReplaceAll(plainMarks(answer), "_", " ")
	if box, ok := lastBox(text); ok {
		if option, found := r.stated(text[box.end:], finalLeadIn); found {
			return option
		}
		text = box.of(text)
		if option, found := r.leading(text, true); found {
			return option
		}
	}
	return r.read(text)
}

// An optionReader finds options of one sort: letters or numbers.
type optionReader struct{ numbered bool }

var (
	choiceLeadIn = regexp.MustCompile(`(?i)\b(?:answer|choice|option|letter|correct one|best one)` + answerLink + `|` +
		otherLeadIns + `|\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with|say)\b|` +
		`(?m:^\W*answer\b)|####|故?选择?`)
	// declared is "B is correct".
	declared = regexp.MustCompile(`\b([A-Z]|\d{1,2})[*)\]"']* (?:is|would be) (?:the |my )?` +
		`(?:(?:correct|right|best)\b|(?:final )?(?:answer|choice)\b)`)
	lineOption = regexp.MustCompile(`(?m)^[ *#>-]*(?:(?i:option|choice) )?[(\[]?([A-Za-z]|\d{1,2})` +
		`(?:\*\*|[.):\]]\**(?: |\r?$)| [-—] | \(|, (?:because|since|as)\b|\r?$)`)
	boldOption = regexp.MustCompile(`\*\*(?:(?i:option|choice) )?\(?([A-Z]|\d{1,2})(?:[.):][^*\n]*)?\*\*`)
	// namedOption is "(B)", "option B", "it is B." at the end, or "B Oslo" at the start.
	namedOption = regexp.MustCompile(`[(\[]([A-Z]|\d{1,2})[)\]]|(?:^|\s)([A-Z])\)|` +
		`(?i:option|choice) ([A-Z]|\d{1,2})\b|` +
		`(?:\b(?:is|be|so|[iI]t's|think|leaves|leaving)|[:,]) ([A-Z]|\d{1,2})(?:[.!]?$|, (?:because|since|not)\b)|` +
		`\(([a-z])\)\.?$|^([B-H]) \pL`)
)

func (r optionReader) read(text string) string {
	text = strings.TrimSpace(text)
	if option := optionOf(text); r.fits(option) {
		return option
	}
	if option, found := r.stated(text, finalLeadIn); found {
		return option
	}
	if option, found := r.stated(text, choiceLeadIn); found {
		return option
	}
	if option := optionOf(lastLine(text)); r.fits(option) {
		if before := strings.Fields(text); optionOf(before[max(len(before)-2, 0)]) == "" {
			return option
		}
	}
	for _, pattern := range []*regexp.Regexp{declared, lineOption, boldOption, namedOption} {
		if options := r.all(pattern, text); len(options) == 1 {
			return options[0]
		}
	}
	return ""
}

func (r optionReader) fits(option string) bool {
	return option != "" && isDigit(firstRune(option)) == r.numbered
}

// stated reads what follows the last lead-in that an option follows, unless that is taken back.
func (r optionReader) stated(text string, leadIn *regexp.Regexp) (option string, found bool) {
	for _, lead := range slices.Backward(leadIn.FindAllStringIndex(text, -1)) {
		rest := text[lead[1]:]
		option, found := r.leading(rest[:min(len(rest), 8*nearby)], false)
		if !found || r.opensList(rest) || rejects.MatchString(text[max(lead[0]-nearby, 0):lead[0]]) {
			continue
		}
		if doubt, ok := lastMatch(secondThoughts, rest, span{0, len(rest)}); ok {
			if later := r.read(rest[doubt.end:]); later != "" {
				return later, true
			}
		}
		return option, true
	}
	return "", false
}

// opensList reports whether a text goes through the options, one to a line.
func (r optionReader) opensList(text string) bool {
	line, rest, _ := strings.Cut(text, "\n")
	next, _, _ := strings.Cut(strings.TrimSpace(rest), "\n\n")
	return strings.Trim(line, " *:\r") == "" && len(r.all(lineOption, next)) > 1
}

const optionMarks = `[\s*_$"':=(\[{#>` + "`" + `-]*`

var (
	leadingOption = regexp.MustCompile(`^` + optionMarks +
		`(?:(?i:option|choice|letter|clearly|probably|definitely|likely|therefore,?|thus)` + optionMarks + `)*` +
		`([A-Za-z]|\d{1,2})\b`)
	anotherOption = regexp.MustCompile(
		`^[*)\]"']*(?:,? (?:or|and) | ?[,/&|] ?)[*(\["']*(?:(?i:option) )?([A-Z]|\d{1,2})` +
			`(?:$|[^\w' ]| +(?:or|and|are)\b)`)
	continuesWord = regexp.MustCompile(`^(?:['.,-]\w| +\pL)`)
	endsOption    = regexp.MustCompile(`^ +(?:because|since|as|is|which|and|or|but|for|with|given)\b`)
	rejects       = regexp.MustCompile(`(?i)(?:\bnot|n't|\bwrong|\bincorrect|\bexcept|\btempting|\brules? out)` +
		`(?: (?:the|be|an?|think the))? ?[*(]*$`)
	isRejected = regexp.MustCompile(`(?i)^[*)\]"']*,? (?:is|would be|seems) (?:not|wrong|incorrect|false)|^\W* isn't`)
)

// leading reads the option that a text starts with. It is found, and empty, if another is offered beside it.
func (r optionReader) leading(text string, boxed bool) (option string, found bool) {
	match := leadingOption.FindStringSubmatch(text)
	if match == nil || !r.fits(match[1]) {
		return "", false
	}
	option = match[1]
	rest := text[len(match[0]):]
	if other := anotherOption.FindStringSubmatch(rest); other != nil && r.fits(other[1]) {
		return "", true
	}
	// "a", "A" and "I" are words too, and any letter may start "e.g." or "T-shirt".
	mayBeWord := unicode.IsLower(firstRune(option)) || option == "A" || option == "I"
	isWord := continuesWord.MatchString(rest) && (rest[0] != ' ' || mayBeWord && !endsOption.MatchString(rest))
	captioned := isWord && boxed && rest[0] == ' ' && unicode.IsUpper(firstRune(rest[1:]))
	if isWord && !captioned || isRejected.MatchString(rest) {
		return "", false
	}
	return strings.ToUpper(option), true
}

// all lists the different options that a pattern finds, but for those that are ruled out. A hedge counts as two.
func (r optionReader) all(pattern *regexp.Regexp, text string) []string {
	var options []string
	add := func(option string) {
		if option = strings.ToUpper(option); r.fits(option) && !slices.Contains(options, option) {
			options = append(options, option)
		}
	}
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		group := 2
		for match[group] < 0 {
			group += 2
		}
		before := text[max(match[0]-nearby, 0):match[0]]
		after := text[match[group+1]:min(match[group+1]+nearby, len(text))]
		if rejects.MatchString(before) || isRejected.MatchString(after) {
			continue
		}
		add(text[match[group]:match[group+1]])
		if other := anotherOption.FindStringSubmatch(after); other != nil {
			add(other[1])
		}
		if other := earlierOption.FindStringSubmatch(text[max(match[group]-nearby, 0):match[group]]); other != nil {
			add(other[1])
		}
	}
	return options
}

var earlierOption = regexp.MustCompile(`\b([A-Z]|\d{1,2})[*)]*(?:,? (?:n?or|and) |, ?|/)[*(]*$`)
