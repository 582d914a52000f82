package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
)

// What a server loads as is its identity, so a name that changed sides would make stored trials run again.
func TestTheSameNamesBecomeReferencesAsInTheFirstRelease(t *testing.T) {
	want := map[string]string{}
	for _, name := range strings.Fields(`X_KEY X_APIKEY X_TOKEN X_SECRET X_PASSWORD PGPASSWORD X_PASSWD X_PASS
		X_PASSPHRASE X_PAT X_AUTH X_AUTHORIZATION X_COOKIE X_CREDENTIAL X_CREDENTIALS`) {
		want[name] = loop.Secret("literal.server.s.env." + name)
	}
	for _, name := range strings.Fields(`X_KEYS X_SECRETS X_OTP X_PWD X_JWT X_SIG X_SIGNATURE X_SESSION X_BEARER
		X_APITOKEN X_AUTHTOKEN X_ACCESSTOKEN X_AUTHENTICATION TOKEN_FILE MAX_TOKENS CACHE_KEY MYKEY`) {
		want[name] = "value-of-" + name
	}
	var env strings.Builder
	for name := range want {
		fmt.Fprintf(&env, "%s = %q\n", name, "value-of-"+name)
	}
	source := "server \"s\" {\ncommand = [\"run\"]\nenv = {\n" + env.String() + "}\n}"
	same(t, files{"a.hcl": source}.load(t, Options{}).Servers[0].Env, want)
}
