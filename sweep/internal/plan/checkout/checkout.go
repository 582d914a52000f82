// Package checkout copies a git repository as it stands at a ref, leaving the repository itself alone.
package checkout

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sweep/sweep/loop"
)

// A Checkout is a temporary copy.
type Checkout struct {
	// Path is the place in the copy of the path that was asked for.
	Path     string
	Revision string
	remove   func() error
}

// At copies the repository that holds a path.
func At(ctx context.Context, path, ref string) (*Checkout, error) {
	dir := path
	file := ""
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		dir = filepath.Dir(path)
		file = filepath.Base(path)
	}
	top, err := git(ctx, dir, nil, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("%w\nGive a file of exported trials, or keep the experiment files in a git repository",
			err)
	}
	prefix, err := git(ctx, dir, nil, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	tree, err := git(ctx, dir, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return nil, errors.New("there is no such git ref or file\nA CI checkout often has one commit only: " +
			"fetch the ref first, or set the fetch depth to 0")
	}
	scratch, remove, err := loop.TempDir("against")
	if err != nil {
		return nil, err
	}
	root := filepath.Join(scratch, "tree")
	c := &Checkout{Path: filepath.Join(root, prefix, file), Revision: "tree " + tree, remove: remove}
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	if _, err = git(ctx, top, index, "read-tree", tree); err == nil {
		_, err = git(ctx, top, index, "checkout-index", "--all", "--ignore-skip-worktree-bits",
			"--prefix="+filepath.ToSlash(root)+"/")
	}
	if _, absent := os.Stat(c.Path); err == nil && absent != nil {
		err = fmt.Errorf("%s does not exist at that ref\nCompare against a ref that has the experiment files",
			filepath.Join(prefix, file))
	}
	if err != nil {
		return nil, errors.Join(err, c.Remove())
	}
	return c, nil
}

// Remove deletes the copy.
func (c *Checkout) Remove() error { return c.remove() }

// WorkingRevision is a hash of the working tree, uncommitted changes included.
// It passes over the files that a run itself writes.
func WorkingRevision(ctx context.Context, dir string, isOutput func(file string) bool) (string, error) {
	up, err := git(ctx, dir, nil, "rev-parse", "--show-cdup")
	if err != nil {
		return "", err
	}
	top := filepath.Join(dir, up)
	head, err := git(ctx, top, nil, "rev-parse", "HEAD^{tree}")
	if err != nil {
		return "", err
	}
	status, err := git(ctx, top, nil, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for entry := range strings.SplitSeq(status, "\x00") {
		if len(entry) < len("XY n") {
			continue
		}
		path := filepath.Join(top, entry[3:])
		if isOutput(path) {
			continue
		}
		fmt.Fprintf(hash, "%s\x00", entry[3:])
		if file, err := os.Open(path); err == nil { // a deleted file counts by its name alone
			_, _ = io.Copy(hash, file)
			_ = file.Close()
		}
	}
	return "working " + head + " " + hex.EncodeToString(hash.Sum(nil)), nil
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimRight(string(out), "\r\n"), nil
}
