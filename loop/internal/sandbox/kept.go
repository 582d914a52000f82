package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// scratchPlaces are the folders that start empty, as a program sees them.
var scratchPlaces = []string{Home, "/tmp"}

func keptFolder(spec Spec, place string) string {
	return filepath.Join(spec.Kept, filepath.Base(place))
}

// prepareKept makes the kept folders. It refuses a grant within a writable one, where a
// program could put a link on the way, and so choose what the next sandbox is shown.
func prepareKept(spec Spec) error {
	for _, path := range slices.Concat(spec.Read, spec.Write) {
		if covered(filepath.Dir(path), spec.Write) {
			return fmt.Errorf("%s lies within a path that the sandbox may write; give it only one of the two", path)
		}
	}
	for _, place := range scratchPlaces {
		if err := os.MkdirAll(keptFolder(spec, place), 0o700); err != nil {
			return err
		}
		// A program may have locked it.
		if err := os.Chmod(keptFolder(spec, place), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// keptArgs has bubblewrap mount the kept folders. Whatever is to be shown deep within one gets a
// fresh folder at the top, since bubblewrap would follow a link that an earlier program had left on the way.
func keptArgs(spec Spec, shown []string) []string {
	var args, tops []string
	for _, place := range scratchPlaces {
		args = append(args, "--bind", keptFolder(spec, place), place)
		for _, path := range shown {
			rest, within := strings.CutPrefix(filepath.Clean(path), place+"/")
			if top, _, deep := strings.Cut(rest, "/"); within && deep {
				tops = append(tops, place+"/"+top)
			}
		}
	}
	slices.Sort(tops)
	for _, top := range slices.Compact(tops) {
		args = append(args, "--tmpfs", top)
	}
	return args
}
