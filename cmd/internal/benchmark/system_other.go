//go:build !linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"time"
)

func supported() error {
	return errors.New("the benchmark needs Linux; run it in a container or a virtual machine")
}

func isolate(*exec.Cmd)                      {}
func raiseLoopback() error                   { return supported() }
func childrenCPU(int) (time.Duration, error) { return 0, supported() }
func peakMiB(*os.ProcessState) float64       { return 0 }
