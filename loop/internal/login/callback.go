package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/sweep/sweep/loop/internal/loopback"
)

// DefaultRedirectURL is where a registered client's person comes back. Many servers match its port too.
const DefaultRedirectURL = "http://127.0.0.1:17977/callback"

// CheckRedirectURL refuses an address that sweep could not listen at.
func CheckRedirectURL(text string) error {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" || !loopback.Is(address.Hostname()) || address.Port() == "" {
		return fmt.Errorf("must be on this machine, with a port, as %s is", DefaultRedirectURL)
	}
	return nil
}

// A callback is where a browser brings the authorization server's answer.
type callback struct {
	address  string
	listener net.Listener
}

// listen takes a free port for an address whose port is 0.
func listen(redirectURL string) (*callback, error) {
	address, err := url.Parse(redirectURL)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address.Host)
	if err != nil {
		return nil, fmt.Errorf("%w; end the program that has this port, or register another redirect_url", err)
	}
	if address.Port() == "0" {
		address.Host = listener.Addr().String()
	}
	return &callback{address: address.String(), listener: listener}, nil
}

func (c *callback) close() { _ = c.listener.Close() } // await may have closed it

// await sends a person to an address, and returns the answer that comes back by their browser or their hand.
func (c *callback) await(ctx context.Context, person Person, address *url.URL) (*auth.AuthorizationResult, error) {
	state := address.Query().Get("state")
	arrived := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: receiver(state, arrived)}
	go func() { _ = server.Serve(c.listener) }() // it ends with Shutdown
	defer func() {
		// The browser gets its page first, but its spare connections are not waited for.
		grace, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
	}()
	person.Show(address.String())
	select {
	case answer := <-arrived:
		return resultOf(answer)
	case text := <-person.Pasted:
		pasted, err := url.Parse(strings.Trim(text, " \t\"'<>"))
		if err != nil || pasted.Query().Get("state") != state {
			return nil, errors.New("that address does not answer this login; " +
				"log in again, and paste the whole of the one that your browser ends at")
		}
		return resultOf(pasted.Query())
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// receiver passes on the first request that has this login's state. Any page can send the others.
func receiver(state string, arrived chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := r.URL.Query()
		if answer.Get("state") != state {
			http.Error(w, "This is not the login that sweep is waiting for.", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, "sweep has the server's answer. Close this page, and see your terminal for the result.")
		select {
		case arrived <- answer:
		default:
		}
	}
}

func resultOf(answer url.Values) (*auth.AuthorizationResult, error) {
	if answer.Get("code") == "" {
		said := strings.Trim(answer.Get("error")+": "+answer.Get("error_description"), ": ")
		return nil, fmt.Errorf("access was not granted: the authorization server said %q", said)
	}
	return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
}
