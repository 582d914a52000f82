package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sweep/sweep/loop"
)

// maxNamed is the most names that a sentence spells out.
const maxNamed = 5

// Plural writes a number with its noun: "1 error" or "1,200 errors".
func Plural(n int, noun string) string { return Counted(n, noun, noun+"s") }

// Counted is [Plural] for words that do not simply take an s.
func Counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Count(n) + " " + many
}

// List joins the first few of total names with commas and a conjunction: "a, b and 7 more".
func List(names []string, total int, conjunction string) string {
	names = slices.Clone(names[:min(len(names), maxNamed)])
	if more := total - len(names); more > 0 {
		names = append(names, Count(more)+" more")
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " " + conjunction + " " + names[len(names)-1]
}

// QuotedList is [List] with each name in quotes.
func QuotedList(names []string, total int, conjunction string) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxNamed)] {
		quoted = append(quoted, strconv.Quote(Clip(name, 200)))
	}
	return List(quoted, total, conjunction)
}

// Clip cuts text to so many characters, and marks the cut.
func Clip(text string, most int) string {
	kept := 0
	for at := range text {
		if kept >= most {
			return text[:at] + "…"
		}
		kept++
	}
	return text
}

// OneLine makes one space of each run of white space, and drops that at the ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// RuneStart is the offset at which the character that holds a text's byte i starts.
func RuneStart(text string, i int) int {
	for i > 0 && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// NoSuch is the error for a name that is not among those known. It offers one that is
// spelled much like it, or else those that contain it, or else the first few.
func NoSuch(kind, name string, known []string) error {
	const listed = 12
	if near := loop.Nearest(name, known); near != "" {
		return fmt.Errorf("there is no %s %q: did you mean %q?", kind, name, near)
	}
	choices := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !strings.Contains(other, name) })
	if len(choices) == 0 {
		choices = known
	}
	list := strings.Join(choices[:min(len(choices), listed)], "\n  ")
	if len(choices) > listed {
		list += "\n  and " + Count(len(choices)-listed) + " more"
	}
	return fmt.Errorf("there is no %s %q. Choose one of:\n  %s", kind, name, list)
}

// ShellWord quotes a text, if it needs that, to be one argument of a command that people will paste.
func ShellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=,.:/@%", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ShellWords joins the words of a command, each as [ShellWord] writes it.
func ShellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellWord(word)
	}
	return strings.Join(quoted, " ")
}
