//go:build unix

package toolbox

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestCloseEndsAStubbornServerBehindAShell(t *testing.T) {
	t.Parallel()
	config := program(t, "stubborn")
	config.Command = append([]string{"sh", "-c", `trap '' TERM; "$@"; true`, "wrapper"}, config.Command...)
	conn := connect(t, config)
	pid, err := strconv.Atoi(use(t, conn, "pid", "").Text)
	if err != nil {
		t.Fatal(err)
	}
	if err := conn.Close(); err != nil {
		t.Error(err)
	}
	eventually(t, "the grandchild is gone", func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}
