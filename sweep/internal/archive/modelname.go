package archive

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A modelName is a model's id without the ways in which hosts spell it.
type modelName struct {
	words   string // sorted, since claude-4.5-sonnet is claude-sonnet-4-5
	numbers string
	date    string // the digits of a snapshot's date or serial number
	latest  bool   // it stands for whichever version is newest
}

var (
	hostMarks = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^.*/|^([a-z]+\.)+|^(openai|anthropic|google|meta|databricks)-|` +
			`\.gguf$|-v\d+:\d+$|-v1$|-1:0$|:(free|nitro|floor|online|exacto|fastest|cheapest|cloud)$`)
	})
	snapshotMark = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[-@](20\d\d-?\d\d-?\d\d|\d\d-20\d\d|[01]\d-[0-3]\d|\d{6}|\d{4}|0\d\d)\b`)
	})
	nameParts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\pL+|\d+`) })
)

// aliases are ids that a vendor answers under a longer name.
var aliases = map[string]string{"gpt-5.6": "gpt-5.6-sol"}

func parseModelName(id string) modelName {
	id = strings.ToLower(id)
	id = hostMarks().ReplaceAllString(hostMarks().ReplaceAllString(id, ""), "") // a path may hide a prefix
	var name modelName
	name.date = strings.NewReplacer("-", "", "@", "").Replace(snapshotMark().FindString(id))
	id = snapshotMark().ReplaceAllString(id, "")
	var words, numbers []string
	for _, part := range nameParts().FindAllString(cmp.Or(aliases[id], id), -1) {
		switch {
		case part == "latest":
			name.latest = true
		case part == "0": // claude-sonnet-4-0 is claude-sonnet-4
		case part[0] <= '9':
			numbers = append(numbers, part)
		default:
			words = append(words, part)
		}
	}
	slices.Sort(words)
	name.words = strings.Join(words, " ")
	name.numbers = strings.Join(numbers, " ")
	return name
}

func (n modelName) agreesWith(other modelName) bool {
	sameDate := n.date == other.date || n.date == "" || other.date == ""
	return n.words == other.words && n.numbers == other.numbers && sameDate
}

// answersFor reports whether a reply's name is that of the model that was asked for, or of a snapshot of it.
func answersFor(id, name string) bool {
	if id == "" {
		return true
	}
	asked := parseModelName(id)
	answered := parseModelName(name)
	if asked.latest && asked.numbers == "" {
		answered.numbers = ""
		answered.words = strings.TrimSpace(strings.Replace(answered.words+" ", "preview ", "", 1))
	}
	return asked.agreesWith(answered)
}

// oneSnapshot reports whether names could all be those of one version of one model.
func oneSnapshot(names []string) bool {
	var known modelName
	for i, text := range names {
		name := parseModelName(text)
		if i > 0 && !name.agreesWith(known) {
			return false
		}
		if i == 0 || name.date != "" {
			known = name
		}
	}
	return true
}
