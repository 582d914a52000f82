// Package credential tells from the name of a variable, header or setting whether its value is a credential.
// There is one list of words. The functions differ in how much doubt they accept.
package credential

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Only add to this list with certain unset: see [Certain].
var words = []word{
	{text: "key", certain: true, stem: true},
	{text: "token", certain: true, stem: true},
	{text: "secret", certain: true, stem: true},
	{text: "password", certain: true, stem: true},
	{text: "passwd", certain: true, stem: true},
	{text: "passphrase", certain: true, stem: true},
	{text: "auth", certain: true, stem: true},
	{text: "cookie", certain: true, stem: true},
	{text: "credential", certain: true, stem: true},
	{text: "credentials", certain: true},
	{text: "apikey", certain: true},
	{text: "authorization", certain: true},
	{text: "pgpassword", certain: true},
	{text: "pass", certain: true, stem: true, ordinary: true},
	{text: "pat", certain: true, ordinary: true},
	{text: "otp", stem: true, ordinary: true},
	{text: "keys"},
	{text: "secrets"},
	{text: "apitoken"},
	{text: "accesstoken"},
	{text: "authtoken"},
	{text: "authentication"},
	{text: "bearer"},
	{text: "jwt"},
	{text: "pwd"},
	{text: "session", ordinary: true},
	{text: "sig", ordinary: true},
	{text: "signature", ordinary: true},
}

type word struct {
	text     string
	certain  bool // a name that ends in it is a credential's
	stem     bool // it also counts inside a longer word
	ordinary bool // settings use it too, as in PASS_THRESHOLD
}

// plainKeys are the kinds of key that open nothing.
var plainKeys = strings.Fields("sort partition primary foreign cache public project index id group")

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`) })

func split(name string) []string {
	parts := wordPattern().FindAllString(name, -1)
	for i, part := range parts {
		parts[i] = strings.ToLower(part)
	}
	return parts
}

// Certain goes by a name's last word: GITHUB_TOKEN is a credential, MAX_TOKENS and TOKEN_FILE are not.
// Such values are left out of identities, so a change to any answer would make stored trials run again.
func Certain(name string) bool {
	parts := split(name)
	if len(parts) == 0 {
		return false
	}
	last := parts[len(parts)-1]
	if last == "key" && len(parts) > 1 {
		return !slices.Contains(plainKeys, parts[len(parts)-2])
	}
	return slices.ContainsFunc(words, func(w word) bool { return w.certain && w.text == last })
}

// HasWord reports whether any whole word of a name is one for a credential.
func HasWord(name string) bool {
	parts := split(name)
	return slices.ContainsFunc(words, func(w word) bool { return slices.Contains(parts, w.text) })
}

// Possible is for hiding a value from people, where a mistake costs nothing.
func Possible(name string) bool {
	return matches(name, func(word) bool { return true })
}

// Likely is for keeping a variable from a program, which may need its settings.
func Likely(name string) bool {
	return Certain(name) || matches(name, func(w word) bool { return !w.ordinary })
}

func matches(name string, counts func(word) bool) bool {
	parts := split(name)
	lower := strings.ToLower(name)
	return slices.ContainsFunc(words, func(w word) bool {
		return counts(w) && (slices.Contains(parts, w.text) || w.stem && strings.Contains(lower, w.text))
	})
}
