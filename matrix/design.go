package matrix

import (
	"iter"
	"slices"
)

func (e *expander) first() combination {
	c := make(combination, len(e.Axes))
	for i, axis := range e.Axes {
		c[i] = axis.at(0)
	}
	return c
}

// combinations walks the grid, the last axis fastest. It reuses the slice that it yields.
func (e *expander) combinations() iter.Seq[combination] {
	return func(yield func(combination) bool) {
		c, positions := e.first(), make([]int, len(e.Axes))
		for yield(c) {
			i := len(c) - 1
			for ; i >= 0; i-- {
				positions[i] = (positions[i] + 1) % len(e.Axes[i].Levels)
				if c[i] = e.Axes[i].Levels[positions[i]]; positions[i] > 0 {
					break
				}
			}
			if i < 0 {
				return
			}
		}
	}
}

func (e *expander) grid() error {
	if size := e.size(); size > maxCombinations {
		return settingError("",
			`the grid has %.0f combinations, and the limit is %d, of which %d may be variants; use fewer levels, or design = "latin" with samples`,
			size, maxCombinations, maxVariants)
	}
	for c := range e.combinations() {
		if err := e.add(c); err != nil {
			return err
		}
	}
	return nil
}

func (e *expander) oneAtATime(baseline combination) error {
	if baseline == nil {
		var err error
		if baseline, err = e.firstAllowed(); baseline == nil {
			return err
		}
	}
	if err := e.add(baseline); err != nil {
		return err
	}
	for i, axis := range e.Axes {
		c := slices.Clone(baseline)
		for _, c[i] = range axis.Levels {
			if err := e.add(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *expander) firstAllowed() (combination, error) {
	tried := 0
	for c := range e.combinations() {
		worked, err := e.work(c)
		if err != nil {
			return nil, err
		}
		if !worked.excluded {
			return c, nil
		}
		if tried++; tried == maxCombinations {
			return nil, settingError("exclude", "the first %d combinations are excluded; name a baseline to start from", tried)
		}
	}
	return nil, nil
}
