package toolbox

import (
	"errors"
	"net/http"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/login"
)

// An Authorizer sends a server's requests with a token. If it has none, its error is from [NoToken].
type Authorizer interface {
	Send(next http.RoundTripper, request *http.Request) (*http.Response, error)
}

// ErrLoginOffered means that a server refused a request without credentials, and said where to log in.
var ErrLoginOffered = errors.New("HTTP 401 Unauthorized; the server asks for an OAuth login")

// NoToken is the error of a request that was not taken up. Unless only that request is refused, it is waited out
// like an outage: the authorization server may come back, or a person may log in again from another terminal.
func NoToken(cause error, ofRequest bool) error {
	if ofRequest {
		return unreachableError{error: cause, fault: blame.Rejected}
	}
	return unreachableError{error: cause, fault: blame.Unreachable}
}

func (t *tracer) send(request *http.Request) (*http.Response, error) {
	if t.authorizer != nil {
		return t.authorizer.Send(t.Transport, request)
	}
	response, err := t.Transport.RoundTrip(request)
	if err == nil && request.Header.Get("Authorization") == "" && login.IsOffered(response) {
		_ = response.Body.Close()
		return nil, unreachableError{error: ErrLoginOffered, fault: blame.Fatal}
	}
	return response, err
}
