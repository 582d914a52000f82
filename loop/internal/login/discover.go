package login

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// discover finds a server's metadata at the address that it gave, or else at the well-known ones.
func (a *Account) discover(
	ctx context.Context, given string,
) (*oauthex.ProtectedResourceMetadata, *oauthex.AuthServerMeta, error) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	address, _ := url.Parse(a.options.URL) // New has checked it
	origin := address.Scheme + "://" + address.Host
	places := []struct{ metadata, resource string }{
		{given, a.options.URL},
		{origin + wellKnown + address.EscapedPath(), a.options.URL},
		{origin + wellKnown, origin},
	}
	var first error
	for _, place := range places {
		if place.metadata == "" {
			continue
		}
		resource, err := oauthex.GetProtectedResourceMetadata(ctx, place.metadata, place.resource, a.client)
		if err == nil && (resource == nil || len(resource.AuthorizationServers) == 0) {
			err = errors.New("its metadata names none")
		}
		if err != nil {
			if first == nil {
				first = namingLimit(err)
			}
			continue
		}
		server, err := auth.GetAuthServerMetadata(ctx, resource.AuthorizationServers[0], a.client)
		if err == nil && server == nil {
			err = errors.New("it publishes no metadata")
		}
		if err != nil {
			return nil, nil, fmt.Errorf("its authorization server %s: %w", resource.AuthorizationServers[0], namingLimit(err))
		}
		return resource, server, nil
	}
	return nil, nil, fmt.Errorf("its authorization server cannot be found: %w", first)
}

// namingLimit explains the library's error for metadata of which it read only the start.
func namingLimit(err error) error {
	if strings.HasSuffix(err.Error(), io.ErrUnexpectedEOF.Error()) { // the library does not always wrap it
		return fmt.Errorf("its metadata is cut short, or over the limit of 1 MiB: %w", err)
	}
	return err
}
