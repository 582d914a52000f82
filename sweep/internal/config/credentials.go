package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	mask               = "***"
	shortestCredential = 4
)

func lazyPattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	nameWords   = lazyPattern(`[A-Z]+[a-z]*|[a-z]+`)
	urlPassword = lazyPattern(`://[^/:@\s"]*:([^/\s"]+)@`)
	assignment  = lazyPattern(`(?:^|[?&;\s])([\w.-]+)=([^&;\s"]+)`)
	jsonMember  = lazyPattern(`"([\w-]+)"\s*:\s*"(?:(?:Bearer|Basic|Token) )?([^"\\]+)"`)
	authScheme  = lazyPattern(`^(?:(?i:bearer|basic|token) +)?`)
	// Tokens that give themselves away, whatever they are called.
	knownToken = lazyPattern(`(?:\bBearer +([\w.~+/=-]{8,})|\b((?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{16,}))`)
	sourceName = lazyPattern(`[\w-]+`)
	// What follows a name: a value in quotes of any kind, which may never close, or in none.
	sourceValue = lazyPattern(`^"?\s*[=:,]\s*(?:["'\x60“]([^"'\x60”]*)|([\w-]+)\s*(?:$|[,}#]))`)
	secretCall  = lazyPattern(`secret\(\s*"([^"$]*)`)
)

// namesCredential goes by a name's last word: GITHUB_TOKEN does, MAX_TOKENS and TOKEN_FILE do not.
// A setting taken for a credential would be left out of identities, so doubt means no.
func namesCredential(name string) bool {
	words := nameWords().FindAllString(name, -1)
	if len(words) == 0 {
		return false
	}
	last := strings.ToLower(words[len(words)-1])
	if last == "key" && len(words) > 1 {
		return !slices.Contains([]string{"sort", "partition", "primary", "foreign", "cache", "public", "project", "index", "id", "group"},
			strings.ToLower(words[len(words)-2]))
	}
	return slices.Contains([]string{
		"key", "apikey", "token", "secret", "password", "pgpassword", "passwd", "pass", "passphrase", "pat",
		"auth", "authorization", "cookie", "credential", "credentials",
	}, last)
}

// isCredential turns down what is plainly a number, a switch or a path.
func isCredential(text string) bool {
	switches := []string{"true", "false", "none", "null", "auto", "basic", "bearer", "oauth", "enabled", "disabled", "required", "optional"}
	if _, err := strconv.ParseFloat(text, 64); err == nil && (len(text) < 6 || strings.Contains(text, ".")) {
		return false
	}
	return len(text) >= shortestCredential && !holdsSecret(text) && !slices.Contains(switches, strings.ToLower(text)) &&
		!strings.HasPrefix(text, "./") && !strings.HasPrefix(text, "--") && !strings.HasSuffix(text, ".json") && !strings.HasSuffix(text, ".pem")
}

// isStockPassword knows the defaults of development servers. They hide nothing, and redacting such words would spoil answers.
func isStockPassword(text string) bool {
	return slices.Contains([]string{
		"admin", "changeme", "default", "demo", "dummy", "example", "guest", "mongo", "mysql", "neo4j", "password", "postgres", "redis", "root", "secret", "test", "user",
	}, strings.ToLower(text))
}

// replaceCredentials rewrites each credential that text spells out. key names what the text is the value of.
func replaceCredentials(key, text string, replace func(credential string) string) string {
	scheme := authScheme().FindString(text)
	spelledOut := replace
	replace = func(credential string) string {
		if isStockPassword(credential) {
			return credential
		}
		return spelledOut(credential)
	}
	if rest := text[len(scheme):]; namesCredential(key) && isCredential(rest) {
		return scheme + replace(rest)
	}
	text = replaceLastGroup(urlPassword(), text, func(groups []string) string {
		if holdsSecret(groups[1]) || strings.Contains(groups[1], "${secret(") {
			return groups[1]
		}
		return replace(groups[1])
	})
	for _, pattern := range []*regexp.Regexp{assignment(), jsonMember()} {
		text = replaceLastGroup(pattern, text, func(groups []string) string {
			if namesCredential(groups[1]) && isCredential(groups[2]) && !strings.HasPrefix(groups[2], "${") {
				return replace(groups[2])
			}
			return groups[2]
		})
	}
	return replaceLastGroup(knownToken(), text, func(groups []string) string { return replace(groups[1] + groups[2]) })
}

// replaceLastGroup rewrites, in each match, the last group that took part.
func replaceLastGroup(pattern *regexp.Regexp, text string, replace func(groups []string) string) string {
	var out strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		groups, last := make([]string, len(match)/2), 0
		for i := range groups {
			if match[2*i] >= 0 {
				groups[i], last = text[match[2*i]:match[2*i+1]], i
			}
		}
		out.WriteString(text[done:match[2*last]])
		out.WriteString(replace(groups))
		done = match[2*last+1]
	}
	return out.String() + text[done:]
}

// credentialsIn finds what looks like a credential in a line of source, which
// may never have been evaluated. In a sensitive variable, so does its default.
func credentialsIn(line string, sensitiveVariable bool) []string {
	var found []string
	note := func(text string) string {
		if isCredential(text) && !strings.Contains(text, "${") {
			found = append(found, text)
		}
		return text
	}
	for _, at := range sourceName().FindAllStringIndex(line, -1) {
		name := line[at[0]:at[1]]
		if namesCredential(name) || nearest(name, []string{"api_key", "authorization", "password"}) != "" || sensitiveVariable && name == "default" {
			if match := sourceValue().FindStringSubmatch(line[at[1]:]); match != nil {
				note(match[1] + match[2])
			}
		}
	}
	for _, match := range secretCall().FindAllStringSubmatch(line, -1) {
		if !isVariableName(match[1]) {
			note(match[1])
		}
	}
	replaceCredentials("", line, note)
	return found
}
