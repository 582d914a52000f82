package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/process"
)

// systemPaths are shown read-only. Most of /etc is left out: it holds keys, which root could read.
var systemPaths = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /nix/store
	/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/localtime /etc/os-release
	/etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/resolv.conf /etc/services /etc/protocols
	/etc/mime.types /etc/fonts /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/crypto-policies`)

// certificateVariables name files that a server with the network needs to trust a proxy.
var certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"}

// confinement is the part of the command line that every sandbox has.
func confinement() []string {
	args := []string{
		"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", Home,
	}
	for _, path := range systemPaths {
		args = append(args, "--ro-bind-try", path, path)
	}
	return args
}

func bubblewrap(spec Spec) (Launch, error) {
	bwrap, err := process.LookPath("bwrap", "", process.Environment(nil))
	if err != nil {
		return Launch{}, err
	}
	search := process.Environment(spec.Env)
	program, err := process.LookPath(spec.Command[0], spec.Dir, search)
	if err != nil {
		return Launch{}, err
	}
	needs := installation{env: search, dir: spec.Dir, links: map[string]string{}}
	if spec.Kept != "" {
		needs.dir = "/" // what an earlier program left in its folder must not decide what is shown
	}
	needs.addCommand(program, spec.Command[1:])
	for _, name := range spec.Toolchains {
		needs.addNamed(name)
	}

	args := append([]string{bwrap}, confinement()...)
	inherited := []string{"PATH", "PYENV_VERSION"}
	if spec.Network {
		args = append(args, "--share-net")
		inherited = append(inherited, certificateVariables...)
		for _, name := range certificateVariables {
			if path := os.Getenv(name); filepath.IsAbs(path) {
				needs.paths = append(needs.paths, path)
			}
		}
	}
	if spec.Kept == "" {
		args = append(args, mountArgs(spec, needs)...)
	} else {
		shown := slices.Concat(needs.paths, slices.Collect(maps.Keys(needs.links)), spec.Read, spec.Write)
		// A file that would be lost with the sandbox is better refused.
		args = slices.Concat(args, keptArgs(spec, shown), mountArgs(spec, needs), []string{"--remount-ro", "/"})
	}

	env := []string{}
	values := variables(spec, inherited)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if steersEngine(name) {
			args = append(args, "--setenv", name, values[name])
		} else {
			env = append(env, name+"="+values[name])
		}
	}
	args = slices.Concat(args, []string{"--chdir", spec.Dir, "--", program}, spec.Command[1:])
	return Launch{Run: process.Spec{Args: args, Env: env}}, nil
}

func mountArgs(spec Spec, needs installation) []string {
	var args []string
	shown := slices.Concat(systemPaths, spec.Read, spec.Write)
	slices.Sort(needs.paths)
	for _, path := range needs.paths {
		if !covered(path, shown) {
			args = append(args, "--ro-bind-try", path, path)
			shown = append(shown, path)
		}
	}
	for _, link := range slices.Sorted(maps.Keys(needs.links)) {
		if !covered(link, shown) {
			args = append(args, "--symlink", needs.links[link], link)
		}
	}
	if !covered(spec.Dir, shown) {
		args = append(args, "--dir", spec.Dir)
	}
	for _, given := range givenMounts(spec) {
		flag := "--ro-bind"
		if given.writable {
			flag = "--bind"
		}
		args = append(args, flag, given.path, given.path)
	}
	return args
}
