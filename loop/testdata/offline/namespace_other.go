//go:build !linux

package offline

import (
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("network namespaces need Linux")

// Isolate fails, as only Linux has network namespaces.
func Isolate(*exec.Cmd) error { return errNotLinux }

// RaiseLoopback fails, as only Linux has network namespaces.
func RaiseLoopback() error { return errNotLinux }
