package plots

import (
	"slices"
	"sort"
	"strconv"
	"strings"
)

// longestLine is more characters than any line has room for.
const longestLine = 400

// shorten cuts the middle out of a text that is wider than room.
func (t *typesetter) shorten(value string, style textStyle, room float64) string {
	runes := []rune(value)
	if len(runes) <= longestLine && t.width(value, style) <= room {
		return value
	}
	keeping := func(n int) string { return string(runes[:(n+1)/2]) + "…" + string(runes[len(runes)-n/2:]) }
	tooMany := sort.Search(min(len(runes), longestLine), func(n int) bool { return t.width(keeping(n), style) > room })
	return keeping(max(tooMany-1, 0))
}

// shortenAll shortens names so that those that differ still do.
func (t *typesetter) shortenAll(names []string, style textStyle, room float64) []string {
	short := make([]string, len(names))
	for i, name := range names {
		short[i] = t.shorten(name, style, room)
	}
	for _, group := range lookalikes(names, short) {
		shared := []rune(names[group[0]])
		for _, i := range group {
			shared = shared[:commonPrefix(shared, []rune(names[i]))]
		}
		const context = 6
		if skip := len(shared) - context; skip > 0 {
			for _, i := range group {
				short[i] = t.shorten("…"+string([]rune(names[i])[skip:]), style, room)
			}
		}
	}
	for _, group := range lookalikes(names, short) {
		for _, i := range group {
			number := " #" + strconv.Itoa(i+1)
			short[i] = t.shorten(names[i], style, room-t.width(number, style)) + number
		}
	}
	return short
}

// lookalikes groups the indexes of names that differ but were shortened alike.
func lookalikes(names, short []string) [][]int {
	byText := map[string][]int{}
	for i, s := range short {
		byText[s] = append(byText[s], i)
	}
	var groups [][]int
	for _, group := range byText {
		if slices.ContainsFunc(group, func(i int) bool { return names[i] != names[group[0]] }) {
			groups = append(groups, group)
		}
	}
	return groups
}

func commonPrefix(a, b []rune) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// wrap breaks a text between words into no more than most lines.
func (t *typesetter) wrap(value string, style textStyle, room float64, most int) []string {
	var lines []string
	for words := strings.Fields(value); len(words) > 0; {
		n := len(words)
		if len(lines) < most-1 {
			for n = 1; n < len(words) && t.width(strings.Join(words[:n+1], " "), style) <= room; {
				n++
			}
		}
		lines = append(lines, t.shorten(strings.Join(words[:n], " "), style, room))
		words = words[n:]
	}
	return lines
}

func (t *typesetter) widest(values []string, style textStyle) float64 {
	widest := 0.0
	for _, value := range values {
		widest = max(widest, t.width(value, style))
	}
	return widest
}
