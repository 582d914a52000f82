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
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/trialfile"
)

// IsFile reports whether the argument of --against names a file of trials, rather than a ref.
func IsFile(against string) bool {
	if info, err := os.Stat(against); err == nil {
		return !info.IsDir() && trialfile.Looks(against)
	}
	return slices.Contains([]string{".csv", ".jsonl"}, filepath.Ext(against))
}

// A Checkout is a temporary copy.
type Checkout struct {
	// Path is the place in the copy of the path that was asked for.
	Path     string
	Revision string
	scratch  string
}

// At copies the repository that holds a path.
func At(ctx context.Context, path, ref string) (*Checkout, error) {
	dir, file := path, ""
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		dir, file = filepath.Dir(path), filepath.Base(path)
	}
	top, err := git(ctx, dir, nil, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("%w\nGive a file of exported trials, or keep the experiment files in a git repository", err)
	}
	prefix, err := git(ctx, dir, nil, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	tree, err := git(ctx, dir, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return nil, errors.New("there is no such git ref or file\nA CI checkout often has one commit only: fetch the ref first, or set the fetch depth to 0")
	}
	scratch, err := os.MkdirTemp("", "sweep-against-")
	if err != nil {
		return nil, err
	}
	root := filepath.Join(scratch, "tree")
	c := &Checkout{Path: filepath.Join(root, prefix, file), Revision: "tree " + tree, scratch: scratch}
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	if _, err = git(ctx, top, index, "read-tree", tree); err == nil {
		_, err = git(ctx, top, index, "checkout-index", "--all", "--ignore-skip-worktree-bits", "--prefix="+filepath.ToSlash(root)+"/")
	}
	if _, absent := os.Stat(c.Path); err == nil && absent != nil {
		err = fmt.Errorf("%s does not exist at that ref\nCompare against a ref that has the experiment files", filepath.Join(prefix, file))
	}
	if err != nil {
		return nil, errors.Join(err, c.Remove())
	}
	return c, nil
}

// Remove deletes the copy.
func (c *Checkout) Remove() error { return os.RemoveAll(c.scratch) }

// WorkingRevision is a hash of the working tree, uncommitted changes included.
// It passes over files whose paths start with one of skip, which a run itself writes.
func WorkingRevision(ctx context.Context, dir string, skip ...string) (string, error) {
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
		if slices.ContainsFunc(skip, func(prefix string) bool { return hasPrefix(path, prefix) }) || isOwnOutput(path) {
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

// isOwnOutput spots the file in `sweep apply > comment.md`.
func isOwnOutput(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		own, err := stream.Stat()
		return err == nil && os.SameFile(info, own)
	})
}

// hasPrefix takes in a folder's files, and a store's lock files.
func hasPrefix(path, prefix string) bool {
	absolute, err := filepath.Abs(prefix)
	return prefix != "" && err == nil &&
		(path == absolute || strings.HasPrefix(path, absolute+string(filepath.Separator)) || path == absolute+".lock" || path == absolute+".turn")
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimRight(string(out), "\r\n"), nil
}
