package provider

import (
	"context"
	"net/http"
)

// An Authenticator adds credentials to a request. It is applied last, and again on
// each attempt, so it may sign the request or renew a token. It is safe for concurrent use.
type Authenticator interface {
	// Authenticate returns a nil Renewal if the credentials never change.
	Authenticate(request *http.Request) (Renewal, error)
	// Secrets lists the values to remove from errors and logs.
	Secrets() []string
}

// A Renewal is told that a request was refused, and reports whether there are other credentials to send it with.
type Renewal func(ctx context.Context, refusal *Error) (again bool, err error)

// A Platform is a cloud that serves a provider's format at its own address. It is safe for concurrent use.
type Platform interface {
	// Rewrite turns a request to the provider into one to the cloud. The request must have GetBody.
	Rewrite(*http.Request) error
	// Restore turns the cloud's response into the provider's.
	Restore(*http.Response)
}

// A KeyHeader says where a provider wants its key.
type KeyHeader struct {
	Name   string // in canonical form
	Older  *OlderHeader
	Prefix string
	Also   string // a second header that gets the same, if any
}

// An OlderHeader is where a key goes in a request that names an earlier version of the API, as a program's may.
type OlderHeader struct {
	Name          string
	VersionHeader string
	Before        string
}

func (h KeyHeader) in(request *http.Request) KeyHeader {
	if h.Older == nil {
		return h
	}
	if version := request.Header.Get(h.Older.VersionHeader); version != "" && version < h.Older.Before {
		return KeyHeader{Name: h.Older.Name}
	}
	return h
}

// Bearer is the most usual place for a key.
var Bearer = KeyHeader{Name: "Authorization", Prefix: "Bearer "}

// Set puts a key in a request, unless it is empty or the model's own headers have set that header.
func (h KeyHeader) Set(request *http.Request, key string) {
	h = h.in(request)
	if _, set := request.Header[h.Name]; set || key == "" {
		return
	}
	request.Header[h.Name] = []string{h.Prefix + key}
	if h.Also != "" {
		request.Header[h.Also] = request.Header[h.Name]
	}
}

// A Key is the [Authenticator] for a key that does not change.
type Key struct {
	Header KeyHeader
	Value  string
}

// Authenticate sets the key's header.
func (k Key) Authenticate(request *http.Request) (Renewal, error) {
	k.Header.Set(request, k.Value)
	return nil, nil
}

// Secrets returns the key.
func (k Key) Secrets() []string { return []string{k.Value} }
