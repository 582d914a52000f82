package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/format"
)

// serverJSON has each setting of a server that is carried over, under each client's name for it.
type serverJSON struct {
	Type, Transport json.RawMessage // sweep finds the transport by itself

	Command     words
	Args        []scalar
	Cwd         string
	EnvFile     json.RawMessage // not read, and warned of
	Env         map[string]*scalar
	Environment json.RawMessage // opencode's env
	EnvVars     []scalar        `json:"env_vars"` // Codex: passed on from the environment

	URL, ServerURL, HTTPURL string
	Headers                 map[string]*scalar
	HTTPHeaders             map[string]*scalar `json:"http_headers"`
	EnvHTTPHeaders          map[string]scalar  `json:"env_http_headers"`
	BearerToken             scalar             `json:"bearer_token"`
	BearerTokenEnvVar       scalar             `json:"bearer_token_env_var"`

	Disabled bool
	Enabled  *bool

	// These are kept raw, so that one of an unknown shape is named, and does not cost the whole server.
	Timeout, TimeoutMS                              json.RawMessage
	ToolTimeoutSec                                  json.RawMessage `json:"tool_timeout_sec"`
	Tools, IncludeTools, EnabledTools, AllowedTools json.RawMessage
	ExcludeTools, DisabledTools, BlockedTools       json.RawMessage
	CodexEnabledTools                               json.RawMessage `json:"enabled_tools"`
	CodexDisabledTools                              json.RawMessage `json:"disabled_tools"`
}

var knownTransport = patterns.Lazy(`(?i)^"(stdio|local|remote|sse|(streamable[-_]?)?http)"$`)

// words are a command, given as one text or as a list.
type words []scalar

func (w *words) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]scalar)(w))
	}
	*w = make(words, 1)
	return json.Unmarshal(data, &(*w)[0])
}

func (s *serverJSON) program() string {
	if len(s.Command) == 0 {
		return ""
	}
	return strings.TrimSpace(string(s.Command[0]))
}

func (s *serverJSON) address() string {
	return strings.TrimSpace(cmp.Or(s.URL, s.ServerURL, s.HTTPURL))
}

func (s *serverJSON) env() map[string]*scalar {
	env := map[string]*scalar{}
	for _, name := range s.EnvVars {
		env[string(name)] = new("${" + name + "}")
	}
	_ = json.Unmarshal(s.Environment, &env) // one of another shape is named
	maps.Copy(env, s.Env)
	return env
}

func (s *serverJSON) headers() map[string]*scalar {
	headers := map[string]*scalar{}
	maps.Copy(headers, s.HTTPHeaders)
	maps.Copy(headers, s.Headers)
	for header, name := range s.EnvHTTPHeaders {
		headers[header] = new("${" + name + "}")
	}
	if s.BearerTokenEnvVar != "" {
		headers["Authorization"] = new("Bearer ${" + s.BearerTokenEnvVar + "}")
	} else if s.BearerToken != "" {
		headers["Authorization"] = new("Bearer " + s.BearerToken)
	}
	return headers
}

// Settings are what an experiment takes from an entry besides the way to reach its server.
type Settings struct {
	Timeout time.Duration
	Allow   []string // tools; nil is all
	Deny    []string
	Notes   []string // on what was left out, or had to be assumed
}

// settingsOf reads an entry. inMilliseconds says that its client is known to count timeout so.
func settingsOf(entry json.RawMessage, source *serverJSON, inMilliseconds bool) Settings {
	var s Settings
	left := unreadKeys[serverJSON](entry)
	for _, list := range []member{
		{"tools", source.Tools}, {"includeTools", source.IncludeTools}, {"enabledTools", source.EnabledTools},
		{"allowedTools", source.AllowedTools}, {"enabled_tools", source.CodexEnabledTools},
	} {
		if err := appendTools(&s.Allow, list.value); err != nil {
			left = append(left, list.name)
		}
	}
	for _, list := range []member{
		{"excludeTools", source.ExcludeTools}, {"disabledTools", source.DisabledTools},
		{"blockedTools", source.BlockedTools}, {"disabled_tools", source.CodexDisabledTools},
	} {
		if err := appendTools(&s.Deny, list.value); err != nil {
			left = append(left, list.name)
		}
	}
	if slices.Contains(s.Allow, "*") {
		s.Allow = nil
	}
	left = append(left, s.readTimeout(source, inMilliseconds)...)
	left = append(left, source.ofOtherTransport()...)
	if !isEmpty(source.Environment) && source.Environment[0] != '{' {
		left = append(left, "environment")
	}
	for _, m := range []member{{"type", source.Type}, {"transport", source.Transport}} {
		if !isEmpty(m.value) && !knownTransport().Match(m.value) {
			left = append(left, m.name)
		}
	}
	if len(left) > 0 {
		s.Notes = append(s.Notes, "not carried over: "+keyList(left))
	}
	return s
}

