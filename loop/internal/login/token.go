package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// An issuer is where a client gets tokens for one server, and who the client is there.
type issuer struct {
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	Resource     string           `json:"resource"`
}

// requestToken asks for a token by any grant. The library's own refresh cannot send the resource, which MCP requires.
func (a *Account) requestToken(ctx context.Context, from issuer, grant url.Values) (*oauth2.Token, error) {
	grant.Set("resource", from.Resource)
	config := clientcredentials.Config{
		ClientID:       from.ClientID,
		ClientSecret:   from.ClientSecret,
		TokenURL:       from.TokenURL,
		AuthStyle:      from.AuthStyle,
		EndpointParams: grant,
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, a.client))
	if err != nil {
		return nil, explain(err)
	}
	a.options.Hide(token.AccessToken)
	a.options.Hide(token.RefreshToken)
	return token, nil
}

// explain tells a refusal from an outage. It leaves out the reply's body, which may repeat a secret.
func explain(err error) error {
	reply, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return fmt.Errorf("its authorization server gave no token: %v", err) //nolint:errorlint // its timeout is not the call's
	}
	status := reply.Response.StatusCode
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout {
		return fmt.Errorf("its authorization server gave no token: HTTP %d", status)
	}
	said := strings.Trim(reply.ErrorCode+": "+reply.ErrorDescription, ": ")
	if said == "" {
		said = fmt.Sprintf("HTTP %d", status)
	}
	return &Refusal{Reason: fmt.Sprintf("its authorization server refused a token (%s)", said)}
}
