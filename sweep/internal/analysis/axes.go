package analysis

import (
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/result"
)

// labelVariants settles the axes. A file's variants may have no labels but
// their names, which give some if all are like "a=x,b=y" over the same axes.
func (t *table) labelVariants() {
	t.axes = make([]result.Axis, len(t.in.Axes))
	for i, axis := range t.in.Axes {
		t.axes[i] = result.Axis{Name: axis.Name, Levels: append([]string{}, axis.Levels...)}
	}
	if len(t.axes) == 0 {
		for _, name := range t.axesInNames() {
			t.axes = append(t.axes, result.Axis{Name: name, Levels: []string{}})
		}
	}
	names := t.axisNames()
	for _, s := range t.series {
		if len(s.Labels) != len(names) {
			axes, labels := splitName(s.Name)
			if s.Labels = nil; slices.Equal(axes, names) {
				s.Labels = labels
			}
		}
		for i, label := range s.Labels {
			if !s.Reference && !slices.Contains(t.axes[i].Levels, label) {
				t.axes[i].Levels = append(t.axes[i].Levels, label)
			}
		}
	}
}

func (t *table) axesInNames() []string {
	var shared []string
	for _, s := range t.series {
		if s.Reference {
			continue
		}
		axes, _ := splitName(s.Name)
		if axes == nil || shared != nil && !slices.Equal(axes, shared) {
			return nil
		}
		shared = axes
	}
	return shared
}

// splitName reads a name like "a=x,b=y". It returns nil for any other.
func splitName(name string) (axes, labels []string) {
	seen := map[string]bool{}
	for part := range strings.SplitSeq(name, ",") {
		axis, label, _ := strings.Cut(part, "=")
		if axis == "" || label == "" || strings.Contains(label, "=") || seen[axis] {
			return nil, nil
		}
		axes, labels, seen[axis] = append(axes, axis), append(labels, label), true
	}
	return axes, labels
}

func (t *table) axisNames() []string {
	names := make([]string, len(t.axes))
	for i, axis := range t.axes {
		names[i] = axis.Name
	}
	return names
}

func (t *table) labelsOf(s *series) map[string]string {
	labels := make(map[string]string, len(s.Labels))
	for i, label := range s.Labels {
		labels[t.axes[i].Name] = label
	}
	return labels
}
