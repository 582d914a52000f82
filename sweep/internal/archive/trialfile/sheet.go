package trialfile

import (
	"errors"
	"io"
	"strings"

	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Quote writes text as a CSV cell that is harmless in a spreadsheet.
func Quote(text string) string { return string(csvFormat{}.text(nil, text)) }

// Text is what a cell says, without its padding and the escape that [Quote] gives a formula.
func Text(cell string) string { return strings.TrimSpace(unescapeFormula(strings.TrimSpace(cell))) }

// Truth reads a cell of a pass column. One that says neither, such as an empty one, is [result.Error].
func Truth(cell string) (outcome result.Outcome, ok bool) { return outcomeOf(cell) }

// An Exchange is what a trial was asked, and what it answered.
type Exchange struct{ Prompt, Answer string }

// Exchanges reads the prompt and answer columns of some trials, from the file that set was read from.
// It returns none for a file that has no answer column.
func Exchanges(path string, set *trial.Set, cells []trial.Cell) (map[trial.Cell]Exchange, error) {
	found := map[trial.Cell]Exchange{}
	if inner := soleFile(path); inner != "" {
		path = inner
	}
	if len(cells) == 0 || !isFile(path) || peerReader(path) != nil {
		return found, nil
	}
	rows, err := dataset.Open(path, dataset.Options{Want: requiredColumns})
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	wanted := map[trial.Cell]bool{}
	for _, cell := range cells {
		wanted[cell] = true
	}
	for cell := range trial.Cell(len(set.Trials)) { // each row is a trial
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if !wanted[cell] {
			continue
		}
		answer, ok := rows.Column("answer")
		if !ok {
			continue
		}
		exchange := Exchange{Answer: strings.Clone(Text(row.Cells[answer]))}
		if prompt, ok := rows.Column("prompt"); ok {
			exchange.Prompt = strings.Clone(Text(row.Cells[prompt]))
		}
		found[cell] = exchange
	}
	return found, nil
}
