package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
)

const (
	mask               = "***"
	shortestCredential = 4
)

var (
	urlPassword = patterns.Lazy(`://[^/:@\s"]*:([^/\s"]+)@`)
	assignment  = patterns.Lazy(`(?:^|[?&;\s])([\w.-]+)=([^&;\s"]+)`)
	jsonMember  = patterns.Lazy(`"([\w-]+)"\s*:\s*"(?:(?:Bearer|Basic|Token) )?([^"\\]+)"`)
	authScheme  = patterns.Lazy(`^(?:(?i:bearer|basic|token) +)?`)
	// Tokens that give themselves away, whatever they are called.
	knownToken = patterns.Lazy(
		`(?:\bBearer +([\w.~+/=-]{8,})|\b((?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{16,}))`)
	sourceName = patterns.Lazy(`[\w-]+`)
	// What follows a name: a value in quotes of any kind, which may never close, or in none.
	sourceValue = patterns.Lazy(`^"?\s*[=:,]\s*(?:["'\x60“]([^"'\x60”]*)|([\w-]+)\s*(?:$|[,}#]))`)
	secretCall  = patterns.Lazy(`secret\(\s*"([^"$]*)`)
)

// isCredential turns down what is plainly a number, a switch or a path.
func isCredential(text string) bool {
	switches := []string{
		"true", "false", "none", "null", "auto", "basic", "bearer", "oauth", "enabled", "disabled", "required",
		"optional",
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil && (len(text) < 6 || strings.Contains(text, ".")) {
		return false
	}
	return len(text) >= shortestCredential && !holdsSecret(text) && !slices.Contains(switches, strings.ToLower(text)) &&
		!strings.HasPrefix(text, "./") && !strings.HasPrefix(text, "--") && !strings.HasSuffix(text, ".json") &&
		!strings.HasSuffix(text, ".pem")
}

// isStockPassword knows the defaults of development servers.
// They hide nothing, and redacting such words would spoil answers.
func isStockPassword(text string) bool {
	return slices.Contains([]string{
		"admin", "changeme", "default", "demo", "dummy", "example", "guest", "mongo", "mysql", "neo4j", "password",
		"postgres", "redis", "root", "secret", "test", "user",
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
	if rest := text[len(scheme):]; loop.NamesCredential(key) && isCredential(rest) {
		return scheme + replace(rest)
	}
	text = patterns.ReplaceLastGroup(urlPassword(), text, func(groups []string) string {
		if holdsSecret(groups[1]) || strings.Contains(groups[1], "${secret(") {
			return groups[1]
		}
		return replace(groups[1])
	})
	for _, pattern := range []*regexp.Regexp{assignment(), jsonMember()} {
		text = patterns.ReplaceLastGroup(pattern, text, func(groups []string) string {
			if loop.NamesCredential(groups[1]) && isCredential(groups[2]) && !strings.HasPrefix(groups[2], "${") {
				return replace(groups[2])
			}
			return groups[2]
		})
	}
	return patterns.ReplaceLastGroup(knownToken(), text, func(groups []string) string {
		return replace(groups[1] + groups[2])
	})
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
		misspelled := loop.Nearest(name, []string{"api_key", "authorization", "password"}) != ""
		if loop.NamesCredential(name) || misspelled || sensitiveVariable && name == "default" {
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
