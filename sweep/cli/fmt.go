package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

func (c *console) fmtCommand() *cobra.Command {
	var checkOnly bool
	command := &cobra.Command{
		Use: "fmt [PATH]", Short: "Format the experiment files, and list those that change", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := config.Files(pathIn(args, 0))
			if err != nil {
				return err
			}
			var errs []error
			untidy := false
			for _, file := range files {
				changed, err := formatFile(file, checkOnly)
				if changed && err == nil {
					untidy = true
					_, err = fmt.Fprintln(c.stdout, text.Safe(file))
				}
				errs = append(errs, err)
			}
			if checkOnly && untidy {
				errs = append(errs, errors.New("these files are not formatted; run `sweep fmt`"))
			}
			return errors.Join(errs...)
		},
	}
	command.Flags().BoolVar(&checkOnly, "check", false, "change nothing, and exit 1 if a file would change")
	return command
}

func formatFile(file string, checkOnly bool) (changed bool, err error) {
	source, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	formatted, err := config.Format(file, source)
	if err != nil || bytes.Equal(source, formatted) {
		return false, err
	}
	if checkOnly {
		return true, nil
	}
	return true, folder.WriteFile(file, func(w io.Writer) error {
		_, err := w.Write(formatted)
		return err
	})
}
