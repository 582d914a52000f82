package config

import (
	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
)

func decodeOAuth(v value) *loop.OAuth {
	if !v.isMap() {
		if v.boolean() {
			return &loop.OAuth{}
		}
		return nil
	}
	field := v.record(nil, "client_id", "client_secret", "scopes", "grant", "redirect_url")
	oauth := &loop.OAuth{
		ClientID:     field("client_id").connection(""),
		ClientSecret: field("client_secret").credential("server." + v.b.label() + ".oauth.client_secret"),
		Scopes:       field("scopes").texts(),
		Grant:        field("grant").oneOf("authorization_code", "client_credentials"),
		RedirectURL:  field("redirect_url").text(),
	}
	field("client_secret").useSecrets()
	if oauth.Grant == "authorization_code" {
		oauth.Grant = ""
	}
	return oauth
}

// loginName admits what can be typed after --as without quotes.
var loginName = patterns.Lazy(`^[\pL\pN_][\pL\pN_.@+-]*$`)

// login reads an entry of credentials that names whose login a server is reached with.
func (e entry) login(s *server) (key, name string) {
	name = e.text()
	switch {
	case s.failed:
		e.spoil()
	case s.OAuth == nil:
		e.invalid("server.%s has no logins to choose from. Add oauth = true to it, or name one of its secrets here.", s.Name)
	case s.OAuth.Grant != "":
		e.invalid("Nobody logs in to server.%s, whose client acts for itself. "+
			"To use another client, name the secrets of its client_id and client_secret here.", s.Name)
	case !e.b.failed && !loginName().MatchString(name):
		e.invalid("A login's name is made of letters, digits and the marks _ . @ + -, as given to `sweep login --as`.")
	}
	return "server." + s.Name, name
}
