package trialfile

import (
	"encoding/json"
	"slices"
	"strings"
)

const (
	tagsColumn    = "tags"
	tagSeparators = ",;|"
)

// tagsCell spells one plain tag as itself, and anything else as a JSON list.
func tagsCell(tags []string) string {
	switch {
	case len(tags) == 0:
		return ""
	case len(tags) == 1 && slices.Equal(parseTags(tags[0]), tags):
		return tags[0]
	}
	list, _ := json.Marshal(tags) // strings always encode
	return string(list)
}

// parseTags reads a JSON list, or tags with commas, semicolons or bars between.
func parseTags(cell string) []string {
	var tags []string
	if json.Unmarshal([]byte(cell), &tags) != nil {
		tags = strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(tagSeparators, r) })
	}
	for i := range tags {
		tags[i] = strings.Clone(strings.TrimSpace(tags[i]))
	}
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == "" })
}

// readTags takes a question's tags from the first of its rows that has any.
func (t *table) readTags(question string, cells []string) {
	cell := t.text(t.tags, cells)
	if cell == "" || t.tagsOf[question] != nil {
		return
	}
	if t.tagsOf == nil {
		t.tagsOf = map[string][]string{}
	}
	t.tagsOf[question] = parseTags(cell)
}

func (t *table) restoreTags() {
	if t.tagsOf == nil {
		return
	}
	for _, question := range t.questions.list {
		t.draft.Tags = append(t.draft.Tags, t.tagsOf[question])
	}
}

func (f csvFormat) tags(buf []byte, tags []string) []byte { return f.text(buf, tagsCell(tags)) }

func (*jsonlFormat) tags(buf []byte, tags []string) []byte {
	list, _ := json.Marshal(append([]string{}, tags...)) // strings always encode
	return append(buf, list...)
}
