package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func deskProject(t *testing.T, block string, reply func(fakeapi.Request) fakeapi.Reply) (*project, *fakeapi.Server) {
	fake := fakeapi.New(t, "openai", reply)
	hcl := model("m", "openai", fake) + block + suite(16, "") + experiment("servers = [server.desk]", "repetitions = 1")
	return newProject(t, hcl), fake
}

var addressToVisit = regexp.MustCompile(`(?m)^http\S+$`)

// logIn plays the person, whose browser is on this machine unless they paste.
func (p *project) logIn(code int, paste bool, args ...string) *process {
	p.t.Helper()
	run := p.command(append([]string{"login", "desk", "--no-browser"}, args...)...)
	input, err := run.StdinPipe()
	p.check(err)
	p.check(run.Start())
	run.awaits("press Enter")
	browser := http.Client{}
	if paste {
		browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	page, err := browser.Get(addressToVisit.FindString(run.stderr.String()))
	p.check(err)
	p.check(page.Body.Close())
	if paste {
		fmt.Fprintf(input, "what now?\n %s \r\n", page.Header.Get("Location"))
	}
	return run.ends(code)
}

// savedLogins returns the files of logins, which must be their owner's alone.
func (p *project) savedLogins() (paths []string) {
	home := strings.TrimPrefix(p.env[1], "HOME=")
	p.check(filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".json" {
			return err
		}
		paths = append(paths, path)
		info, err := entry.Info()
		if err == nil && runtime.GOOS != "windows" {
			equal(p.t, "a login's mode", info.Mode().Perm(), 0o600)
		}
		return err
	}))
	return paths
}

// wantNone looks for secrets in the project's files, in its transcripts, which are compressed, and in more texts.
func (p *project) wantNone(secrets []string, more ...string) {
	p.t.Helper()
	places := p.files()
	places["the export"] = p.run(0, "export", "--format", "jsonl").stdout.String()
	places["the output"] = strings.Join(more, "\n")
	for name, text := range places {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				p.t.Errorf("%s holds %s", name, secret)
			}
		}
	}
}

