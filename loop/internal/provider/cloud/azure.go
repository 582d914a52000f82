package cloud

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/renew"
)

func azureSpec() Spec {
	return Spec{
		Name:        Azure,
		Vendors:     []string{"openai", anthropic},
		KeyVariable: azureKeyVariable,
		KeyHeader:   azureKeyHeader,
		Fetch:       fetchAzure,
		Present:     func(Config) func(*http.Request, provider.Credential) error { return bearer },
		Advice:      "check that the Azure identity has a role on this resource, such as Cognitive Services User",
		New:         newAzure,
	}
}

func azureKeyVariable(vendor string) string {
	if vendor == anthropic {
		return "ANTHROPIC_FOUNDRY_API_KEY"
	}
	return "AZURE_OPENAI_API_KEY"
}

// azureKeyHeader tells a resource's key from an Entra token, which is a JWT.
func azureKeyHeader(vendor, key string) provider.KeyHeader {
	switch {
	case strings.HasPrefix(key, "eyJ") && strings.Count(key, ".") == 2:
		return provider.Bearer
	case vendor == anthropic:
		return provider.KeyHeader{Name: "X-Api-Key", Also: "Api-Key"}
	}
	return provider.KeyHeader{Name: "Api-Key"}
}

func findAzure(c Config) (azcore.TokenCredential, error) {
	// The library does not see .env.
	tenant := c.Variable("AZURE_TENANT_ID")
	client := c.Variable("AZURE_CLIENT_ID")
	if secret := c.Variable("AZURE_CLIENT_SECRET"); tenant != "" && client != "" && secret != "" {
		return azidentity.NewClientSecretCredential(tenant, client, secret, nil)
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{TenantID: tenant})
}

func fetchAzure(c Config) renew.Fetch[provider.Credential] {
	scope := "https://cognitiveservices.azure.com/.default"
	if c.Vendor == anthropic {
		scope = "https://ai.azure.com/.default"
	}
	return func(ctx context.Context, _ provider.Credential) (provider.Credential, time.Time, error) {
		var token azcore.AccessToken
		found, err := findAzure(c)
		if err == nil {
			token, err = found.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
		}
		if err != nil {
			err = fmt.Errorf("no Azure credentials: run `az login`, or set %s (%w)", azureKeyVariable(c.Vendor), err)
		}
		return provider.Credential{Secret: token.Token}, token.ExpiresOn, err
	}
}

type azure struct{ config Config }

func newAzure(c Config) (provider.Platform, error) {
	switch {
	case c.BaseURL != "":
	case c.Vendor == anthropic:
		c.BaseURL = "https://" + c.Project + ".services.ai.azure.com"
	default:
		c.BaseURL = "https://" + c.Project + ".openai.azure.com"
	}
	return azure{c}, nil
}

func (a azure) Rewrite(request *http.Request) error {
	c := a.config
	asked, err := operation(request)
	if err != nil {
		return err
	}
	if c.Vendor == anthropic {
		return redirect(request, c.BaseURL, "/anthropic/v1/"+asked)
	}
	base, err := url.Parse(c.BaseURL)
	if err != nil {
		return redirect(request, c.BaseURL, "") // which says what is wrong with it
	}
	query := base.Query()
	if c.APIVersion != "" {
		query.Set("api-version", c.APIVersion)
	}
	base.RawQuery = query.Encode()
	// The portal shows a deployment's whole address, and people paste it.
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/"+asked)
	dated := strings.HasPrefix(query.Get("api-version"), "20")
	path := "/openai/v1/" + asked
	switch {
	case strings.Contains(base.Path, "/deployments/"), strings.HasSuffix(base.Path, "/models"),
		strings.HasSuffix(base.Path, "/v1"):
		path = "/" + asked
	case dated && asked == chat:
		path = "/openai/deployments/" + url.PathEscape(c.Model) + "/" + asked
	case dated:
		path = "/openai/" + asked
	}
	return redirect(request, base.String(), path)
}

func (azure) Restore(*http.Response) {}
