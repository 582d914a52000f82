package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
)

const token = "a dummy token"

func secret(string) (string, bool) { return token, true }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

// certify writes a certificate for 127.0.0.1 that is its own authority.
func certify(t *testing.T) (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	cert, key = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}), 0o600))
	return cert, key
}

// Checking a route opens no socket, so these addresses are only read.
func TestRoutesAreCheckedBeforeAnyConnection(t *testing.T) {
	cert, key := certify(t)
	for _, c := range []struct {
		network   Network
		listening bool
		want      string
	}{
		{Network{Address: "127.0.0.1:0"}, true, ""},
		{Network{Address: "[::1]:7"}, false, ""},
		{Network{Address: "localhost:7"}, false, ""},
		{Network{Address: ":7"}, true, "needs TLS"},
		{Network{Address: "0.0.0.0:7"}, true, "needs TLS"},
		{Network{Address: "localhost.invalid:7"}, false, "needs TLS"},
		{Network{NATS: "nats://127.0.0.1:7,nats://u:hidden@far.invalid"}, false, "far.invalid is not a loopback address"},
		{Network{Address: ":7", Insecure: true}, true, ""},
		{Network{Address: ":7", TLSCert: cert, TLSKey: key}, true, ""},
		{Network{Address: "far.invalid:7", TLSCA: cert}, false, ""},
		{Network{Address: "tls://far.invalid:7"}, false, ""},
		{Network{Address: ":7", TLSCA: cert}, true, "needs a certificate"},
		{Network{Address: ":7", TLSCert: cert}, true, "go together"},
		{Network{Address: "127.0.0.1:7", TLSCA: key}, false, "holds no certificate"},
		{Network{Address: "127.0.0.1"}, true, "HOST:PORT"},
		{Network{Address: "127.0.0.1:0"}, false, "HOST:PORT"},
		{Network{NATS: "http://u:hidden@127.0.0.1"}, false, "cannot be read"},
	} {
		_, err := c.network.route(secret, c.listening)
		if wantError(t, err, c.want); err != nil && strings.Contains(err.Error(), "hidden") {
			t.Errorf("a password is shown: %v", err)
		}
	}
}

func FuzzRoute(f *testing.F) {
	for _, seed := range []string{"127.0.0.1:7", "tls://a.invalid:7", "nats://u:p@[::1]:7, b.invalid", "127.0.0.1:7@a.invalid:7", ""} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, existing bool) {
		network := Network{Address: text}
		if existing {
			network = Network{NATS: text}
		}
		r, err := network.route(secret, false)
		if err != nil || r.tls != nil {
			return
		}
		for address := range strings.SplitSeq(r.shown, ", ") {
			if host, _, err := net.SplitHostPort(address); err == nil && !loop.IsLoopback(host) {
				t.Errorf("%q reaches %s without TLS", text, address)
			}
		}
	})
}

func TestTLSChecksBothEnds(t *testing.T) {
	t.Parallel()
	cert, key := certify(t)
	workerCert, workerKey := certify(t)
	c := open(t, Network{TLSCert: cert, TLSKey: key, TLSCA: workerCert})
	for want, network := range map[string]Network{
		"":                  {TLSCA: cert, TLSCert: workerCert, TLSKey: workerKey},
		"unknown authority": {TLSCA: workerCert, TLSCert: workerCert, TLSKey: workerKey},
		c.route.shown:       {TLSCA: cert},
	} {
		network.Address = c.route.shown
		r, err := network.route(secret, false)
		must(t, err)
		conn, err := r.dial()
		conn.Close()
		wantError(t, err, want)
	}

	r, err := Network{Address: open(t, Network{}).route.shown, TLSCA: cert}.route(secret, false)
	must(t, err)
	_, err = r.dial()
	wantError(t, err, "does not offer TLS")
	if _, passing := errors.AsType[unreachableError](err); passing {
		t.Error("a worker would wait for ever on a coordinator without TLS")
	}
}
