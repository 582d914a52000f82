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

// watchPrivateMemory samples a process until peakMiB is called, since Linux keeps no peak of this figure.
func watchPrivateMemory(pid int) (peakMiB func() float64) {
	stop, peak := make(chan struct{}), make(chan float64)
	go func() {
		most := 0
		for tick := time.Tick(10 * time.Millisecond); ; {
			var size, resident, mapped int // in pages
			statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
			_, _ = fmt.Sscan(string(statm), &size, &resident, &mapped) // all 0 once the process has ended
			most = max(most, resident-mapped)
			select {
			case <-tick:
			case <-stop:
				peak <- float64(most*os.Getpagesize()) / (1 << 20)
				return
			}
		}
	}()
	return func() float64 {
		close(stop)
		return <-peak
	}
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
