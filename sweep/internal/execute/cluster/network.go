// Package cluster runs an apply's trials on workers, over NATS JetStream.
//
// A worker calls hello on a subject that only the token names, and a coordinator
// offers its apply. From then on the two share a link: an ordered, sealed stream of
// messages. The coordinator assigns each job to one worker, and acts for it
// towards the job's [runner.Supervisor]. Nothing in JetStream outlives an apply:
// the store is the only record, so a restart resumes as any other apply does.
package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sweep/sweep/loop"
)

// TokenVariable names the secret that a coordinator and its workers share.
const TokenVariable = "SWEEP_CLUSTER_TOKEN"

// A Network says how a coordinator and its workers meet.
type Network struct {
	// Address is the HOST:PORT of a coordinator's own server. A worker may put tls:// before it.
	Address string
	// NATS, in place of Address, lists the URLs of an existing cluster, with commas between.
	NATS string
	// Credentials is a NATS credentials file for that cluster.
	Credentials            string
	TLSCert, TLSKey, TLSCA string
	// Insecure waives TLS off loopback.
	Insecure bool
}

// A route is a network that has been checked, with its files read.
type route struct {
	Network
	keys  *keys
	urls  []string    // to dial
	shown string      // without credentials
	tls   *tls.Config // nil for none
}

// route refuses a network that is unsafe or cannot work. It neither binds nor dials.
func (n Network) route(secret func(string) (string, bool), listening bool) (*route, error) {
	token, _ := secret(TokenVariable)
	if token = strings.TrimSpace(token); token == "" {
		return nil, fmt.Errorf("%s is not set\n"+
			"Give the coordinator and each worker the same long random text, such as that of `openssl rand -hex 32`",
			TokenVariable)
	}
	switch {
	case (n.Address == "") == (n.NATS == ""):
		return nil, errors.New("give either an address or the URL of a NATS cluster")
	case (n.TLSCert == "") != (n.TLSKey == ""):
		return nil, errors.New("--tls-cert and --tls-key go together; give both")
	case n.Credentials != "" && n.NATS == "":
		return nil, errors.New("--nats-creds is for an existing cluster; give --nats too")
	}
	r := &route{Network: n, keys: deriveKeys(token)}
	remote, secure, err := r.readAddresses(listening)
	if err != nil {
		return nil, err
	}
	secure = secure || n.TLSCert != "" || n.TLSCA != ""
	const waiver = ", or --insecure if you trust the network"
	switch {
	case listening && n.TLSCert == "" && secure:
		return nil, errors.New("listening with TLS needs a certificate; pass --tls-cert and --tls-key")
	case secure:
		r.tls, err = n.tlsConfig(listening)
	case remote == "" || n.Insecure:
	case listening:
		err = fmt.Errorf("%s is not a loopback address, so it needs TLS\nPass --tls-cert and --tls-key"+waiver, remote)
	default:
		err = fmt.Errorf("%s is not a loopback address, so it needs TLS\n"+
			"Pass --tls-ca, or write tls:// before the address to trust this machine's authorities"+waiver, remote)
	}
	return r, err
}

// readAddresses returns an address that is off loopback, if there is one, and whether any asks for TLS.
func (r *route) readAddresses(listening bool) (remote string, secure bool, err error) {
	var shown []string
	for text := range strings.SplitSeq(r.Address+r.NATS, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if r.NATS == "" && (err != nil || !isPort(u.Port(), listening) || u.User != nil || len(shown) > 0) {
			return "", false, fmt.Errorf("%q is not an address; write it as HOST:PORT, such as 127.0.0.1:4222", r.Address)
		}
		// The text may hold a password, so no error quotes it.
		if err != nil || u.Scheme != "nats" && u.Scheme != "tls" || u.Hostname() == "" && !listening {
			return "", false, errors.New("the address cannot be read; " +
				"write it as HOST:PORT, nats://HOST:PORT or tls://HOST:PORT")
		}
		secure = secure || u.Scheme == "tls"
		if !loop.IsLoopback(u.Hostname()) {
			remote = u.Host
		}
		r.urls = append(r.urls, text)
		shown = append(shown, u.Host)
	}
	r.shown = strings.Join(shown, ", ")
	return remote, secure, nil
}

func isPort(text string, listening bool) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && (port > 0 || listening)
}

// tlsConfig has a listener that is given an authority ask workers for certificates.
func (n Network) tlsConfig(listening bool) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if n.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(n.TLSCert, n.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if n.TLSCA == "" {
		return config, nil
	}
	data, err := os.ReadFile(n.TLSCA)
	if err != nil {
		return nil, fmt.Errorf("--tls-ca: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("--tls-ca: %s holds no certificate; give a PEM file", n.TLSCA)
	}
	if listening {
		config.ClientCAs = authorities
		config.ClientAuth = tls.RequireAndVerifyClientCert
	} else {
		config.RootCAs = authorities
	}
	return config, nil
}

const (
	redialInterval = 200 * time.Millisecond
	requestTimeout = 10 * time.Second
)

// dial connects once. The connection then mends itself.
func (r *route) dial(more ...nats.Option) (*nats.Conn, error) {
	options := append([]nats.Option{
		nats.Name("sweep"), nats.Timeout(requestTimeout), nats.MaxReconnects(-1),
		nats.ReconnectWait(redialInterval), nats.ReconnectJitter(redialInterval/4, redialInterval/4),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // links notice what matters
	}, more...)
	if r.tls != nil {
		options = append(options, nats.Secure(r.tls))
	} else if !r.Insecure {
		options = append(options, nats.IgnoreDiscoveredServers()) // they may be off loopback
	}
	if r.Credentials != "" {
		options = append(options, nats.UserCredentials(r.Credentials))
	}
	if r.NATS == "" {
		options = append(options, nats.Token(r.keys.password))
	}
	conn, err := nats.Connect(strings.Join(r.urls, ","), options...)
	return conn, r.explain(err)
}

// An unreachableError is a failure to connect that may pass.
type unreachableError struct{ error }

func (r *route) explain(err error) error {
	if err == nil {
		return nil
	}
	text := strings.ToLower(err.Error())
	_, onNetwork := errors.AsType[*net.OpError](err)
	switch refused := strings.Contains(text, "authorization") || strings.Contains(text, "authentication"); {
	case refused && r.NATS == "":
		return fmt.Errorf("the coordinator at %s refused the token\nSet %s to the same text on both", r.shown, TokenVariable)
	case refused:
		return fmt.Errorf("the NATS cluster at %s refused the connection: %w\n"+
			"Put its credentials in the URL, or pass --nats-creds", r.shown, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("%s does not offer TLS\nGive it a certificate, or connect without TLS", r.shown)
	case strings.Contains(text, "certificate") || strings.Contains(text, "tls: "):
		return fmt.Errorf("TLS with %s failed: %w\n"+
			"Check --tls-ca, and --tls-cert and --tls-key if it asks for a certificate", r.shown, err)
	case errors.Is(err, os.ErrNotExist) && !onNetwork:
		return fmt.Errorf("--nats-creds: %w", err)
	}
	return unreachableError{fmt.Errorf("cannot reach %s: %w", r.shown, err)}
}