func TestALoginLastsAcrossAnExpiryAndIsWrittenNowhereElse(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	var expiry sync.Once
	p, fake := deskProject(t, g.block("true"), func(r fakeapi.Request) fakeapi.Reply {
		expiry.Do(func() { g.end("access") })
		return calling("whoami", "{}")(r)
	})
	p.run(1, "apply", "--yes").says(`server "desk" needs a login`, "run `sweep login desk`")
	equal(t, "requests without a login", len(fake.Requests()), 0)

	login := p.logIn(0, false).says("Logged in to desk. It has 2 tools.")
	equal(t, "saved logins", len(p.savedLogins()), 1)
	traces := collectTraces(p)
	p.env = append(p.env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	run := p.run(0, "apply", "--yes", "--concurrency", "16", "--debug-wire=wire.log")
	for _, record := range p.records() {
		equal(t, "the answer", record.Answer, "yes me with Bearer [redacted]")
	}
	equal(t, "requests", len(fake.Requests()), 32)
	g.locked(func() { equal(t, "refreshes", g.renewals, 1) })
	equal(t, "the wire log has the calls", strings.Contains(p.read("wire.log"), "me with Bearer [redacted]"), true)
	p.wantNone(g.secrets, login.stderr.String(), run.stdout.String(), run.stderr.String(), traces.raw.String())

	g.end("access")
	p.wantPlan(0, 0, "") // by the refresh token that the last process saved
	p.run(0, "logout", "desk").says("Logged out of desk.")
	p.run(0, "logout", "desk").says("There was no login to desk.")
	p.run(1, "plan").says("needs a login")
}

func TestProcessesRefreshOneLoginOnce(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	p, _ := deskProject(t, g.block("true"), yes)
	p.logIn(0, false)
	g.end("access")
	var runs []*process
	for range 4 {
		runs = append(runs, p.start("tools"))
	}
	for _, run := range runs {
		run.ends(0).says("whoami")
	}
	g.locked(func() { equal(t, "refreshes", g.renewals, 1) })
}

func TestQuestionsChooseWhoseLoginIsUsed(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	p, fake := deskProject(t, g.block("true"), calling("whoami", "{}"))
	p.edit(`prompt = "q1" }`, "\n prompt = \"q1\"\n credentials = { desk = \"admin\" }\n}")
	p.logIn(0, true).says("Paste the whole address", "Logged in to desk.")
	p.run(1, "apply", "--yes").says("needs the login of admin", "`sweep login desk --as admin`")
	equal(t, "requests without every login", len(fake.Requests()), 0)
	g.locked(func() { g.person = "admin" })
	p.logIn(0, true, "--as", "admin")
	p.apply(0)
	for _, record := range p.records() {
		equal(t, record.Question+" was asked as admin", strings.Contains(record.Answer, "admin"), record.Question == "q1")
	}
}

func TestALapsedLoginIsWaitedOut(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	var lapse sync.Once
	p, fake := deskProject(t, g.block("true"), func(r fakeapi.Request) fakeapi.Reply {
		lapse.Do(func() {
			g.end("access", "refresh")
			g.locked(func() { g.outage = 1 })
		})
		return calling("whoami", "{}")(r)
	})
	p.logIn(0, false)
	run := p.start("apply", "--yes", "--json").awaits("sweep login desk")
	p.logIn(0, false)
	equal(t, "passes", run.ends(0).experiment().Variants[0].Passed, 16)
	equal(t, "requests", len(fake.Requests()), 32)
	p.wantNone(g.secrets, run.stderr.String())
}

func TestTheNextLoginAsksForScopesThatACallLacked(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	p, _ := deskProject(t, g.block("true"), calling("erase", "{}"))
	p.logIn(0, false)
	run := p.run(4, "apply", "--yes", "--json").says(`needs the scopes \"write\"`)
	equal(t, "failures", run.experiment().Variants[0].Failed, 0)
	p.logIn(0, false)
	equal(t, "passes", p.apply(0).Variants[0].Passed, 16)
}

func TestAClientWithItsOwnCredentialsNeedsNobody(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.openLists = true
	block := g.block(`{ grant = "client_credentials", client_id = "robot", client_secret = secret("ROBOT") }`)
	p, fake := deskProject(t, block, calling("erase", "{}"))
	p.run(1, "apply", "--yes").says("the secret ROBOT is not set")
	p.write(".env", "ROBOT=a-wrong-secret")
	p.run(1, "apply", "--yes").says(`server "desk" turns its client away`, "invalid_grant")
	equal(t, "requests with a wrong secret", len(fake.Requests()), 0)
	p.run(1, "login", "desk").says("nobody logs in")

	p.check(os.Remove(filepath.Join(p.dir, ".env")))
	p.env = append(p.env, "ROBOT="+robotSecret)
	equal(t, "passes after a step-up", p.apply(0, "--debug-wire=wire.log").Variants[0].Passed, 16)
	equal(t, "saved logins", len(p.savedLogins()), 0)
	p.wantNone(append(g.secrets, robotSecret))

	p.edit(`secret("ROBOT")`, `"`+robotSecret+`"`)
	p.wantPlan(0, 0, "")
	p.edit(`grant =`, `scopes = ["read"], grant =`)
	p.wantPlan(16, 0, "changed servers")
}

func TestAnAuditSaysWhichServerNeedsALogin(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	p := newProject(t, g.block("false"))
	audit := func() *process { return p.run(0, "audit", "sweep.hcl", "--json") }
	audit().says(`"needs_login": true`, "add oauth = true")
	p.run(1, "login", "desk").says("add oauth = true")
	p.edit("false", "true")
	audit().says(`"needs_login": true`, "sweep login desk")
	p.logIn(0, false)
	audit().says(`"outcome": "measured"`)
}

func TestALoginThatIsDeniedSavesNothing(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.person = ""
	p := newProject(t, g.block("true"))
	p.logIn(1, false).says("access was not granted", "access_denied")
	run := p.command("login", "desk", "--no-browser")
	run.Stdin = strings.NewReader("http://127.0.0.1:1/callback?code=old&state=earlier\n")
	p.check(run.Start())
	run.ends(1).says("does not answer this login")
	equal(t, "saved logins", len(p.savedLogins()), 0)
}

func TestMistakesInOAuthAreNamed(t *testing.T) {
	t.Parallel()
	const remote = `url = "http://127.0.0.1:1/mcp"` + "\n"
	for body, want := range map[string]string{
		`command = ["x"]` + "\noauth = true":                        "applies only to a url",
		remote + "oauth = true\nheaders = { authorization = \"\" }": "Sets the Authorization header itself",
		remote + `oauth = { grant = "client_credentials" }`:         "needs client_id and client_secret",
		remote + `oauth = { scopes = ["read write"] }`:              "is not one scope",
		remote + `oauth = { redirect_url = "https://a.test/b" }`:    "must be on this machine",
		remote + `oauth = { clientid = "a" }`:                       "client_id",
		remote:                                                      "has no logins to choose from",
		remote + "oauth = true":                                     "A login's name is",
	} {
		question := "suite \"s\" {\n question \"q\" {\n prompt = \"q\"\n credentials = { desk = \"a b\" }\n}\n}\n"
		newProject(t, "server \"desk\" {\n"+body+"\n}\n"+question).run(1, "validate").says(want)
	}
	p := newProject(t, "server \"desk\" {\n url = \"http://desk.invalid/mcp\"\n oauth = true\n}\n")
	p.run(1, "login", "desk").says("starts with https://")
	p.run(1, "login", "dusk").says("desk")
}
