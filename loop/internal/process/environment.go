package process

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/sweep/sweep/loop/internal/credential"
)

var (
	basicNames = strings.Fields(`PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE TZ TMPDIR TEMP TMP
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
		SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
		VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION NVM_DIR VOLTA_HOME JAVA_HOME DOTNET_ROOT
		GOPATH GOROOT GOCACHE GOMODCACHE GOPROXY GOSUMDB GOFLAGS GOTOOLCHAIN CARGO_HOME RUSTUP_HOME
		DOCKER_HOST DOCKER_CONTEXT
		APPDATA LOCALAPPDATA COMSPEC HOMEDRIVE HOMEPATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA
		PROGRAMFILES SYSTEMDRIVE SYSTEMROOT USERNAME USERPROFILE WINDIR`)
	basicPrefixes = []string{"LC_", "XDG_", "NPM_CONFIG_", "PIP_", "UV_"}
	// plainNames only look like credentials.
	plainNames = strings.Fields(`TOKENIZERS_PARALLELISM GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE XAUTHORITY
		XDG_SESSION_ID XDG_SESSION_TYPE XDG_SESSION_CLASS XDG_SESSION_DESKTOP`)
	urlWithPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/:@\s]*:[^/\s]+@`) })
)

// Environment returns a child's variables as sorted NAME=value pairs: extra,
// over the harmless basics of our own environment (PATH, HOME, locale, temp,
// proxy and package-manager settings). Provider keys are never among the basics.
func Environment(extra map[string]string) []string {
	values := map[string]string{}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); isBasic(name) {
			values[canonical(name)] = value
		}
	}
	for name, value := range extra {
		values[canonical(name)] = value
	}
	env := make([]string, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}

// LoopbackWithoutProxy returns the variables that keep a child's requests to 127.0.0.1 away from a proxy.
// extra is as for [Environment].
func LoopbackWithoutProxy(extra map[string]string) map[string]string {
	hosts := cmp.Or(extra["no_proxy"], extra["NO_PROXY"], os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	if hosts != "*" {
		hosts = strings.TrimPrefix(hosts+",127.0.0.1", ",")
	}
	return map[string]string{"no_proxy": hosts, "NO_PROXY": hosts} // clients differ in which they read
}

func isBasic(name string) bool {
	name = strings.ToUpper(name)
	if slices.Contains(basicNames, name) {
		return true
	}
	// Package managers keep their credentials under the same prefixes as their settings.
	return slices.ContainsFunc(basicPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) &&
		(slices.Contains(plainNames, name) || !credential.Possible(name))
}

// WithoutCredentials returns the basics of an environment, and each other variable that
// is not named like a credential and holds no URL with a password. PATH is ours if it has none.
func WithoutCredentials(environ []string) []string {
	kept := []string{"PATH=" + os.Getenv("PATH")} // of two values, the later counts
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		secret := credential.Likely(name) || urlWithPassword().MatchString(value)
		if !secret || isBasic(name) || slices.Contains(plainNames, name) {
			kept = append(kept, pair)
		}
	}
	return kept
}

func canonical(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// LookPath finds a program as a child in dir with env would: a bare name on
// env's PATH, and any other relative to dir. The result is absolute.
func LookPath(name, dir string, env []string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	within := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	if filepath.Base(name) != name {
		return exec.LookPath(within(name))
	}
	var search string
	for _, pair := range env {
		if key, value, _ := strings.Cut(pair, "="); canonical(key) == "PATH" {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		if folder == "" {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(within(folder), name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%q: %w; install it, or give its path", name, exec.ErrNotFound)
}
