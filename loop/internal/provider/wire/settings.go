package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/family"
)

// LongOutput is the largest output cap that Anthropic lets a request wait for without streaming.
const LongOutput = 21333

// A Builder makes the fixed part of a request, and gathers every setting that cannot go in it.
type Builder struct {
	Settings provider.Settings
	Family   family.Family
	Body     Object
	Extra    Object // extra_body, until Merge
	problems []error
}

// NewBuilder checks what all providers ask of settings.
func NewBuilder(s provider.Settings) *Builder {
	b := &Builder{Settings: s, Family: family.Of(s.Model)}
	if s.Model == "" {
		b.Refuse("id", "the model has no id; give the provider's name for it")
	}
	if s.MaxOutputTokens < 0 {
		b.Refuse("max_output_tokens", "%d is negative; give a positive number, or null for no cap", s.MaxOutputTokens)
	}
	b.OneOf("prompt_cache", s.PromptCache, "short", "long")
	if Present(s.ExtraBody) {
		extra, err := compact(s.ExtraBody)
		if err == nil {
			b.Extra, err = ParseObject(extra)
		}
		if err != nil {
			b.Refuse("extra_body", "it is not an object; write it like { top_k = 20 }")
		}
	}
	return b
}

// Refuse records a setting that the provider cannot take.
func (b *Builder) Refuse(field, format string, args ...any) {
	b.problems = append(b.problems, &provider.SettingError{Field: field, Problem: fmt.Sprintf(format, args...)})
}

// Err joins all that was refused.
func (b *Builder) Err() error { return errors.Join(b.problems...) }

// OneOf refuses a value that is set and not among those allowed.
func (b *Builder) OneOf(field, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		b.Refuse(field, "the provider does not take %q; use one of %s", value, strings.Join(allowed, ", "))
	}
}

// Number sets a key if the field is set, and refuses a value outside 0 to most.
func (b *Builder) Number(into *Object, key, field string, value *float64, most float64) {
	switch {
	case value == nil:
	case *value >= 0 && *value <= most:
		into.Set(key, strconv.AppendFloat(nil, *value, 'f', -1, 64))
	default:
		b.Refuse(field, "the provider does not take %v; use a number from 0 to %v", *value, most)
	}
}

// Int returns n as JSON.
func Int[N int | int64](n N) []byte { return strconv.AppendInt(nil, int64(n), 10) }

// Stream takes the choice to stream out of extra_body, or else returns fallback.
func (b *Builder) Stream(fallback bool) bool {
	switch value := string(b.Extra.Take("stream")); value {
	case "":
		return fallback
	case "true", "false":
		return value == "true"
	}
	b.Refuse("extra_body", "stream must be true or false")
	return fallback
}

// Long reports whether a reply may take so long that an idle connection would be dropped.
func (b *Builder) Long() bool {
	return b.Settings.MaxOutputTokens == 0 || b.Settings.MaxOutputTokens > LongOutput
}

// Fixes for keys that extra_body must not set.
const (
	UseID      = "set the model's id"
	UseSystem  = "use system and the suite's questions"
	UseServers = "use servers"
	UseCap     = "use max_output_tokens, on which the budget relies"
	UseOne     = "use repetitions for more than one answer"
	NoState    = "each request carries its whole conversation, so remove it"
)

// Merge adds extra_body to the body, object within object. It refuses the
// reserved paths, which map to their fixes, and whatever another field has set.
func (b *Builder) Merge(reserved map[string]string) {
	b.merge(&b.Body, b.Extra, "", reserved)
}

func (b *Builder) merge(into *Object, extra Object, prefix string, reserved map[string]string) {
	for _, m := range extra {
		path := prefix + m.Key
		if fix, ok := reserved[fold(path)]; ok {
			b.Refuse("extra_body", "it cannot set %s; %s", path, fix)
			continue
		}
		i := slices.IndexFunc(*into, func(own Member) bool { return fold(own.Key) == fold(m.Key) })
		if i < 0 {
			*into = append(*into, m)
			continue
		}
		own, ownErr := ParseObject((*into)[i].Value)
		inner, innerErr := ParseObject(m.Value)
		if ownErr != nil || innerErr != nil || strings.Count(path, ".") > 8 {
			b.Refuse("extra_body", "it sets %s, which another of the agent's fields sets too; remove one of them", path)
			continue
		}
		b.merge(&own, inner, path+".", reserved)
		(*into)[i].Value = own.JSON()
	}
}

// fold makes snake_case and camelCase alike, since Gemini takes both.
func fold(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

// Base parses base_url, or the provider's own address if there is none.
func (b *Builder) Base(own string) *url.URL {
	base, err := url.Parse(cmp.Or(b.Settings.BaseURL, own))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		b.Refuse("base_url", "it is not an http or https address; write it like %s", own)
		return &url.URL{}
	}
	return base
}

// A Route is where requests go.
type Route struct {
	URL    string
	Header http.Header
}

var (
	jsonType  = []string{"application/json"}
	userAgent = []string{"sweep"}
)

// Request implements that method of [provider.Codec].
func (r Route) Request(ctx context.Context, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header["Content-Type"] = jsonType
	request.Header["User-Agent"] = userAgent
	for name, values := range r.Header {
		request.Header[name] = values
	}
	return request, nil
}

// Tier sets a key to the service tier, if there is one. standard is the provider's word for "default".
func (b *Builder) Tier(key, standard string) {
	switch tier := b.Settings.ServiceTier; tier {
	case "":
	case provider.DefaultTier:
		b.Body.Set(key, String(standard))
	default:
		b.Body.Set(key, String(tier))
	}
}
