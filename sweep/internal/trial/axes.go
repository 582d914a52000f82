package trial

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/sweep/result"
)

// Unset is the label of a variant that a file gives none.
const Unset = "unset"

// labelVariants settles the axes. A file's variants may have no labels but
// their names, which give some if all are like "a=x,b=y" over the same axes.
func (s *Set) labelVariants() {
	declared := s.Axes
	if len(declared) == 0 {
		declared = s.axesInNames()
	}
	s.Axes = make([]result.Axis, len(declared))
	spellings := make([]map[string]string, len(declared)) // two spellings of one accent are one level
	for i, axis := range declared {
		s.Axes[i] = result.Axis{Name: axis.Name, Levels: append([]string{}, axis.Levels...)}
		spellings[i] = map[string]string{}
		for _, level := range axis.Levels {
			spellings[i][level] = level
		}
	}
	names := s.AxisNames()
	for v := range s.Variants {
		variant := &s.Variants[v]
		variant.Labels = labelsOn(names, variant)
		if variant.Reference {
			continue
		}
		for i, label := range variant.Labels {
			level := cmp.Or(spellings[i][label], spellings[i][norm.NFC.String(label)])
			if level == "" {
				level = label
				s.Axes[i].Levels = append(s.Axes[i].Levels, level)
				spellings[i][norm.NFC.String(label)] = level
			}
			variant.Labels[i] = level
		}
	}
}

// labelsOn returns a variant's labels, or those in its name, or nil.
func labelsOn(axes []string, variant *Series) []string {
	if len(variant.Labels) == len(axes) {
		return slices.Clone(variant.Labels)
	}
	if own, labels := splitName(variant.Name); slices.Equal(own, axes) {
		return labels
	}
	return nil
}

func (s *Set) axesInNames() []result.Axis {
	var shared []string
	for v := range s.Variants {
		if s.Variants[v].Reference {
			continue
		}
		own, _ := splitName(s.Variants[v].Name)
		if own == nil || shared != nil && !slices.Equal(own, shared) {
			return nil
		}
		shared = own
	}
	var axes []result.Axis
	for _, name := range shared {
		axes = append(axes, result.Axis{Name: name})
	}
	return axes
}

// splitName reads a name like "a=x,b=y". It returns nil for any other.
func splitName(name string) (axes, labels []string) {
	for part := range strings.SplitSeq(name, ",") {
		axis, label, found := strings.Cut(part, "=")
		if !found || axis == "" || slices.Contains(axes, axis) {
			return nil, nil
		}
		axes = append(axes, axis)
		labels = append(labels, cmp.Or(label, Unset))
	}
	return axes, labels
}

// AxisNames lists the axes in order.
func (s *Set) AxisNames() []string { return axisNames(s.Axes) }

// AxesOf maps each axis to a variant's label.
func (s *Set) AxesOf(variant *Series) map[string]string { return byAxis(s.Axes, variant.Labels) }

func axisNames(axes []result.Axis) []string {
	var names []string
	for _, axis := range axes {
		names = append(names, axis.Name)
	}
	return names
}

func byAxis(axes []result.Axis, labels []string) map[string]string {
	named := make(map[string]string, len(labels))
	for i, label := range labels {
		named[axes[i].Name] = label
	}
	return named
}

// NamesVariant reports whether asked is a name in full, or some of its labels, such as "model=small".
func NamesVariant(asked, name string) bool {
	labels := strings.Split(name, ",")
	return asked == name || !slices.ContainsFunc(strings.Split(asked, ","), func(label string) bool {
		return !strings.Contains(label, "=") || !slices.Contains(labels, label)
	})
}
