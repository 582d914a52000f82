package provider

import (
	"net"
	"net/http"
	"time"
)

// NewClient returns a client for many requests at once to a few hosts.
func NewClient() *http.Client {
	// Keep-alive probes hold the connection open through NAT while a model thinks.
	dialer := &net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}
	return &http.Client{
		CheckRedirect: sameOrigin,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         dialer.DialContext,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
			MaxIdleConnsPerHost: 4096,
			IdleConnTimeout:     90 * time.Second,
			TLSHandshakeTimeout: 15 * time.Second,
			WriteBufferSize:     16 << 10,
		},
	}
}

// sameOrigin follows a redirect only if it keeps the key with the same server
// and the request a POST. Any other comes back as the response.
func sameOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 5 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}
