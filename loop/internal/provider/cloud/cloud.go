// Package cloud sends requests in the providers' formats to Amazon Bedrock, Google Vertex AI and Azure.
// It rewrites finished requests, so it serves a codec's and another program's alike.
package cloud

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
	"github.com/sweep/sweep/loop/internal/renew"
)

// The platforms.
const (
	Bedrock = "bedrock"
	Vertex  = "vertex"
	Azure   = "azure"
)

// The vendors of the formats, as in [provider.Spec].
const (
	anthropic = "anthropic"
	gemini    = "gemini"
)

// A Config says where a model is. Its secrets are resolved.
type Config struct {
	Vendor     string // of the format
	Model      string
	BaseURL    string // in place of the cloud's own address
	APIVersion string
	Region     string
	Project    string

	// Variable reads the environment, and the files that stand in for it.
	Variable func(name string) string
	// Dir is what a path in a variable is relative to.
	Dir string
	// Credentials is nil if the model has a key, and the cloud's library is not used.
	Credentials *renew.Cache[provider.Credential]
}

// A Spec is all that the rest of the program knows of a platform.
type Spec struct {
	Name    string
	Vendors []string
	// KeyVariable names where a key for a vendor's format is usually kept, if anywhere.
	KeyVariable func(vendor string) string
	// KeyHeader says where a key goes.
	KeyHeader func(vendor, key string) provider.KeyHeader
	// Fetch asks the cloud's library for credentials.
	Fetch func(Config) renew.Fetch[provider.Credential]
	// Present gives a request what Fetch found.
	Present func(Config) func(*http.Request, provider.Credential) error
	Advice  string // for when that is refused
	New     func(Config) (provider.Platform, error)
}

// Specs lists the platforms.
func Specs() []Spec { return []Spec{bedrockSpec(), vertexSpec(), azureSpec()} }

// Named returns a platform, or false.
func Named(name string) (Spec, bool) {
	specs := Specs()
	if i := slices.IndexFunc(specs, func(s Spec) bool { return s.Name == name }); i >= 0 {
		return specs[i], true
	}
	return Spec{}, false
}

// The operations, as the ends of the providers' own paths.
const (
	messages      = "messages"
	countMessages = "messages/count_tokens"
	chat          = "chat/completions"
)

// operation tells what a request in OpenAI's or Anthropic's formats asks for.
func operation(request *http.Request) (string, error) {
	for _, name := range []string{messages, countMessages, chat, "responses", "responses/input_tokens"} {
		if strings.HasSuffix(request.URL.Path, "/"+name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("a platform takes no request for %s", request.URL.Path)
}

// redirect sends a request to a path below a base, whose own path may already end in the first parts of it.
// The path is escaped. The request's query is kept beside the base's.
func redirect(request *http.Request, base, path string) error {
	address, err := url.Parse(base)
	if err != nil || address.Host == "" {
		return &provider.SettingError{Field: "base_url", Problem: "it is not an http or https address"}
	}
	root := strings.TrimRight(address.EscapedPath(), "/")
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if shorter, overlaps := strings.CutSuffix(root, path[:end]); overlaps {
			root = shorter
			break
		}
	}
	address.RawPath = root + path
	if address.Path, err = url.PathUnescape(address.RawPath); err != nil {
		return err
	}
	query := request.URL.Query()
	for name, values := range address.Query() {
		query[name] = values
	}
	address.RawQuery = query.Encode()
	if request.Host == request.URL.Host { // else the model's headers set it
		request.Host = address.Host
	}
	request.URL = address
	return nil
}

// readBody leaves the request as it is.
func readBody(request *http.Request) ([]byte, error) {
	if request.GetBody == nil {
		return nil, nil
	}
	body, err := request.GetBody()
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

// editBody replaces a request's JSON object with what edit makes of it.
func editBody(request *http.Request, edit func(*wire.Object)) error {
	raw, err := readBody(request)
	if err != nil {
		return err
	}
	object, err := wire.ParseObject(raw)
	if err != nil {
		return fmt.Errorf("the request is not a JSON object: %w", err)
	}
	edit(&object)
	body := object.JSON()
	request.ContentLength = int64(len(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, err = request.GetBody()
	return err
}

// setAnthropicVersion moves the version from its header to the body, where each cloud has its own name for 2023's.
func setAnthropicVersion(body *wire.Object, request *http.Request, nameFor2023 string) {
	version := request.Header.Get("Anthropic-Version")
	request.Header.Del("Anthropic-Version")
	if version == "" || version == "2023-06-01" {
		version = nameFor2023
	}
	if body.Get("anthropic_version") == nil {
		body.Set("anthropic_version", wire.String(version))
	}
}

func bearer(request *http.Request, credential provider.Credential) error {
	request.Header.Set(provider.Bearer.Name, provider.Bearer.Prefix+credential.Secret)
	return nil
}
