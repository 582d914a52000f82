//go:build !linux

package main

import (
	"errors"
	"os"
	"time"
)

func supported() error {
	return errors.New("the benchmark needs Linux; run it in a container or a virtual machine")
}

func childrenCPU(int) (time.Duration, error) { return 0, supported() }
func peakMiB(*os.ProcessState) float64       { return 0 }
func watchPrivateMemory(int) func() float64  { return func() float64 { return 0 } }
func bytesWritten() (int64, error)           { return 0, supported() }
