package loop

import (
	"context"
	"errors"
	"fmt"

	"github.com/sweep/sweep/loop/internal/login"
	"github.com/sweep/sweep/loop/internal/toolbox"
)

// LoginOptions say whose login [Host.Login] makes, and how that person is reached.
type LoginOptions struct {
	// As names the login, for [Goal.Credentials] to choose it. Empty is the one that is used by default.
	As string
	// Show asks the person to visit an address in a browser. It must not wait for that.
	Show func(address string)
	// Pasted, if set, gives the address at which the browser ended, for one that cannot reach this machine.
	Pasted <-chan string
}

// Login has a person grant access to a server that has [OAuth], and returns what the server then shows.
// The tokens are saved under [os.UserConfigDir], for every host of this user. Nothing else asks for a person.
func (h *Host) Login(ctx context.Context, s Server, options LoginOptions) (ServerInfo, error) {
	account, err := h.personalAccount(s, options.As)
	if err != nil {
		return ServerInfo{}, err
	}
	if options.Show == nil {
		return ServerInfo{}, errors.New("a login needs Show, to reach its person")
	}
	config, err := h.serverConfig(s, nil)
	if err != nil {
		return ServerInfo{}, err
	}
	var info ServerInfo
	person := login.Person{Show: options.Show, Pasted: options.Pasted}
	err = account.LogIn(ctx, person, func(probe *login.Probe) error {
		config.Authorizer = probe
		conn, err := toolbox.Connect(ctx, config)
		if err == nil {
			info = h.serverInfo(s.Name, conn)
			_ = conn.Close() // it has shown that the token is good
		}
		return err
	})
	if err != nil {
		return ServerInfo{}, fmt.Errorf("cannot log in to server %q: %w", s.Name, h.secrets.Error(err))
	}
	nameTools(info.Tools)
	return info, nil
}

// Logout forgets a login that [Host.Login] saved, and reports whether there was one.
func (h *Host) Logout(ctx context.Context, s Server, as string) (found bool, err error) {
	account, err := h.personalAccount(s, as)
	if err != nil {
		return false, err
	}
	return account.LogOut(ctx)
}

func (h *Host) personalAccount(s Server, as string) (*authorizer, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	switch {
	case s.URL == "":
		return nil, fmt.Errorf("server %q has no url, and so no login; a command takes its credentials in env", s.Name)
	case s.OAuth == nil:
		return nil, fmt.Errorf("server %q uses no login; add oauth = true to its block", s.Name)
	case s.OAuth.Grant == grantClientCredentials:
		return nil, fmt.Errorf("server %q uses its client's own credentials, so nobody logs in; "+
			"`sweep tools` shows whether they work", s.Name)
	}
	return h.authorizer(s, map[string]string{s.loginKey(): as})
}
