package loop

import "net/http"

// UseTransport has a host's requests to models go through transport, in place of the network.
func (h *Host) UseTransport(transport http.RoundTripper) { h.client.Transport = transport }
