package mcpservers

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

const marker = "-mcp-test-server"

// Command returns the command line of a server over stdio: the test binary
// itself. The kinds are those of [New], and:
//
//	exit-at-start  writes "fatal: " and the variables that args name to stderr, and exits with status 3
//	silent         never answers anything
//	noisy          echo, with a banner on stdout and 1 MiB on stderr before each reply
//	stubborn       echo and pid(); ignores the end of stdin and SIGTERM
//	deaf           echo and pid(); stops reading after a call of deafen()
//	serial         echo; reads nothing for half a second after each call
//
// args may begin with flags:
//
//	-speak VERSION      the one revision that it speaks
//	-on-discover WHAT   "ignore" or "exit"
//	-delay DURATION     waits before reading
//	-log FILE           appends its pid at each start
//	-needs FILE         exits at the start unless the file exists
func Command(kind string, args ...string) []string {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return append([]string{self, marker, kind}, args...)
}

// Main serves and exits if the process was started by a [Command], and otherwise returns at once.
func Main() {
	if len(os.Args) < 3 || os.Args[1] != marker {
		return
	}
	kind := os.Args[2]
	flags := flag.NewFlagSet(kind, flag.ExitOnError)
	speak := flags.String("speak", "", "")
	onDiscover := flags.String("on-discover", "", "")
	delay := flags.Duration("delay", 0, "")
	log := flags.String("log", "", "")
	needs := flags.String("needs", "", "")
	_ = flags.Parse(os.Args[3:])

	logStart(*log)
	if _, err := os.Stat(*needs); *needs != "" && err != nil {
		die(err.Error())
	}
	time.Sleep(*delay)
	server := newProgram(kind, flags.Args())
	server.Version = *speak
	if *onDiscover != "" {
		server.Intercept = mishandleDiscover(*onDiscover)
	}
	server.serveLines(os.Stdin, os.Stdout, func(line []byte) {
		if kind == "deaf" && bytes.Contains(line, []byte(`"deafen"`)) {
			linger()
		}
		if kind == "serial" && bytes.Contains(line, []byte(`"tools/call"`)) {
			time.Sleep(500 * time.Millisecond)
		}
	})
	if kind == "stubborn" {
		linger()
	}
	leave(0)
}

func newProgram(kind string, args []string) *Server {
	switch kind {
	case "exit-at-start":
		for i, name := range args {
			args[i] = name + "=" + os.Getenv(name)
		}
		die(strings.Join(append(args, "cannot start"), " "))
	case "silent":
		_, _ = io.Copy(io.Discard, os.Stdin)
		leave(0)
	case "noisy":
		fmt.Println("Welcome to the noisy server!")
		return &Server{Tools: []Tool{echoTool}, Intercept: func(*Call) string {
			fmt.Fprint(os.Stderr, strings.Repeat("fifteen letters\n", 1<<16))
			return ""
		}}
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		return &Server{Tools: []Tool{echoTool, pidTool}}
	case "serial":
		return New("echo")
	case "deaf":
		return &Server{Tools: append(namedTools("deafen"), echoTool, pidTool)}
	}
	return New(kind, args...)
}

func mishandleDiscover(how string) func(*Call) string {
	return func(c *Call) string {
		if c.Method == "server/discover" && how == "exit" {
			die("expected initialize")
		} else if c.Method == "server/discover" {
			linger()
		}
		return ""
	}
}

func logStart(path string) {
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		die(err.Error())
	}
	defer file.Close()
	fmt.Fprintln(file, os.Getpid())
}

// linger outlasts any test, yet not for ever should one fail to end it.
func linger() {
	time.Sleep(15 * time.Minute)
	leave(1)
}

func die(reason string) {
	fmt.Fprintln(os.Stderr, "fatal:", reason)
	leave(3)
}

// leave exits without the second's sleep that os.Exit(0) takes under the race detector.
func leave(status int) { syscall.Exit(status) }