func appendTools(tools *[]string, list json.RawMessage) error {
	var names []string
	if list == nil {
		return nil
	}
	if err := json.Unmarshal(list, &names); err != nil {
		return err
	}
	if *tools == nil {
		*tools = names // an empty list allows none
	} else {
		*tools = append(*tools, names...)
	}
	return nil
}

// readTimeout returns the keys that it cannot read.
func (s *Settings) readTimeout(source *serverJSON, inMilliseconds bool) (unread []string) {
	// Cline and Roo count seconds, up to an hour. Gemini CLI, Claude Code and others count milliseconds.
	const mostSeconds, leastMilliseconds = 3600, 1000
	number, _ := strconv.ParseFloat(strings.Trim(string(source.Timeout), `"`), 64)
	unit := "s"
	if inMilliseconds || number > mostSeconds {
		unit = "ms"
	} else if number >= leastMilliseconds {
		s.Notes = append(s.Notes,
			fmt.Sprintf("timeout %v is read as seconds; change it if milliseconds were meant", number))
	}
	for _, given := range []struct {
		key, unit string
		value     json.RawMessage
	}{
		{"timeout", unit, source.Timeout}, {"timeoutMs", "ms", source.TimeoutMS},
		{"tool_timeout_sec", "s", source.ToolTimeoutSec},
	} {
		if isEmpty(given.value) {
			continue
		}
		if timeout, err := durationOf(given.value, given.unit); err == nil {
			s.Timeout = timeout
		} else {
			unread = append(unread, given.key)
		}
	}
	return unread
}

func durationOf(value json.RawMessage, unit string) (time.Duration, error) {
	text := strings.Trim(string(value), `"`)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(number, 'f', -1, 64) + unit
	}
	duration, err := time.ParseDuration(text)
	if err == nil && duration <= 0 {
		err = errors.New("not a length of time")
	}
	return duration, err
}

// ofOtherTransport names what is set for a URL beside a command, or for a command beside a URL.
func (s *serverJSON) ofOtherTransport() []string {
	isSet := map[string]bool{"args": len(s.Args) > 0, "cwd": s.Cwd != "", "env": len(s.env()) > 0}
	if s.program() != "" {
		isSet = map[string]bool{"url": s.address() != "", "headers": len(s.headers()) > 0}
	}
	return slices.DeleteFunc(sortedKeys(isSet), func(key string) bool { return !isSet[key] })
}

// unreadKeys lists the keys of an object that hold something, and for which T has no field.
func unreadKeys[T any](object json.RawMessage) []string {
	return unreadKeysOf(reflect.TypeFor[T](), object, "")
}

// unreadKeysOf looks within structs and lists of them too, and names a key by its path, as agents.temperature.
func unreadKeysOf(of reflect.Type, value json.RawMessage, prefix string) []string {
	var keys []string
	if of.Kind() == reflect.Slice && of.Elem().Kind() == reflect.Struct {
		var items []json.RawMessage
		_ = json.Unmarshal(value, &items) // decoding proper reports another shape
		for _, item := range items {
			keys = append(keys, unreadKeysOf(of.Elem(), item, prefix)...)
		}
		slices.Sort(keys)
		return slices.Compact(keys)
	}
	if of.Kind() != reflect.Struct {
		return nil
	}
	members, _ := membersOf(value)
	fields := reflect.VisibleFields(of)
	for _, m := range members {
		at := slices.IndexFunc(fields, func(f reflect.StructField) bool {
			return f.IsExported() && strings.EqualFold(cmp.Or(f.Tag.Get("json"), f.Name), m.name)
		})
		if at >= 0 {
			keys = append(keys, unreadKeysOf(fields[at].Type, m.value, prefix+m.name+".")...)
		} else if !isEmpty(m.value) {
			keys = append(keys, prefix+m.name)
		}
	}
	return keys
}

func isEmpty(value json.RawMessage) bool {
	return slices.Contains([]string{"", "null", `""`, "[]", "{}"}, strings.Join(strings.Fields(string(value)), ""))
}

// keyList names keys, never values, which may be secrets.
func keyList(keys []string) string {
	const most = 40
	var named []string
	for _, key := range keys[:min(len(keys), most)] {
		named = append(named, strconv.Quote(format.Clip(key, 60)))
	}
	if len(keys) > most {
		named = append(named, "and "+format.Count(len(keys)-most)+" more")
	}
	return strings.Join(named, ", ")
}
