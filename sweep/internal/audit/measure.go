package audit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/audit/catalogue"
	"github.com/sweep/sweep/sweep/internal/config/convert"
	"github.com/sweep/sweep/sweep/internal/fileio"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const (
	startTimeout   = time.Minute
	installTimeout = 3 * time.Minute
	// standIn is given for a missing variable, since most servers list their tools with any key.
	standIn = "sweep-audit-stand-in"
)

// A job is the work on one target.
type job struct {
	target
	rank    int
	server  loop.Server // confined, and given the variables that the target requires
	missing []string
	key     trial.Key
	finding *Finding
}

// A measurement is a finding without a test, as the store keeps it.
type measurement struct {
	Finding Finding `json:"finding"`
	// These are kept where the tools could not be listed, which more time or another secret might mend.
	TimedOutAfter time.Duration `json:"timed_out_after,omitempty"`
	Secrets       string        `json:"secrets,omitempty"`
}

func (a *session) newJob(rank int, t target) *job {
	j := &job{target: t, rank: rank}
	if t.Server != nil {
		j.server = a.Confinement.apply(*t.Server)
	}
	var needed []string
	for _, name := range t.Requires {
		if j.server.Env[name] != "" {
			continue
		}
		needed = append(needed, name)
		if len(j.server.Command) > 0 {
			env := map[string]string{}
			maps.Copy(env, j.server.Env)
			env[name] = loop.Secret(name)
			j.server.Env = env
		}
	}
	for _, name := range append(needed, convert.SecretsOf(j.server)...) {
		if value, _ := a.secret(name); value == "" && !slices.Contains(j.missing, name) {
			j.missing = append(j.missing, name)
		}
	}
	essence := j.server
	essence.ToolPrices = nil
	j.key = keyOf(a, "measure", struct {
		Name, Problem, Files string
		Server               loop.Server
		Missing              []string
		Disabled             bool
		Obstacle             string
	}{t.Name, t.problem, a.filesOf(j.server), essence, j.missing, t.disabled, a.Confinement.forbids(j.server)})
	return j
}

