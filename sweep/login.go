package sweep

import (
	"context"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config"
)

// LoginOptions say which server [Login] and [Logout] are about, and whose login.
type LoginOptions struct {
	Options
	loop.LoginOptions
	// Server names a server block that has oauth.
	Server string
}

// Login has a person grant access to a server of the files at path, as [loop.Host.Login] does.
func Login(ctx context.Context, path string, options LoginOptions) (loop.ServerInfo, error) {
	host, server, err := options.open(path)
	if err != nil {
		return loop.ServerInfo{}, err
	}
	defer host.Close()
	return host.Login(ctx, server, options.LoginOptions)
}

// Logout forgets a login, and reports whether there was one.
func Logout(ctx context.Context, path string, options LoginOptions) (found bool, err error) {
	host, server, err := options.open(path)
	if err != nil {
		return false, err
	}
	defer host.Close()
	return host.Logout(ctx, server, options.As)
}

func (o LoginOptions) open(path string) (*loop.Host, loop.Server, error) {
	files, err := config.Load(path, config.Options{Vars: o.Vars, Environ: o.environ(), SkipSuites: true})
	if err != nil {
		return nil, loop.Server{}, err
	}
	server, err := files.Server(o.Server)
	if err != nil {
		return nil, loop.Server{}, err
	}
	return loop.NewHost(loop.HostOptions{Dir: files.Dir, Secret: files.Secret}), server, nil
}
