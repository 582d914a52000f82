package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
)

// HashFile returns a file's hash as [Project.Files] holds it.
func HashFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// ChangedFiles names the first few files that differ between two sets of hashes.
func ChangedFiles(then, now map[string]string) []string {
	const listed = 5
	either := map[string]string{}
	maps.Copy(either, then)
	maps.Copy(either, now)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool {
		return then[name] == now[name]
	})
	if len(changed) > listed {
		changed = append(changed[:listed], fmt.Sprintf("and %d more", len(changed)-listed))
	}
	return changed
}
