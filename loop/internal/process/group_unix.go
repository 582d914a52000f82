//go:build unix

package process

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// watchdogScript waits for the end of its stdin, which comes however we die,
// and then kills its own process group. Linux's parent-death signal would
// reach the child alone, and other systems have none.
const watchdogScript = `trap '' TERM INT HUP; read _; kill -s KILL 0`

// A group is a child's process group.
type group struct {
	id       int
	watchdog *exec.Cmd // nil on a system with no shell
	lifeline io.Closer // the watchdog's stdin, held so that it stays open

	mu       sync.Mutex
	strays   []*os.Process // descendants in other groups
	released bool          // from now on id may be another's
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &group{id: cmd.Process.Pid}
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Dir, watchdog.Env = "/", []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if lifeline, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		g.watchdog, g.lifeline = watchdog, lifeline
	}
	return g, nil
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }
func (g *group) kill()      { g.signal(syscall.SIGKILL) }

func (g *group) signal(signal syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.released {
		return
	}
	_ = syscall.Kill(-g.id, signal)
	for _, stray := range g.strays {
		_ = stray.Signal(signal)
	}
}

// release kills what is left of the group, once its leader has exited.
func (g *group) release() {
	g.kill()
	g.mu.Lock()
	g.released = true
	for _, stray := range g.strays {
		_ = stray.Release()
	}
	g.mu.Unlock()
	if g.watchdog != nil {
		_ = g.lifeline.Close()
		_ = g.watchdog.Wait()
	}
}

// noteDescendants finds those that have left the group, such as a detached
// browser, while their parents still lead to them. Only Linux lists them.
func (g *group) noteDescendants() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.released {
		return
	}
	for queue := childrenOf(g.id); len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		queue = append(queue, childrenOf(pid)...)
		if id, err := syscall.Getpgid(pid); err != nil || id == g.id {
			continue
		}
		if stray, err := os.FindProcess(pid); err == nil {
			g.strays = append(g.strays, stray)
		}
	}
}

func childrenOf(pid int) []int {
	var children []int
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread may have ended since
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}
