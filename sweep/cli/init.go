package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/experiments"
	"github.com/sweep/sweep/sweep/internal/config/convert"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

const ignored = ".sweep/\nresults/\n.env\n"

func (c *console) initCommand() *cobra.Command {
	var from string
	command := &cobra.Command{
		Use: "init [DIR]", Short: "Write a working experiment", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("from") {
				return c.initFrom(from, pathIn(args, 0))
			}
			files, err := filesOf(experiments.Quickstart())
			if err != nil {
				return err
			}
			if err := c.writeStarter(pathIn(args, 0), files); err != nil {
				return err
			}
			c.suggestNext(pathIn(args, 0))
			return nil
		},
	}
	command.Flags().StringVar(&from, "from", "",
		"convert the promptfoo configuration, mcpServers file, Codex config.toml or MAVERIK folder at this `PATH`")
	return command
}

func (c *console) initFrom(path, dir string) error {
	converted, err := convert.ToExperiment(path, dir, c.getenv)
	if err != nil {
		return err
	}
	// A project often has its own, and the names are told below all the same.
	if _, err := os.Lstat(filepath.Join(dir, ".env.example")); err == nil {
		delete(converted.Files, ".env.example")
	}
	if err := c.writeStarter(dir, converted.Files); err != nil {
		return err
	}
	c.warn(converted.Warnings)
	if converted.IsEmpty {
		return fmt.Errorf("no test could be converted whole, so there is nothing to run yet; finish the suite in %s",
			filepath.Join(dir, "sweep.hcl"))
	}
	c.suggestNext(dir)
	if len(converted.Secrets) > 0 {
		c.tell("\nNo secret's value was copied. First export these, or put them in %s:\n  %s",
			filepath.Join(dir, ".env"), strings.Join(converted.Secrets, "\n  "))
	}
	return nil
}

func filesOf(folder fs.FS) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(folder, name)
		}
		return err
	})
	return files, err
}

// writeStarter writes all of some files, by slash-separated name, or none if one is there already.
func (c *console) writeStarter(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists already, so nothing was written\nName a new folder: sweep init DIR",
				filepath.Join(dir, name))
		}
	}
	if _, err := os.Lstat(filepath.Join(dir, ".gitignore")); errors.Is(err, fs.ErrNotExist) {
		files[".gitignore"] = []byte(ignored)
	} else {
		defer c.tell("Add .sweep/, results/ and .env to your .gitignore.")
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if err := folder.CheckWritable(filepath.Dir(path)); err != nil {
			return err
		}
		if err := folder.WriteFile(path, func(w io.Writer) error { _, err := w.Write(files[name]); return err }); err != nil {
			return err
		}
		fmt.Fprintln(c.stdout, "Wrote", text.Safe(path))
	}
	return nil
}

func (c *console) suggestNext(dir string) {
	if dir == "." {
		dir = ""
	}
	c.tell("\nSee the bill:  sweep plan %s\nRun it:        sweep apply %s", dir, dir)
}
