package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/logging"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
	"github.com/sweep/sweep/loop/internal/renew"
)

func bedrockSpec() Spec {
	return Spec{
		Name:        Bedrock,
		Vendors:     []string{anthropic, "openai"},
		KeyVariable: func(string) string { return "AWS_BEARER_TOKEN_BEDROCK" },
		KeyHeader:   func(_, _ string) provider.KeyHeader { return provider.Bearer },
		Fetch:       fetchAWS,
		Present:     sign,
		Advice:      "check the AWS credentials, and that they may use this model in this region",
		New:         newBedrock,
	}
}

var errNoRegion = errors.New(`no AWS region is set: give the model one, such as region = "us-east-1"`)

func awsRegion(c Config) string {
	return cmp.Or(c.Region, c.Variable("AWS_REGION"), c.Variable("AWS_DEFAULT_REGION"))
}

func fetchAWS(c Config) renew.Fetch[provider.Credential] {
	return func(ctx context.Context, _ provider.Credential) (provider.Credential, time.Time, error) {
		options := []func(*config.LoadOptions) error{config.WithRegion(awsRegion(c)), config.WithLogger(logging.Nop{})}
		// The library does not see .env.
		id := c.Variable("AWS_ACCESS_KEY_ID")
		if secret := c.Variable("AWS_SECRET_ACCESS_KEY"); id != "" && secret != "" {
			static := credentials.NewStaticCredentialsProvider(id, secret, c.Variable("AWS_SESSION_TOKEN"))
			options = append(options, config.WithCredentialsProvider(static))
		}
		options = append(options, config.WithSharedConfigProfile(c.Variable("AWS_PROFILE")))
		loaded, err := config.LoadDefaultConfig(ctx, options...)
		if err == nil && loaded.Region == "" {
			return provider.Credential{}, time.Time{}, errNoRegion
		}
		var found aws.Credentials
		if err == nil {
			found, err = loaded.Credentials.Retrieve(ctx)
		}
		if err != nil {
			return provider.Credential{}, time.Time{}, fmt.Errorf("no AWS credentials: run `aws sso login`, or set "+
				"AWS_PROFILE, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK (%s)",
				withoutProcessOutput(err))
		}
		return provider.Credential{
			Secret: found.SecretAccessKey, KeyID: found.AccessKeyID, Session: found.SessionToken, Region: loaded.Region,
		}, found.Expires, nil
	}
}

// withoutProcessOutput cuts the library's error where it quotes all that a credential_process printed.
func withoutProcessOutput(err error) string {
	const quote = "parse failed of process output"
	if before, _, quotes := strings.Cut(err.Error(), quote); quotes {
		return before + quote
	}
	return err.Error()
}

// atRuntime reports whether a model is at bedrock-runtime, and not bedrock-mantle. Only the former has ids
// with a version, inference profiles and ARNs.
func atRuntime(c Config) bool {
	switch {
	case strings.Contains(c.BaseURL, "bedrock-runtime"):
		return true
	case strings.Contains(c.BaseURL, "bedrock-mantle"):
		return false
	}
	first, _, _ := strings.Cut(c.Model, ".")
	profiles := []string{"global", "us", "us-gov", "eu", "apac", "au", "ca", "in", "jp"}
	return slices.Contains(profiles, first) || strings.Contains(c.Model, ":") || strings.HasSuffix(c.Model, "-v1")
}

func sign(c Config) func(*http.Request, provider.Credential) error {
	service := "bedrock-mantle"
	if atRuntime(c) {
		service = "bedrock"
	}
	signer := v4.NewSigner()
	return func(request *http.Request, credential provider.Credential) error {
		body, err := readBody(request)
		if err != nil {
			return err
		}
		sum := sha256.Sum256(body)
		hash := hex.EncodeToString(sum[:])
		if c.Vendor != anthropic {
			request.Header.Set("X-Amz-Content-Sha256", hash)
		}
		keys := aws.Credentials{
			AccessKeyID: credential.KeyID, SecretAccessKey: credential.Secret, SessionToken: credential.Session,
		}
		return signer.SignHTTP(request.Context(), keys, request, hash, service, credential.Region, time.Now())
	}
}

type bedrock struct{ config Config }

func newBedrock(c Config) (provider.Platform, error) {
	c.Region = awsRegion(c)
	if c.Region == "" && c.BaseURL == "" && c.Credentials == nil {
		return nil, errNoRegion
	}
	return bedrock{c}, nil
}

func (b bedrock) base(ctx context.Context) (string, error) {
	c := b.config
	if c.BaseURL != "" {
		return c.BaseURL, nil
	}
	if c.Region == "" {
		credential, err := c.Credentials.Get(ctx)
		if err != nil {
			return "", provider.CredentialError{Err: err}
		}
		c.Region = credential.Region
	}
	if atRuntime(c) {
		return "https://bedrock-runtime." + c.Region + ".amazonaws.com", nil
	}
	return "https://bedrock-mantle." + c.Region + ".api.aws", nil
}

func (b bedrock) Rewrite(request *http.Request) error {
	asked, err := operation(request)
	if err != nil {
		return err
	}
	base, err := b.base(request.Context())
	switch {
	case err != nil:
		return err
	case b.config.Vendor != anthropic && strings.HasSuffix(strings.TrimRight(base, "/"), "/v1"):
		return redirect(request, base, "/"+asked) // some models are served under /v1 alone
	case b.config.Vendor != anthropic:
		return redirect(request, base, "/openai/v1/"+asked)
	case !atRuntime(b.config):
		return redirect(request, base, "/anthropic/v1/"+asked)
	case asked == countMessages:
		return provider.ErrNoCounter
	}
	return b.invokeModel(request, base)
}

func (b bedrock) invokeModel(request *http.Request, base string) error {
	method := "/invoke"
	err := editBody(request, func(body *wire.Object) {
		body.Take("model")
		if string(body.Take("stream")) == "true" {
			method = "/invoke-with-response-stream"
		}
		setAnthropicVersion(body, request, "bedrock-2023-05-31")
		moveBetas(body, request)
	})
	if err != nil {
		return err
	}
	request.URL.RawQuery = "" // Anthropic's SDKs add ?beta=true
	return redirect(request, base, "/model/"+url.PathEscape(b.config.Model)+method)
}

func moveBetas(body *wire.Object, request *http.Request) {
	betas := wire.Elements(body.Get("anthropic_beta"))
	header := strings.Join(request.Header.Values("Anthropic-Beta"), ",")
	for _, name := range strings.Fields(strings.ReplaceAll(header, ",", " ")) {
		if !slices.ContainsFunc(betas, func(beta json.RawMessage) bool { return wire.Text(beta) == name }) {
			betas = append(betas, wire.String(name))
		}
	}
	if len(betas) > 0 {
		body.Set("anthropic_beta", wire.Array(betas))
	}
	request.Header.Del("Anthropic-Beta")
}

// Restore turns InvokeModel's binary stream into server-sent events.
func (bedrock) Restore(response *http.Response) {
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/vnd.amazon.eventstream") {
		response.Header.Set("Content-Type", "text/event-stream")
		response.Header.Del("Content-Length")
		response.ContentLength = -1
		response.Body = newEventStream(response.Body)
	}
}
