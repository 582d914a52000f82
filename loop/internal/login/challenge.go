package login

import (
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const challengeHeader = "Www-Authenticate"

// A challenge is what a server asks for when it refuses a token.
type challenge struct {
	metadata string // the address of its protected resource metadata
	scopes   []string
	stepUp   bool // the token was good, but for its scopes
}

// challengeOf returns nil unless another token could change the response.
func challengeOf(response *http.Response) *challenge {
	if response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
		return nil
	}
	found := &challenge{}
	// A header that cannot be read says no more than none does.
	offered, _ := oauthex.ParseWWWAuthenticate(response.Header[challengeHeader])
	for _, one := range offered {
		if one.Scheme == "bearer" {
			found.metadata = one.Params["resource_metadata"]
			found.scopes = strings.Fields(one.Params["scope"])
			found.stepUp = one.Params["error"] == "insufficient_scope"
		}
	}
	if response.StatusCode == http.StatusForbidden && !found.stepUp {
		return nil
	}
	return found
}

// IsOffered reports whether a response says where to log in.
func IsOffered(response *http.Response) bool {
	found := challengeOf(response)
	return found != nil && found.metadata != ""
}
