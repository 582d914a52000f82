package trialfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// The limits on what is read.
const (
	maxTrials     = 2_000_000
	maxVariants   = 20_000
	maxQuestions  = 500_000
	maxRepetition = 1_000_000
)

var errTooManyTrials = fmt.Errorf("more than %d trials; split the file", maxTrials)

// unnumbered is the repetition of a trial whose file does not say.
const unnumbered = -1

// A collector gathers trials for a set, keeping one copy of each name.
type collector struct {
	draft               trial.Set
	variants, questions names
	texts               map[string]string
	seen                map[trialKey]int32 // the line of each trial
	counts              map[trialKey]int32 // trials numbered so far, by variant and question
	fromZero            bool
}

type trialKey struct{ variant, question, repetition int32 }

// names numbers strings. Two spellings of one accent are one name.
type names struct {
	index map[string]int32
	list  []string
}

func (n *names) number(name string) int32 {
	if i, ok := n.index[name]; ok {
		return i
	}
	name = strings.Clone(name)
	composed := norm.NFC.String(name)
	i, ok := n.index[composed]
	if !ok {
		i = int32(len(n.list))
		n.list = append(n.list, name)
	}
	n.index[name], n.index[composed] = i, i
	return i
}

func newCollector(name string) *collector {
	return &collector{
		draft:     trial.Set{Name: name},
		variants:  names{index: map[string]int32{}},
		questions: names{index: map[string]int32{}},
		texts:     map[string]string{},
		seen:      map[trialKey]int32{},
		counts:    map[trialKey]int32{},
	}
}

// intern frees text from the row that it came in.
func (c *collector) intern(text string) string {
	kept, ok := c.texts[text]
	if !ok {
		kept = strings.Clone(text)
		c.texts[kept] = kept
	}
	return kept
}

// cause keeps as much of an error's text as a report shows.
func (c *collector) cause(text string) string {
	const longest = 300
	return c.intern(format.Clip(text, longest))
}

func (c *collector) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(c.draft.Warnings, warning) {
		c.draft.Warnings = append(c.draft.Warnings, warning)
	}
}

// add takes a trial from a line (0 if its file has none), and returns its variant.
func (c *collector) add(t result.Trial, line int) (*trial.Series, error) {
	switch {
	case t.Variant == "":
		return nil, errors.New("the variant is empty; give each row one, and remove rows of totals or units")
	case t.Question == "":
		return nil, errors.New("the question is empty; give each row one, and remove rows of totals or units")
	case t.Repetition < unnumbered || t.Repetition > maxRepetition:
		return nil, fmt.Errorf("repetition %d is not between 1 and %d", t.Repetition, maxRepetition)
	case len(c.draft.Trials) == maxTrials:
		return nil, errTooManyTrials
	}
	key := trialKey{variant: c.variants.number(t.Variant), question: c.questions.number(t.Question)}
	if key.variant == maxVariants {
		return nil, fmt.Errorf("more than %d variants; see that the variant column names setups and not trials, "+
			"or split the file", maxVariants)
	}
	if key.question == maxQuestions {
		return nil, fmt.Errorf("more than %d questions; see that the question column names questions and not "+
			"trials, or split the file", maxQuestions)
	}
	if !c.draft.HasUsers {
		t.UserCostUSD = result.Known(0)
	}
	t.Variant = c.variants.list[key.variant]
	t.Question = c.questions.list[key.question]
	if t.Repetition == unnumbered {
		c.counts[key]++
		t.Repetition = int(c.counts[key])
	}
	key.repetition = int32(t.Repetition)
	if first, again := c.seen[key]; again {
		return nil, errDuplicate(t, int(first))
	}
	c.seen[key] = int32(line)
	c.fromZero = c.fromZero || t.Repetition == 0
	c.draft.Trials = append(c.draft.Trials, t)
	if int(key.variant) == len(c.draft.Variants) {
		c.draft.Variants = append(c.draft.Variants, trial.Series{Name: t.Variant})
	}
	return &c.draft.Variants[key.variant], nil
}

func errDuplicate(t result.Trial, firstLine int) error {
	which := fmt.Sprintf("variant %q, question %q, repetition %d", t.Variant, t.Question, t.Repetition)
	if firstLine == 0 {
		return fmt.Errorf("duplicate trial: %s comes twice", which)
	}
	return fmt.Errorf("duplicate trial: %s is also on line %d; remove one, or number them apart", which, firstLine)
}

// finish indexes the trials. Variants have a label for each of axes.
func (c *collector) finish(axes []string) (*trial.Set, error) {
	if err := c.complete(axes); err != nil {
		return nil, err
	}
	return trial.NewSet(c.draft)
}

// complete settles what only the whole file can: how it counts repetitions, and the labels that it leaves out.
func (c *collector) complete(axes []string) error {
	c.warnOfLookalikes()
	if len(c.draft.Trials) == 0 {
		return errors.New("there are no trials in it")
	}
	if c.fromZero {
		for i := range c.draft.Trials {
			c.draft.Trials[i].Repetition++
		}
	}
	for i, name := range axes {
		levels := names{index: map[string]int32{}}
		for v := range c.draft.Variants {
			variant := &c.draft.Variants[v]
			if i == len(variant.Labels) {
				variant.Labels = append(variant.Labels, "")
			}
			variant.Labels[i] = levels.list[levels.number(cmp.Or(variant.Labels[i], trial.Unset))]
		}
		c.draft.Axes = append(c.draft.Axes, result.Axis{Name: name, Levels: levels.list})
	}
	return nil
}

// warnOfLookalikes points out a variant that a slip of the keyboard may have split in two.
func (c *collector) warnOfLookalikes() {
	seen := map[string]string{}
	for _, name := range c.variants.list {
		key := strings.TrimRight(strings.ToLower(norm.NFKC.String(name)), ".")
		if other, ok := seen[key]; ok {
			c.warn("%q and %q are read as two variants; if they are one, spell them alike", other, name)
			return
		}
		seen[key] = name
	}
}
