package check

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// What LaTeX says beyond plain text is written with these.
const (
	boxOpen  = "⟦"
	boxClose = "⟧"
	// largerForm stands for a root, a fraction of expressions or the like.
	largerForm = "⁇"
)

var (
	latexComma    = regexp.MustCompile(` *\{ *, *\} *|,\\[,!] *`)
	latexSigns    = strings.NewReplacer("{.}", ".", "{-}", "-", `-\,`, "-", `-\;`, "-")
	latexCommand  = regexp.MustCompile(`^\\\\?([a-zA-Z]+|[^a-zA-Z\\])`)
	fractionPart  = regexp.MustCompile(`^-?\d[\d,.]*$`)
	latexWrappers = []string{
		"text", "textrm", "textit", "textnormal", "texttt", "textsf", "mathrm", "mathit", "mathsf", "mbox", "emph",
		"underline", "operatorname", "num", "SI", "qty",
	}
	latexSymbols = map[string]string{
		",": " ", ";": " ", ":": " ", " ": " ", "quad": " ", "qquad": " ", "thinspace": " ",
		"(": "$", ")": "$", "[": "$", "]": "$", "{": "(", "}": ")",
		"!": "", "left": "", "right": "", "displaystyle": "", "Large": "", "large": "", "bf": "", "rm": "",
		"$": "$", "textdollar": "$", "pounds": "£", "euro": "€", "%": "%", "#": "#", "circ": "°",
		"times": "×", "cdot": "×", "div": "÷", "pm": "±", "approx": "≈", "sim": "≈", "pi": "π",
	}
)

// maxLaTeXDepth bounds the work on braces that are nested without end.
const maxLaTeXDepth = 20

// plainLaTeX writes LaTeX as it would be typed without it.
func plainLaTeX(text string) string {
	if !strings.ContainsAny(text, `\{`) {
		return text
	}
	return rewriteLaTeX(latexSigns.Replace(latexComma.ReplaceAllString(text, ",")), 0)
}

func rewriteLaTeX(text string, depth int) string {
	if depth > maxLaTeXDepth {
		return largerForm
	}
	var plain strings.Builder
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 {
			return plain.String() + text
		}
		plain.WriteString(text[:at])
		command := latexCommand.FindStringSubmatch(text[at:])
		if command == nil {
			text = text[at+1:]
			continue
		}
		text = text[at+len(command[0]):]
		argument := func() string {
			var inner string
			inner, text = cutArgument(text)
			return rewriteLaTeX(inner, depth+1)
		}
		switch name := command[1]; {
		case name == "boxed" && !strings.HasPrefix(strings.TrimLeft(text, " "), "{"):
			plain.WriteString(" answer: ")
		case name == "boxed" || name == "fbox" || name == "framebox":
			plain.WriteString(boxOpen + argument() + boxClose)
		case name == "textbf" || name == "mathbf" || name == "boldsymbol" || name == "bm":
			plain.WriteString("**" + argument() + "**")
		case slices.Contains(latexWrappers, name):
			plain.WriteString(argument())
		case strings.HasSuffix(name, "frac"):
			if isDigit(lastRune(plain.String())) {
				plain.WriteByte(' ')
			}
			plain.WriteString(plainFraction(argument(), argument()))
		case name == "sqrt" || name == "overline" || name == "bar" || name == "dot" || strings.HasSuffix(name, "binom"):
			if strings.HasPrefix(text, "[") {
				_, text, _ = strings.Cut(text, "]")
			}
			argument()
			if strings.HasSuffix(name, "binom") {
				argument()
			}
			plain.WriteString(largerForm)
		default:
			symbol, known := latexSymbols[name]
			if !known {
				symbol = " " + name
			}
			plain.WriteString(symbol)
		}
	}
}

// cutArgument cuts a group in braces, which may be left open, or else one character.
func cutArgument(text string) (argument, rest string) {
	text = strings.TrimLeft(text, " ")
	if !strings.HasPrefix(text, "{") {
		_, size := utf8.DecodeRuneInString(text)
		return text[:size], text[size:]
	}
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			open--
			if open == 0 {
				return text[1:i], text[i+1:]
			}
		}
	}
	return text[1:], ""
}

func plainFraction(above, below string) string {
	above = strings.TrimSpace(above)
	below = strings.TrimSpace(below)
	switch {
	case fractionPart.MatchString(above) && fractionPart.MatchString(below):
		return above + "/" + below
	case strings.ContainsFunc(above+below, isDigit) || strings.Contains(above+below, largerForm):
		return largerForm
	}
	return above + "/" + below // a unit, such as km/h
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }
