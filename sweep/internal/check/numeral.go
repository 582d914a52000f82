package check

import (
	"math/big"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// plainNumbers rewrites a text so that its numbers have one spelling.
func plainNumbers(text string) string {
	if strings.Contains(text, "−") {
		text = spacedSign.ReplaceAllString(text, "$1−")
	}
	text = asides.ReplaceAllString(asciiDigits(plainMarks(text)), "$1")
	if strings.ContainsAny(text, "^_") {
		text = letterIndex.ReplaceAllString(text, "$1")
		text = raisedUnit.ReplaceAllString(text, "$1")
	}
	text = areaUnit.ReplaceAllString(text, "$1")
	return spacedDigits.ReplaceAllStringFunc(text, func(digits string) string {
		if !spacedGroups.MatchString(digits) {
			return digits
		}
		return strings.NewReplacer(" ", "", "~", "").Replace(digits)
	})
}

var (
	spacedSign = regexp.MustCompile(`(?m)(^|[^\d\pZ)]\pZ+)−\pZ+`)
	// asides are footnotes, and the precision of a result.
	asides       = regexp.MustCompile(`([\pL.])\[\d+\]|【[^】]*】|\bto \d+ (?:decimal|significant|d\.?p\b|s\.?f\b)`)
	letterIndex  = regexp.MustCompile(`([a-zA-Z]\}?)[\^_](?:\{[^{}]*\}|-?\d+)`) // cm^2, x_1
	raisedUnit   = regexp.MustCompile(`\^\{?(°|st|nd|rd|th)\}?`)
	areaUnit     = regexp.MustCompile(`(\d ?(?:[ckm]?m|ft))[23]\b`)
	spacedDigits = regexp.MustCompile(`\d[\d.,/]*(?:[ ~]+\d+)+/?`)
	spacedGroups = regexp.MustCompile(`^\d{1,3}(?:[ ~]+\d{3})+$|^\d+\.\d{3}(?: \d{3})*(?: \d{1,3})$`)
)

// asciiDigits rewrites the digits of other scripts, raised ones and fractions such as ½.
func asciiDigits(text string) string {
	if isASCII(text) {
		return text
	}
	const raised = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
	var plain strings.Builder
	var previous rune
	for _, r := range text {
		switch {
		case unicode.IsDigit(r):
			plain.WriteRune('0' + digitValue(r))
		case r == '٫':
			plain.WriteByte('.')
		case r == '٬':
			plain.WriteByte(',')
		case strings.ContainsRune(raised, r):
			if !strings.ContainsRune(raised, previous) {
				plain.WriteByte('^')
			}
			plain.WriteString(plainCharacters(norm.NFKC.String(string(r))))
		case r >= '¼' && r <= '¾' || r >= '⅐' && r <= '⅞':
			if unicode.IsDigit(previous) {
				plain.WriteByte(' ')
			}
			plain.WriteString(plainCharacters(norm.NFKC.String(string(r))))
		default:
			plain.WriteRune(r)
		}
		previous = r
	}
	return plain.String()
}

// digitValue rests on Unicode's keeping each script's digits together, from 0 to 9.
func digitValue(digit rune) rune {
	zero := digit
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return (digit - zero) % 10
}

// A numeral is the place of a number in a text, or of a larger form such as 10^8, 3:45 or 2 + 2.
type numeral struct{ start, end int }

const (
	operand  = `(?:(?:\d+ \d+/\d+|\d+(?:[.,:'_]\d+)*|\.\d+)(?:[eE][-+]?\d+)?|` + largerForm + `)`
	operator = `[)}]*(?: ?[+*×·/÷^±x] ?|\*\*)[({]*[-+$]?`
)

var numeralPattern = regexp.MustCompile(operand + `(?:` + operator + operand + `)*`)

func findNumerals(text string) []numeral {
	var numerals []numeral
	for _, match := range numeralPattern.FindAllStringIndex(text, -1) {
		start := match[0]
		// In "see no.5" and "so...5" the dot is punctuation.
		if previous := lastRune(text[:start]); text[start] == '.' && (inWord(previous) || previous == '.') {
			start++
		}
		numerals = append(numerals, numeral{start, match[1]})
	}
	return numerals
}

// nearby is how many bytes on either side of a numeral can bear on it.
const nearby = 32

var (
	// What makes a numeral a piece of something larger.
	pieceAfter  = regexp.MustCompile(`(?:[√∛^/万亿億]|\b(?:sqrt|log|ln|sin|cos|tan) ?|\d[xy] ?[-+] ?)[({]*-?$`)
	pieceBefore = regexp.MustCompile(`^(?:\}?[xyi](?:$|[^\w ]| [^\pL])|` +
		`[)}]? ?[×*]? ?(?:[π√∛^` + largerForm + `]|pi\b|sqrt\b))`)

	magnitude = regexp.MustCompile(`(?i)^[*$]* ?((?:thousand|million|billion|trillion)\b|[万亿億])`)
	exponents = map[string]string{
		"thousand": "1e3", "million": "1e6", "billion": "1e9", "trillion": "1e12", "万": "1e4", "亿": "1e8", "億": "1e8",
	}
)

// value is what a numeral in a text comes to, with its sign and magnitude, or nil if it is not a plain number.
func (n numeral) value(text string) *big.Rat {
	before := text[max(n.start-nearby, 0):n.start]
	after := text[n.end:min(n.end+nearby, len(text))]
	if n.end-n.start > maxDigits || pieceAfter.MatchString(before) || pieceBefore.MatchString(after) {
		return nil
	}
	value := parseNumeral(text[n.start:n.end])
	if value == nil {
		return nil
	}
	if word := magnitude.FindStringSubmatch(after); word != nil {
		value.Mul(value, parseDecimal(exponents[strings.ToLower(word[1])]))
	}
	if isNegated(before) {
		value.Neg(value)
	}
	return value
}

var (
	// Thousands may be grouped as in India. The exponent is bounded because numbers are compared exactly.
	decimalPattern = regexp.MustCompile(
		`^(?:(?:\d{1,3}(?:[,'_]\d{3})+|\d{1,2}(?:,\d\d)+,\d{3}|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?$`)
	scientificPattern = regexp.MustCompile(`^([\d.]+) ?[×·*x] ?10\^[({]?([-+]?\d+)$`)
	fractionPattern   = regexp.MustCompile(`^(?:(\d+) )?([\d,.]+)/(-?)([\d,.]+)$`)
	listPattern       = regexp.MustCompile(`^(?:\d{1,2},){2,}(\d{1,2})$`)
	groupMarks        = strings.NewReplacer(",", "", "'", "", "_", "")
)

func parseDecimal(text string) *big.Rat {
	if len(text) > maxDigits || !decimalPattern.MatchString(text) {
		return nil
	}
	value, _ := new(big.Rat).SetString(groupMarks.Replace(text))
	return value
}

func parseNumeral(text string) *big.Rat {
	if value := parseDecimal(text); value != nil {
		return value
	}
	if parts := scientificPattern.FindStringSubmatch(text); parts != nil {
		return parseDecimal(parts[1] + "e" + parts[2])
	}
	if parts := listPattern.FindStringSubmatch(text); parts != nil {
		return parseDecimal(parts[1])
	}
	parts := fractionPattern.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	value := parseDecimal(parts[2])
	divisor := parseDecimal(parts[4])
	if value == nil || divisor == nil || divisor.Sign() == 0 {
		return nil
	}
	value.Quo(value, divisor)
	if parts[3] != "" {
		value.Neg(value)
	}
	if whole := parseDecimal(parts[1]); whole != nil {
		value.Add(value, whole)
	}
	return value
}

const currency = `(?:(?:[A-Z]{1,2})?\p{Sc}|USD|EUR|GBP|CHF|INR|JPY|CAD|AUD|Rs\.?)`

var (
	minusSign = regexp.MustCompile(`-(?:[*` + boxOpen + `]|` + currency + ` ?)*$`)
	// Apart from its number, a hyphen is a sign only where it cannot be a bullet, a dash or a subtraction.
	spacedMinus = regexp.MustCompile(`(?:[=≈:($` + boxOpen + `]|\bis|####)[ *]*- +(?:` + currency + ` ?)?$`)
	minusWord   = regexp.MustCompile(`(?i)(?:\bnegative|(?:^|\bis|[=:` + boxOpen + `])[ *]*minus) [*\p{Sc}]*$`)
)

// isNegated reports whether a text ends in a minus sign, as opposed to the hyphen of "3-5" or "A-17".
func isNegated(before string) bool {
	if sign := minusSign.FindStringIndex(before); sign != nil {
		previous := lastRune(before[:sign[0]])
		return !inWord(previous) && previous != '-' && previous != '%' || unicode.Is(unicode.Hangul, previous)
	}
	return spacedMinus.MatchString(before) || minusWord.MatchString(before)
}
