package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
	"github.com/sweep/sweep/loop/internal/renew"
)

func vertexSpec() Spec {
	return Spec{
		Name:        Vertex,
		Vendors:     []string{gemini, anthropic, "openai"},
		KeyVariable: func(string) string { return "" },
		KeyHeader:   googleKeyHeader,
		Fetch:       fetchGoogle,
		Present:     presentGoogle,
		Advice:      "check the Google credentials, as with `gcloud auth application-default login`",
		New:         newVertex,
	}
}

// googleKeyHeader tells an API key from an access token.
func googleKeyHeader(_, key string) provider.KeyHeader {
	if strings.HasPrefix(key, "AIza") || strings.HasPrefix(key, "AQ.") {
		return provider.KeyHeader{Name: "X-Goog-Api-Key"}
	}
	return provider.Bearer
}

var errNoProject = errors.New(`no Google Cloud project is set: give the model one, such as project = "my-project"`)

func googleProject(c Config) string {
	return cmp.Or(c.Project, c.Variable("GOOGLE_CLOUD_PROJECT"), c.Variable("ANTHROPIC_VERTEX_PROJECT_ID"))
}

// A googleFile is what is read here of a file of credentials.
type googleFile struct {
	Type         google.CredentialsType `json:"type"`
	QuotaProject string                 `json:"quota_project_id"`
}

func parseGoogleFile(data []byte) (file googleFile) {
	_ = json.Unmarshal(data, &file) // the library says what is wrong with it
	return file
}

func findGoogle(ctx context.Context, c Config) (*google.Credentials, error) {
	const scope = "https://www.googleapis.com/auth/cloud-platform"
	path := c.Variable("GOOGLE_APPLICATION_CREDENTIALS")
	if path == "" || path == os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") {
		return google.FindDefaultCredentials(ctx, scope)
	}
	// The library does not see .env.
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return google.CredentialsFromJSONWithType(ctx, data, parseGoogleFile(data).Type, scope)
}

func fetchGoogle(c Config) renew.Fetch[provider.Credential] {
	return func(ctx context.Context, _ provider.Credential) (provider.Credential, time.Time, error) {
		// Not every source of tokens heeds its context.
		ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: renew.Timeout})
		var token *oauth2.Token
		found, err := findGoogle(ctx, c)
		if err == nil {
			token, err = found.TokenSource.Token()
		}
		if err != nil {
			return provider.Credential{}, time.Time{}, fmt.Errorf("no Google credentials: run `gcloud auth "+
				"application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS (%w)", err)
		}
		quota := cmp.Or(c.Variable("GOOGLE_CLOUD_QUOTA_PROJECT"), parseGoogleFile(found.JSON).QuotaProject)
		project := cmp.Or(googleProject(c), found.ProjectID)
		if project == "" {
			return provider.Credential{}, time.Time{}, errNoProject
		}
		return provider.Credential{Secret: token.AccessToken, Project: project, QuotaProject: quota}, token.Expiry, nil
	}
}

func presentGoogle(c Config) func(*http.Request, provider.Credential) error {
	return func(request *http.Request, credential provider.Credential) error {
		const header = "X-Goog-User-Project"
		if credential.QuotaProject != "" && c.Vendor != anthropic && request.Header.Get(header) == "" {
			request.Header.Set(header, credential.QuotaProject)
		}
		return bearer(request, credential)
	}
}

type vertex struct{ config Config }

func newVertex(c Config) (provider.Platform, error) {
	c.Project = googleProject(c)
	if c.Project == "" && c.Credentials == nil {
		return nil, errNoProject
	}
	switch {
	case c.BaseURL != "":
	case c.Region == "global":
		c.BaseURL = "https://aiplatform.googleapis.com"
	case c.Region == "us" || c.Region == "eu":
		c.BaseURL = "https://aiplatform." + c.Region + ".rep.googleapis.com"
	default:
		c.BaseURL = "https://" + c.Region + "-aiplatform.googleapis.com"
	}
	return vertex{c}, nil
}

func (v vertex) Rewrite(request *http.Request) error {
	c := v.config
	if c.Project == "" {
		credential, err := c.Credentials.Get(request.Context())
		if err != nil {
			return provider.CredentialError{Err: err}
		}
		c.Project = credential.Project
	}
	location := "/projects/" + url.PathEscape(c.Project) + "/locations/" + c.Region
	if c.Vendor == gemini {
		return v.rewriteGemini(request, location)
	}
	asked, err := operation(request)
	switch {
	case err != nil:
		return err
	case c.Vendor == anthropic:
		return v.rewriteAnthropic(request, location, asked)
	case strings.Contains(c.Model, "/"): // an open model, under its publisher's name
		return redirect(request, c.BaseURL, "/v1"+location+"/endpoints/openapi/"+asked)
	}
	return redirect(request, c.BaseURL, "/v1"+location+"/publishers/openai/v1/"+asked)
}

func (v vertex) rewriteAnthropic(request *http.Request, location, asked string) error {
	method := "count-tokens:rawPredict"
	err := editBody(request, func(body *wire.Object) {
		setAnthropicVersion(body, request, "vertex-2023-10-16")
		if asked == countMessages {
			return
		}
		body.Take("model")
		method = url.PathEscape(v.config.Model) + ":rawPredict"
		if string(body.Get("stream")) == "true" {
			method = url.PathEscape(v.config.Model) + ":streamRawPredict"
		}
	})
	if err != nil {
		return err
	}
	request.URL.RawQuery = "" // Anthropic's SDKs add ?beta=true
	return redirect(request, v.config.BaseURL, "/v1"+location+"/publishers/anthropic/models/"+method)
}

func (v vertex) rewriteGemini(request *http.Request, location string) error {
	colon := strings.LastIndexByte(request.URL.Path, ':')
	if colon < 0 {
		return fmt.Errorf("a platform takes no request for %s", request.URL.Path)
	}
	err := editBody(request, func(body *wire.Object) {
		if counted, err := wire.ParseObject(body.Get("generateContentRequest")); err == nil {
			*body = nil
			for _, key := range []string{"contents", "systemInstruction", "tools", "generationConfig"} {
				if value := counted.Get(key); value != nil {
					body.Set(key, value)
				}
			}
		}
		// Vertex reads the tier from a header. In the body, where Google's SDK puts it, it is refused or ignored.
		tier := strings.ToLower(cmp.Or(wire.Text(body.Take("serviceTier")), wire.Text(body.Take("service_tier"))))
		if tier == provider.Flex || tier == provider.Priority {
			request.Header.Set("X-Vertex-Ai-Llm-Shared-Request-Type", tier)
		}
	})
	if err != nil {
		return err
	}
	model := url.URL{Path: geminiResource(v.config.Model, location) + request.URL.Path[colon:]}
	return redirect(request, v.config.BaseURL, "/"+cmp.Or(v.config.APIVersion, "v1beta1")+model.EscapedPath())
}

func geminiResource(id, location string) string {
	switch first, _, _ := strings.Cut(id, "/"); first {
	case "projects":
		return "/" + id
	case "publishers", "endpoints":
		return location + "/" + id
	}
	return location + "/publishers/google/models/" + id[strings.LastIndexByte(id, '/')+1:]
}

func (vertex) Restore(*http.Response) {}
