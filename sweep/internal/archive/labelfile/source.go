// Package labelfile reads and extends a file of people's verdicts on trials, and draws the trials for them to judge.
package labelfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A Source is the trials that labels are about.
type Source struct {
	Set *trial.Set
	// Path is the file that Set was read from, or empty for a stored run.
	Path string
}

// Exchanges returns what some trials were asked and answered, where the source holds that.
func (s Source) Exchanges(cells []trial.Cell) (map[trial.Cell]trialfile.Exchange, error) {
	if s.Set.Transcripts == nil {
		return trialfile.Exchanges(s.Path, s.Set, cells)
	}
	found := map[trial.Cell]trialfile.Exchange{}
	for _, cell := range cells {
		record, err := s.Set.Record(cell)
		if err != nil {
			return nil, err
		}
		if record == nil {
			continue
		}
		var turns []string
		history := ""
		for _, step := range record.Steps {
			switch step.Kind {
			case loop.StepUser:
				turns = append(turns, step.Text)
			case loop.StepHistory:
				history += step.Role + ": " + step.Text + "\n\n"
			}
		}
		exchange := trialfile.Exchange{Prompt: record.Prompt, Answer: record.Answer}
		if len(turns) > 1 {
			exchange.Prompt = strings.Join(turns, "\n\n")
		}
		if record.UserInstructions != "" {
			exchange.Prompt = dialogue(record)
		}
		if given := record.Given; given != nil && len(given.Attachments) > 0 {
			history += trial.AttachmentNote(given.Attachments) + "\n\n"
		}
		exchange.Prompt = history + exchange.Prompt
		found[cell] = exchange
	}
	return found, nil
}

// dialogue is what came before the answer. A simulated user's words make no sense without the agent's.
func dialogue(record *result.Record) string {
	lines := []string{"The user's instructions: " + record.UserInstructions}
	for _, turn := range (&loop.Instance{Steps: record.Steps}).Turns() {
		lines = append(lines, "User: "+cmp.Or(turn.Message, turn.Steps[0].Text), "Agent: "+turn.Answer)
	}
	return strings.Join(lines[:max(len(lines)-1, 1)], "\n\n")
}

// A trialID binds a label to what was judged. A part is empty where the source did not hold it.
type trialID struct {
	// question finds the trial after a spreadsheet has made a number or a date of the question's id.
	question string
	answer   string
	// finished tells a new trial that gave the same answer. If its label stood while the others' fell,
	// what was left would no longer be a random draw.
	finished string
}

// It starts with a letter, so that no spreadsheet takes it for a number.
var trialIDPattern = regexp.MustCompile(`^t([0-9a-f]{10})_([0-9a-f]{10})?_([0-9a-z]*)$`)

func (id trialID) String() string { return "t" + id.question + "_" + id.answer + "_" + id.finished }

func parseTrialID(cell string) (trialID, error) {
	if cell == "" {
		return trialID{}, nil
	}
	parts := trialIDPattern.FindStringSubmatch(strings.ToLower(cell))
	if parts == nil {
		return trialID{}, fmt.Errorf("%s is %.60q, which `sweep label` did not write; restore it, or empty the cell",
			idColumn, cell)
	}
	return trialID{question: parts[1], answer: parts[2], finished: parts[3]}, nil
}

func (s Source) idOf(cell trial.Cell, exchanges map[trial.Cell]trialfile.Exchange) trialID {
	t := &s.Set.Trials[cell]
	id := trialID{question: shortHash(t.Question)}
	if exchange, ok := exchanges[cell]; ok {
		id.answer = shortHash(bare(exchange.Answer))
	}
	if t.Finished > 0 {
		id.finished = strconv.FormatInt(t.Finished, 36)
	}
	return id
}

// contradicts reports whether two ids are known to be of different trials.
func (id trialID) contradicts(other trialID) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(id.answer, other.answer) || differ(id.finished, other.finished)
}

// bare is the same for an answer in the store and in a CSV export of it.
func bare(answer string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '"' || r == '\'' {
			return -1
		}
		return r
	}, trialfile.Quote(answer))
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(norm.NFC.String(text)))
	return hex.EncodeToString(sum[:5])
}