// filesOf hashes the files that a server watches, and any script that its command names.
func (a *session) filesOf(s loop.Server) string {
	sum := sha256.New()
	add := func(file fs.File, err error) {
		if err == nil {
			_, _ = io.Copy(sum, file) // a file that cannot be read is the server's to complain of
			_ = file.Close()
		}
	}
	dir := fileio.Resolve(a.Dir, s.Dir)
	for _, arg := range s.Command {
		path := fileio.Resolve(fileio.Resolve(dir, s.Workdir), arg)
		isScript := slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".rb"}, filepath.Ext(arg))
		if info, err := os.Stat(path); isScript && err == nil && info.Mode().IsRegular() {
			add(os.Open(path))
		}
	}
	for _, pattern := range s.Watch {
		matches, _ := doublestar.FilepathGlob(fileio.Resolve(dir, pattern), doublestar.WithFilesOnly())
		slices.Sort(matches)
		for _, path := range matches {
			name, _ := filepath.Rel(dir, path)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !a.isOurs(path) {
				fmt.Fprintf(sum, "%q", filepath.ToSlash(name))
				add(os.Open(path))
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// isOurs recognises the files that an audit itself changes, and .env, whose values are in no identity.
func (a *session) isOurs(path string) bool {
	out, _ := filepath.Abs(a.OutDir)
	return filepath.Base(path) == ".env" || filepath.Base(filepath.Dir(path)) == ".sweep" || filepath.Dir(path) == out
}

func (a *session) timeout(j *job) time.Duration {
	switch {
	case a.Timeout > 0:
		return a.Timeout
	case installs(j.server):
		return installTimeout
	}
	return startTimeout
}

func (a *session) deadline(j *job) time.Time { return time.Now().Add(a.timeout(j)) }

func (a *session) secretsChecksum(j *job) string {
	var values []string
	for _, name := range convert.SecretsOf(j.server) {
		value, _ := a.secret(name)
		values = append(values, value)
	}
	return convert.Checksum(values)
}

// recall sets a job's finding if the store has one that still stands.
func (a *session) recall(j *job) error {
	m, err := fetch[measurement](a.store, j.key)
	if err != nil || m == nil {
		return err
	}
	if m.Finding.NeedsLogin {
		return nil // there may be one by now
	}
	if m.Finding.Stage != "" &&
		(a.RetryFailed || m.Secrets != a.secretsChecksum(j) || m.TimedOutAfter > 0 && a.timeout(j) > m.TimedOutAfter) {
		return nil
	}
	j.finding = &m.Finding
	return nil
}

func (a *session) measure(ctx context.Context, j *job) error {
	m := &measurement{
		Finding: Finding{
			Format: result.Format, Name: j.Name, Outcome: Skipped, Tools: []catalogue.Tool{}, Missing: j.missing,
		},
	}
	switch f := &m.Finding; {
	case j.problem != "":
		f.Outcome, f.Stage, f.Cause = Failed, "config", j.problem
	case j.disabled:
		f.Cause, f.Missing = "it is disabled in the list", nil
	case a.Confinement.forbids(j.server) != "":
		f.Cause = a.Confinement.forbids(j.server)
	case j.Server == nil && len(j.missing) == 0:
		f.Cause = "it has no server to measure; only a tester can try it"
	case j.Server == nil || len(j.missing) > 0 && slices.ContainsFunc(convert.SecretNames(j.server.URL), j.lacks):
		f.Cause = j.needs()
	default:
		if err := a.inspect(ctx, j, m); err != nil {
			return err
		}
	}
	if m.Finding.Stage != "" {
		m.Secrets = a.secretsChecksum(j)
	}
	if err := put(a.ledger.Writer, j.key, m); err != nil {
		return err
	}
	j.finding = &m.Finding
	a.ledger.Finished(m.Finding.Outcome == Failed)
	return nil
}

func (j *job) lacks(name string) bool { return slices.Contains(j.missing, name) }

func (j *job) needs() string { return "it needs " + strings.Join(j.missing, ", ") + " to be set" }

// A statedDeadline has a deadline that does not end it. The host keeps to
// it all the same, and then says how far the server got and what it wrote.
type statedDeadline struct {
	context.Context
	at time.Time
}

func (d statedDeadline) Deadline() (time.Time, bool) { return d.at, true }

func (a *session) inspect(ctx context.Context, j *job, m *measurement) error {
	host := loop.NewHost(loop.HostOptions{Dir: a.Dir, Wire: a.Wire, Secret: func(name string) (string, bool) {
		if j.lacks(name) {
			return standIn, true
		}
		return a.secret(name)
	}})
	defer host.Close()
	f := &m.Finding
	if box := j.server.Sandbox; box != nil {
		f.Sandbox, f.Network = box.Engine, &box.Network
	} else if len(j.server.Command) > 0 {
		f.Sandbox = NoSandbox
		f.Network = new(true)
	}
	info, err := host.Inspect(statedDeadline{ctx, a.deadline(j)}, j.server)
	if err == nil {
		err = f.describe(ctx, info)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	f.Outcome = Measured
	if _, f.NeedsLogin = errors.AsType[*loop.LoginError](err); f.NeedsLogin {
		f.Outcome = Skipped
		f.Cause = err.Error()
	} else if err != nil {
		f.Outcome = Failed
		f.Stage, f.Cause = diagnose(j.server, err)
		if errors.Is(err, context.DeadlineExceeded) {
			m.TimedOutAfter = a.timeout(j)
			f.Cause = strings.Replace(f.Cause, "in time: "+context.DeadlineExceeded.Error(),
				fmt.Sprintf("within %v (--timeout)", m.TimedOutAfter), 1)
		}
	}
	if len(j.missing) > 0 {
		f.Outcome = Skipped
		f.Cause = strings.TrimSuffix(j.needs()+"; with a stand-in, "+f.Cause, "; with a stand-in, ")
	}
	return nil
}

func (f *Finding) describe(ctx context.Context, info loop.ServerInfo) error {
	tools, err := catalogue.Measure(ctx, info.Tools)
	if err != nil {
		return &loop.ServerError{Stage: "list", Err: err}
	}
	f.Tools = tools
	f.CatalogueTokens = new(catalogue.Total(tools))
	f.TokenBasis = catalogue.Estimated
	f.StartupMS = result.Known(float64(info.Startup.Microseconds()) / 1000)
	f.ProtocolVersion = info.ProtocolVersion
	f.ServerName = info.Name
	f.ServerVersion = info.Version
	return nil
}

// installFailures are what npm, pnpm, uv and pip write when they cannot get a package.
var installFailures = []string{
	"npm error code E", "npm ERR! code E", "could not determine executable", "ERR_PNPM_", "No solution found",
	"Failed to fetch", "Failed to download", "Failed to build", "No matching distribution",
}

func diagnose(s loop.Server, err error) (stage, cause string) {
	failure, ok := errors.AsType[*loop.ServerError](err)
	if !ok {
		return "config", err.Error()
	}
	stage = failure.Stage
	cause = failure.Err.Error()
	inCause := func(sign string) bool { return strings.Contains(cause, sign) }
	if installs(s) && stage == "start" && slices.ContainsFunc(installFailures, inCause) {
		stage = "install"
	}
	return stage, cause
}
