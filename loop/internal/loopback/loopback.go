// Package loopback is about addresses that only this machine can reach.
package loopback

import (
	"context"
	"net"
	"net/netip"
	"strings"
)

// Is reports whether a host, without its port, is localhost or a loopback address. It looks up no name.
func Is(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Listen takes a free port, and returns the URL at which it is reached.
func Listen(ctx context.Context) (listener net.Listener, url string, err error) {
	listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	return listener, "http://" + listener.Addr().String(), nil
}
