package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// holderOf names another process that has a file open, a suspended one if there is any.
// Only Linux can tell, and only of the user's own processes.
func holderOf(path string) string {
	holder := "another process"
	file, err := os.Stat(path)
	if err != nil {
		return holder
	}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is sound
	for _, descriptor := range descriptors {
		process := filepath.Dir(filepath.Dir(descriptor))
		// The name comes first, since a look at some other file may hang.
		if link, _ := os.Readlink(descriptor); filepath.Base(link) != filepath.Base(path) {
			continue
		}
		info, err := os.Stat(descriptor)
		if err != nil || !os.SameFile(info, file) || filepath.Base(process) == strconv.Itoa(os.Getpid()) {
			continue
		}
		holder = fmt.Sprintf("`%s` (process %s", commandOf(process), filepath.Base(process))
		if status, _ := os.ReadFile(process + "/status"); strings.Contains(string(status), "State:\tT") {
			return holder + ", suspended)"
		}
		holder += ")"
	}
	return holder
}

// commandOf leaves out the arguments after a subcommand, which may hold secrets.
func commandOf(process string) string {
	line, _ := os.ReadFile(process + "/cmdline") // it may have ended
	words := strings.Split(string(line), "\x00")
	command := filepath.Base(words[0])
	if len(words) > 1 && words[1] != "" && strings.Trim(words[1], "abcdefghijklmnopqrstuvwxyz") == "" {
		command += " " + words[1]
	}
	return command
}
