package trialfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A setup is how another tool tells one of its variants from the rest: a label for each axis.
type setup map[string]string

// A peer collects another tool's trials, under names made from what varies between its setups.
type peer struct {
	*collector
	axes   []string
	names  []string   // by setup
	labels [][]string // by setup
	cached int        // trials answered from the tool's own cache
}

// newPeer names each setup. The first of axes serves where none varies.
func newPeer(name string, axes []string, setups []setup) *peer {
	p := &peer{collector: newCollector(name)}
	p.axes = slices.DeleteFunc(slices.Clone(axes), func(axis string) bool {
		return !slices.ContainsFunc(setups, func(s setup) bool { return s[axis] != setups[0][axis] })
	})
	if len(p.axes) == 0 {
		p.axes = axes[:1]
	}
	levels := make([]distinct, len(p.axes))
	for _, s := range setups {
		var labels, parts []string
		for i, axis := range p.axes {
			label := levels[i].name(s[axis],
				strings.NewReplacer(",", ";", "=", ":").Replace(shortText(cmp.Or(s[axis], "unset"))))
			labels = append(labels, label)
			parts = append(parts, axis+"="+label)
		}
		if len(p.axes) == 1 && p.axes[0] == axes[0] {
			parts = labels
		}
		p.names = append(p.names, strings.Join(parts, ","))
		p.labels = append(p.labels, labels)
	}
	return p
}

func (p *peer) addTo(setup int, t result.Trial) error {
	t.Variant = p.names[setup]
	t.Error = p.cause(t.Error)
	variant, err := p.add(t, 0)
	if err == nil {
		variant.Labels = p.labels[setup]
	}
	return err
}

func (p *peer) done(tool string) (*trial.Set, error) {
	if p.cached > 0 {
		p.warn("%d of %d trials were answered from %s's cache, so their cost, tokens and time are unknown, "+
			"and they may repeat other trials; run it without the cache",
			p.cached, len(p.draft.Trials), tool)
	}
	p.checkScores()
	return p.finish(p.axes)
}

// distinct gives different things different names, even if they would like the same one.
type distinct struct {
	names map[string]string
	uses  map[string]int
}

func (d *distinct) name(identity, wish string) string {
	if d.names == nil {
		d.names, d.uses = map[string]string{}, map[string]int{}
	}
	if name, ok := d.names[identity]; ok {
		return name
	}
	name := wish
	for d.uses[name] > 0 {
		d.uses[wish]++
		name = fmt.Sprintf("%s #%d", wish, d.uses[wish])
	}
	d.names[identity], d.uses[name] = name, 1
	return name
}

// shortText makes a name of a text.
func shortText(text string) string {
	const longest = 60
	runes := []rune(format.OneLine(text))
	if len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return string(runes)
}

// loose is any JSON value as text: a string's own, none for null, or else its JSON.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(l))
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	*l = loose(compact.String())
	return err
}

// plus is unknown if either part is.
func plus(a, b result.Number) result.Number { return result.Known(a.Float() + b.Float()) }

func orZero(n result.Number) result.Number {
	if n.IsKnown() {
		return n
	}
	return result.Known(0)
}

func passIf(passed bool) result.Outcome {
	if passed {
		return result.Pass
	}
	return result.Fail
}
