package check

import (
	"math/big"
	"regexp"
	"sort"
	"strings"
)

// finalNumber returns the number that an answer gives: the one that it marks, or else its last.
// It is nil if there is none, or only a larger form.
func finalNumber(answer string) *big.Rat {
	if value := parseDecimal(answer); value != nil {
		return value
	}
	text := plainNumbers(answer)
	r := numberReader{text: text, numerals: findNumerals(text)}
	if box, ok := lastBox(text); ok {
		if stated, ok := r.stated(span{box.end, len(text)}, finalLeadIn); ok {
			return r.leading(stated)
		}
		return r.enclosed(box)
	}
	return r.read(span{0, len(text)})
}

// A numberReader reads parts of one text, which plainNumbers has rewritten.
type numberReader struct {
	text     string
	numerals []numeral
}

func (r numberReader) within(s span) []numeral {
	from := sort.Search(len(r.numerals), func(i int) bool { return r.numerals[i].start >= s.start })
	to := sort.Search(len(r.numerals), func(i int) bool { return r.numerals[i].end > s.end })
	return r.numerals[from:max(from, to)]
}

// read finds the number of a part that has no box.
func (r numberReader) read(s span) *big.Rat {
	if len(r.within(s)) == 0 {
		return nil
	}
	if hashed, ok := r.hashed(s); ok {
		return r.leading(hashed)
	}
	for _, leadIn := range []*regexp.Regexp{finalLeadIn, answerLeadIn} {
		if stated, ok := r.stated(s, leadIn); ok {
			return r.leading(stated)
		}
	}
	if bold, ok := r.bold(s); ok {
		return r.enclosed(bold)
	}
	numerals := r.within(s)
	return numerals[len(numerals)-1].value(r.text)
}

// enclosed reads what a box or bold type holds.
func (r numberReader) enclosed(s span) *big.Rat {
	if r.startsWithNumber(s) {
		return r.leading(s)
	}
	label, _, _ := strings.Cut(s.of(r.text), ":")
	if labelled := (span{min(s.start+len(label)+1, s.end), s.end}); r.startsWithNumber(labelled) {
		return r.leading(labelled)
	}
	return r.read(s)
}

var beforeNumber = regexp.MustCompile(`(?i)^(?:[\s*_:=≈~+"'(\[{<>` + "`" + `-]|` + currency + `|\b[a-z] ?=|` +
	`about|approximately|approx\.|roughly|around|exactly|therefore,?|thus|just|simply|equal to|negative|minus)*$`)

func (r numberReader) startsWithNumber(s span) bool {
	numerals := r.within(s)
	return len(numerals) > 0 && beforeNumber.MatchString(r.text[s.start:numerals[0].start])
}

var (
	equals = regexp.MustCompile(`[=≈]`)
	// joined is what stands between two numbers of a range, a list, a sum or a hedge.
	joined = regexp.MustCompile(`(?i)^[ *$%)]*(?:[-+±×/÷.]|,? ?or|to|hours?(?: and)?|feet|ft)?[ *$-]*$`)
	listed = regexp.MustCompile(`(?i)^[ *$]*(?:[,;]|,? ?and)[ *$-]*$`)
	// restated is what stands between two ways to write one amount.
	restated = regexp.MustCompile(`^[ *$%)}]*[=≈]`)
	word     = regexp.MustCompile(`\pL{2}`)
)

// leading reads the number that a part starts with, or the result if it starts with a calculation.
func (r numberReader) leading(s span) *big.Rat {
	numerals := r.within(s)
	value := numerals[0].value(r.text)
	if len(numerals) == 1 {
		return value
	}
	between := r.text[numerals[0].end:numerals[1].start]
	if joined.MatchString(between) || listed.MatchString(between) && !word.MatchString(r.text[numerals[1].end:s.end]) {
		value = nil
	}
	if value != nil && !restated.MatchString(between) {
		return value
	}
	if sign, ok := lastMatch(equals, r.text, s); ok && r.startsWithNumber(span{sign.end, s.end}) {
		if result := r.leading(span{sign.end, s.end}); result != nil {
			return result
		}
	}
	return value
}

