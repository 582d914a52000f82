package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func supported() error { return nil }

// childrenCPU waits for a process to end, and returns the part of its rusage that
// its children used. Only /proc tells the two apart, and only until it is reaped.
func childrenCPU(pid int) (time.Duration, error) {
	err := error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
	}
	if err != nil {
		return 0, err
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	const cutime, cstime, tick = 13, 14, 10 * time.Millisecond // fields after the name
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	user, errUser := strconv.Atoi(string(fields[cutime]))
	system, errSystem := strconv.Atoi(string(fields[cstime]))
	return time.Duration(user+system) * tick, errors.Join(errUser, errSystem)
}

func peakMiB(state *os.ProcessState) float64 {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// bytesWritten is what this process, and the children that it has waited for, have written to files, pipes and sockets.
// The kernel's count for disks alone is no use: it takes a write of one page for one of up to 2 MiB.
func bytesWritten() (int64, error) {
	counts, err := os.ReadFile("/proc/self/io")
	if err != nil {
		return 0, err
	}
	var read, written int64
	_, err = fmt.Sscanf(string(counts), "rchar: %d\nwchar: %d", &read, &written)
	return written, err
}
