// Package patterns adds to regexp.
package patterns

import (
	"regexp"
	"strings"
	"sync"
)

// Lazy compiles a pattern at its first use, which keeps it out of every command's start-up.
func Lazy(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// ReplaceLastGroup rewrites, in each match, the last group that took part.
func ReplaceLastGroup(pattern *regexp.Regexp, text string, replace func(groups []string) string) string {
	var out strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		groups := make([]string, len(match)/2)
		last := 0
		for i := range groups {
			if match[2*i] >= 0 {
				groups[i] = text[match[2*i]:match[2*i+1]]
				last = i
			}
		}
		out.WriteString(text[done:match[2*last]])
		out.WriteString(replace(groups))
		done = match[2*last+1]
	}
	return out.String() + text[done:]
}
