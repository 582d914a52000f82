package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
)

// A Variable is a secret that the converted settings refer to.
type Variable struct {
	Name  string
	Place string // where it stood
	// Value is what the file spelled out, if it did. It must never be written.
	Value string
	// Doubtful is set if only the value's shape made it a secret, so it may be a setting.
	Doubtful bool
}

var (
	nameWords   = patterns.Lazy(`[A-Z]+[a-z]*|[a-z]+`)
	authScheme  = patterns.Lazy(`^(?i:bearer|basic|token) +`)
	placeholder = patterns.Lazy(
		`(?i)^(<.*>|\[.*\]|\{\{.*\}\}|(\w+[-_])?your[-_ ].*|.*[-_ ]here|x{4,}|\.\.\.|change[-_]?me|replace[-_]?me)$`)
	reference  = patterns.Lazy(`\$\{secret:([^}]*)\}`)
	userInfo   = patterns.Lazy(`://(?:[^/:@\s]*:)?([^/\s]+)@`)
	assignment = patterns.Lazy(`(?:^|[?&;#,\s])([\w.-]+)=("[^"]*"|'[^']*'|[^&;\s]+)`)
	flagInLine = patterns.Lazy(`\s(--[\w-]+) +("[^"]*"|'[^']*'|[^\s]+)`)
	jsonMember = patterns.Lazy(`"([\w-]+)"\s*:\s*"((?:[^"\\]|\\.)+)"`)
	headerLine = patterns.Lazy(`^([\w-]+): *([^/\\].*)$`)
	knownToken = patterns.Lazy(`\bBearer +([\w.~+/=-]{8,})|` +
		`\b((?:sk[-_]|rk_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hf_|ntn_|eyJ)[\w.-]{16,})`)
	longWord = patterns.Lazy(`[\w+=-]{20,}`)
	bareWord = patterns.Lazy(`^[\w+=!#%^&*~-]{8,}$`)
)

var settingWords = strings.Fields(`file path dir directory folder url uri endpoint host port type mode method name user
	username region model version level limit timeout encoding timezone tz format accept agent language lang locale
	enabled scope scopes header`)

func namesSetting(name string) bool {
	words := nameWords().FindAllString(name, -1)
	return len(words) > 0 && slices.Contains(settingWords, strings.ToLower(words[len(words)-1]))
}

func namesCredential(name string) bool { return loop.HasCredentialWord(name) && !namesSetting(name) }

// isPlain recognises what no credential is: a switch, a small number, a file or a flag.
func isPlain(text string) bool {
	switches := strings.Fields("true false none null auto basic bearer oauth enabled disabled required optional")
	return len(text) < 4 || len(text) < 6 && strings.Trim(text, "0123456789.") == "" ||
		slices.Contains(switches, strings.ToLower(text)) ||
		strings.HasPrefix(text, "./") || strings.HasPrefix(text, "--") || strings.HasSuffix(text, ".json") ||
		strings.HasSuffix(text, ".pem")
}

func mixesLettersAndDigits(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsFunc(text, unicode.IsDigit)
}

// looksRandom tells a key from a long name by how often letters and digits take turns.
func looksRandom(word string) bool {
	turns := 0
	for i := 1; i < len(word); i++ {
		if mixesLettersAndDigits(word[i-1 : i+1]) {
			turns++
		}
	}
	return turns >= 5
}

// WithoutKeys blanks what has the shape of a provider's key.
func WithoutKeys(text string) string {
	return knownToken().ReplaceAllStringFunc(text, func(token string) string {
		if len(token) < 24 || !mixesLettersAndDigits(token) {
			return token
		}
		return "[redacted]"
	})
}

// A secretExtractor takes the secrets out of settings.
type secretExtractor struct {
	variables []Variable
	byName    map[string]int
}

