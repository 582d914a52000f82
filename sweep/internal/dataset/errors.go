package dataset

import (
	"errors"
	"fmt"
)

var (
	errTooManyCells   = fmt.Errorf("the table has more than %d cells; split it", maxCells)
	errTooManyRows    = fmt.Errorf("the table has more than the limit of %d rows; split it", maxRows)
	errTooManyColumns = fmt.Errorf("more than %d columns", maxColumns)
)

type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e *lineError) Unwrap() error { return e.err }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Errorf(format, args...)}
}

// located puts the file's name before an error, and its line if it has one.
func located(path string, err error) error {
	if _, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s %w", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func tooBig(what string, limit int) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB", what, limit>>20)
}
