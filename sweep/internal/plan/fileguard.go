package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/djherbis/times"

	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

// A FileGuard notices a change in the files that identities were made from, even one that has been undone.
// It reads no file to do so: an edit, and the edit that puts it back, both leave their mark in the file's times.
// The zero value guards nothing. Once planning is over, it is safe for concurrent use.
type FileGuard struct {
	files    map[string]hashedFile
	patterns []*guardedPattern

	mu      sync.Mutex
	begun   atomic.Int64 // looks
	failure atomic.Pointer[error]
}

type hashedFile struct {
	stamp stamp
	hash  string
}

// A stamp is what the file system says of a file or a folder. It is zero for one that is not there.
type stamp struct {
	info fs.FileInfo
	// changed cannot be set back, as the time of modification can. Not every system has it.
	changed time.Time
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	s := stamp{info: info}
	if all := times.Get(info); all.HasChangeTime() {
		s.changed = all.ChangeTime()
	}
	return s
}

func (s stamp) equal(other stamp) bool {
	if s.info == nil || other.info == nil {
		return s.info == other.info
	}
	return s.changed.Equal(other.changed) && s.info.ModTime().Equal(other.info.ModTime()) &&
		s.info.Size() == other.info.Size() && os.SameFile(s.info, other.info)
}

// hash hashes a file, and guards it from then on.
func (g *FileGuard) hash(path string) (string, error) {
	if known, ok := g.files[path]; ok {
		return known.hash, nil
	}
	before := stampOf(path)
	hash, err := spec.HashFile(path)
	if err != nil {
		return "", err
	}
	if g.files == nil {
		g.files = map[string]hashedFile{}
	}
	g.files[path] = hashedFile{stamp: before, hash: hash}
	return hash, nil
}

// A guardedPattern is a watch pattern, which a new file may come to match.
type guardedPattern struct {
	hasher        *fileHasher
	base, pattern string
	// looked holds each folder that was listed, and each name that was tried.
	looked map[string]stamp
}

// Open implements [fs.FS].
func (p *guardedPattern) Open(name string) (fs.File, error) { return os.DirFS(p.base).Open(name) }

// ReadDir implements [fs.ReadDirFS].
func (p *guardedPattern) ReadDir(name string) ([]fs.DirEntry, error) {
	p.note(name)
	return fs.ReadDir(os.DirFS(p.base), name)
}

// Stat implements [fs.StatFS].
func (p *guardedPattern) Stat(name string) (fs.FileInfo, error) {
	p.note(name)
	return fs.Stat(os.DirFS(p.base), name)
}

func (p *guardedPattern) note(name string) {
	path := filepath.Join(p.base, name)
	if _, ok := p.looked[path]; !ok {
		p.looked[path] = stampOf(path)
	}
}

// walk visits the files that match and count.
func (p *guardedPattern) walk(visit func(path, name string) error) error {
	p.looked = map[string]stamp{}
	return doublestar.GlobWalk(p, p.pattern, func(name string, _ fs.DirEntry) error {
		if path := filepath.Join(p.base, name); p.hasher.counts(path, name, name == p.pattern) {
			return visit(path, name)
		}
		return nil
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
}

func (p *guardedPattern) mayHaveGrown() bool {
	for path, then := range p.looked {
		if !then.equal(stampOf(path)) {
			return true
		}
	}
	return false
}

// draftName is what another sweep command calls an output while it writes it.
var draftName = regexp.MustCompile(`^\..+\.\d+$`)

func (g *FileGuard) look() error {
	for path, file := range g.files {
		if now := stampOf(path); now.info == nil {
			return fileChanged(path, "was removed")
		} else if !now.equal(file.stamp) {
			return fileChanged(path, "was changed")
		}
	}
	for _, p := range g.patterns {
		if !p.mayHaveGrown() {
			continue
		}
		err := p.walk(func(path, _ string) error {
			_, known := g.files[path]
			if known || draftName.MatchString(filepath.Base(path)) || outputs.Of(p.hasher.dir).Has(path) {
				return nil
			}
			return fileChanged(path, "was added")
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func fileChanged(path, how string) error {
	return fmt.Errorf("%s %s during the run, and trials depend on it as a script or a watched file\n"+
		"Nothing that finished after that was stored. Apply again when the files are as you want them: "+
		"if they are as they were, it carries on. If the run itself writes that file, leave it out of watch", path, how)
}

// Check returns an error, then and ever after, if a file has changed before the call.
// Calls that come together share one look at the files.
func (g *FileGuard) Check() error {
	if len(g.files)+len(g.patterns) == 0 {
		return nil
	}
	before := g.begun.Load()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.Err() == nil && g.begun.Load() == before {
		g.begun.Add(1)
		if err := g.look(); err != nil {
			g.failure.Store(&err)
		}
	}
	return g.Err()
}

// Err is the error of an earlier [FileGuard.Check].
func (g *FileGuard) Err() error {
	if failure := g.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Start is called before the first trial. Until stop, it checks from time to time,
// which catches a file that comes and goes.
func (g *FileGuard) Start() (stop func()) {
	if len(g.files)+len(g.patterns) == 0 {
		return func() {}
	}
	g.forgiveRewrites()
	_ = g.Check() // it is kept for Err
	done := make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		const least, idleShare = 100 * time.Millisecond, 50
		for pause := least; ; {
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
			began := time.Now()
			_ = g.Check() // likewise
			pause = min(max(least, idleShare*time.Since(began)), 10*time.Second)
		}
	})
	return func() {
		close(done)
		polling.Wait()
	}
}

// forgiveRewrites takes the new times of files that are as they were, since no
// trial has run yet. A server's setup may well have written them again.
func (g *FileGuard) forgiveRewrites() {
	for path, file := range g.files {
		if now := stampOf(path); !now.equal(file.stamp) {
			if hash, _ := spec.HashFile(path); hash == file.hash {
				g.files[path] = hashedFile{stamp: now, hash: hash}
			}
		}
	}
}