func (v *secretExtractor) add(variable Variable) string {
	if v.byName == nil {
		v.byName = map[string]int{}
	}
	for base, n := variable.Name, 2; ; n++ {
		at, taken := v.byName[variable.Name]
		if !taken {
			v.byName[variable.Name] = len(v.variables)
			v.variables = append(v.variables, variable)
		}
		if !taken || v.variables[at].Value == variable.Value {
			return loop.Secret(variable.Name)
		}
		variable.Name = fmt.Sprintf("%s_%d", base, n)
	}
}

// variableName makes a name fit for the environment.
func variableName(text string) string {
	separates := func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	name := strings.Join(strings.FieldsFunc(strings.ToUpper(text), separates), "_")
	if name == "" || name[0] <= '9' {
		return "SECRET_" + name
	}
	return name
}

// A field is one text of a server's or a model's settings.
type field struct {
	*secretExtractor
	owner string // the server or model
	place string
	// named is set for variables and headers, where a lone word of letters and digits is likely a secret.
	named bool
}

func (f field) keep(key, value string, doubtful bool) string {
	name := variableName(key)
	if key != name { // only a variable's own name is likely to be the one that users export
		name = variableName(f.owner + " " + cmp.Or(key, "secret"))
	}
	if placeholder().MatchString(value) {
		value = ""
	}
	return f.add(Variable{Name: name, Place: f.place, Value: value, Doubtful: doubtful})
}

// hide replaces each secret that a text spells out with a reference. key names what the text is the value of.
func (f field) hide(key, text string) string {
	scheme := authScheme().FindString(text)
	if value := text[len(scheme):]; !reference().MatchString(value) {
		switch {
		case namesCredential(key) && !isPlain(value), scheme != "" && !isPlain(value) && !strings.Contains(value, " "):
			return scheme + f.keep(key, value, false)
		case f.named && !namesSetting(key) && bareWord().MatchString(value) && mixesLettersAndDigits(value):
			return scheme + f.keep(key, value, true)
		}
	}
	return f.hideWithin(text)
}

func (f field) hideWithin(text string) string {
	text = patterns.ReplaceLastGroup(userInfo(), text, func(groups []string) string {
		// a reference, or a user alone
		if strings.ContainsAny(groups[1], "{}") ||
			len(groups[1]) < 8 && !strings.Contains(groups[0][len("://"):], ":") {
			return groups[1]
		}
		return f.keep("password", groups[1], false)
	})
	for _, pattern := range []*regexp.Regexp{headerLine(), jsonMember(), assignment(), flagInLine()} {
		text = patterns.ReplaceLastGroup(pattern, text, func(groups []string) string {
			value := strings.Trim(groups[2], `"'`)
			if !namesCredential(groups[1]) || reference().MatchString(value) {
				return groups[2]
			}
			return strings.Replace(groups[2], value, f.hide(groups[1], value), 1)
		})
	}
	text = outsideReferences(text, func(part string) string {
		return patterns.ReplaceLastGroup(knownToken(), part, func(groups []string) string {
			return f.keep("token", groups[1]+groups[2], false)
		})
	})
	if isPath(text) {
		return text
	}
	return outsideReferences(text, func(part string) string {
		return longWord().ReplaceAllStringFunc(part, func(word string) string {
			at := strings.LastIndex(strings.TrimRight(word, "="), "=") + 1
			if len(word[at:]) < 20 || !looksRandom(word[at:]) {
				return word
			}
			return word[:at] + f.keep("", word[at:], true)
		})
	})
}

func isPath(text string) bool {
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, ".") || strings.HasPrefix(text, "~") ||
		strings.Index(text, `:\`) == 1
}

func outsideReferences(text string, rewrite func(string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range reference().FindAllStringIndex(text, -1) {
		out.WriteString(rewrite(text[done:at[0]]) + text[at[0]:at[1]])
		done = at[1]
	}
	return out.String() + rewrite(text[done:])
}

// SecretNames lists the secrets that some texts refer to.
func SecretNames(texts ...string) []string {
	var names []string
	for _, text := range texts {
		for _, match := range reference().FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