var (
	hashes       = regexp.MustCompile(`(?m)####[\s:]*[^\pL\n]*\d.*$`)
	numberedItem = regexp.MustCompile(`^[\s*]*\d+[.):] +\S`)
)

// hashed finds "#### 18", which is also how Markdown starts a heading.
func (r numberReader) hashed(s span) (span, bool) {
	line, ok := lastMatch(hashes, r.text, s)
	line.start += len("####")
	if !ok || !r.startsWithNumber(line) || numberedItem.MatchString(line.of(r.text)) {
		return span{}, false
	}
	return line, !equals.MatchString(r.text[line.end:s.end]) || !word.MatchString(line.of(r.text))
}

var (
	statesAnswer = regexp.MustCompile(`(?i)\bis\b|final`)
	ofOneStep    = regexp.MustCompile(`(?i)\b(?:step|part) \(?\w\b`)
)

// stated finds the sentence that follows the last lead-in, if that is a number and is not taken back.
func (r numberReader) stated(s span, leadIn *regexp.Regexp) (span, bool) {
	lead, ok := lastMatch(leadIn, r.text, s)
	rest := span{lead.end, s.end}
	if !ok || !r.startsWithNumber(rest) {
		return span{}, false
	}
	first := r.within(rest)[0]
	sentence := span{rest.start, sentenceEnd(r.text, span{first.end, s.end})}
	later := span{sentence.end, s.end}
	gap := r.text[lead.start:first.start]
	if strings.Contains(gap, "\n") && numberedItem.MatchString(r.text[first.start:s.end]) {
		return span{}, false
	}
	isPassing := secondThoughts.MatchString(r.text[first.end:s.end]) ||
		ofOneStep.MatchString(lastLine(r.text[max(lead.start-nearby, s.start):lead.start])+gap)
	if isPassing && len(r.within(span{first.end, s.end})) > 0 {
		return span{}, false
	}
	// "Answer:" may only open the working.
	opensWorking := !statesAnswer.MatchString(gap) && len(r.within(later)) > 0 &&
		(len(strings.Fields(r.text[first.end:sentence.end])) > 2 && concludes.MatchString(later.of(r.text)) ||
			equals.MatchString(sentence.of(r.text)))
	return sentence, !opensWorking
}

var (
	boldPattern = regexp.MustCompile(`\*\*[^*\n]+\*\*`)
	heading     = regexp.MustCompile(`(?i)^(?:(?:step|part|case|day|week|option|method) \d|\d+[.)](?: |$))|:$`)
	concludes   = regexp.MustCompile(`(?i)=|\b(?:so|therefore|thus|hence|total|altogether|leaves|leaving|gives)\b`)
	introduces  = regexp.MustCompile(`(?i)(?:^|[=:]|\b(?:is|are|was|be|of))[ $]*$`)
)

// bold finds the last number in bold type, unless the working goes on after it.
func (r numberReader) bold(s span) (span, bool) {
	var found span
	count := 0
	for _, match := range boldPattern.FindAllStringIndex(s.of(r.text), -1) {
		inner := span{s.start + match[0] + 2, s.start + match[1] - 2}
		isHeading := heading.MatchString(inner.of(r.text)) || strings.HasPrefix(r.text[s.start+match[1]:], ":")
		if len(r.within(inner)) > 0 && !isHeading {
			found = inner
			count++
		}
	}
	if count == 0 {
		return span{}, false
	}
	after := span{found.end, s.end}
	if len(r.within(after)) == 0 {
		return found, true
	}
	before := strings.TrimRight(r.text[s.start:found.start], "*")
	end := sentenceEnd(r.text, after)
	isLastInSentence := strings.Trim(r.text[found.end:end], "*$ ") == ""
	switch {
	case secondThoughts.MatchString(after.of(r.text)):
		return span{}, false
	case count == 1 && isLastInSentence && strings.TrimSpace(before) == "":
		return found, true
	case concludes.MatchString(after.of(r.text)):
		return span{}, false
	case count > 1 && !isLastInSentence && strings.Contains(lastLine(before), "**"): // it stresses every figure
		return span{}, false
	}
	isInLastSentence := len(r.within(span{end, s.end})) == 0
	return found, isInLastSentence || isLastInSentence || introduces.MatchString(before)
}
