package trial

import (
	"crypto/subtle"
	"slices"

	"github.com/sweep/sweep/loop"
)

// A Check is one check's identity, and what its grade counts for.
type Check struct {
	Key    Key    `json:"key"`
	Label  string `json:"label"`
	Judge  int    `json:"judge,omitempty"`  // in Manifest.Judges, from 1
	Priced bool   `json:"priced,omitempty"` // it looks at cost
	// SeesNames is set if it looks at servers' names, and SeesRecord if it is handed the whole record.
	SeesNames  bool `json:"sees_names,omitempty"`
	SeesRecord bool `json:"sees_record,omitempty"`

	// Version counts the corrections to its kind.
	Version int `json:"version,omitempty"`
	// Row is a hash of the row and tags in its record, which had none at version 0.
	Row Key `json:"row,omitzero"`
	// RowChanged is set once a run has seen Row change, so that no grade of version 0 stands any longer.
	RowChanged bool `json:"row_changed,omitempty"`

	// Rubric and Reference are a judge's, in Manifest.Texts, from 1.
	Rubric    int `json:"rubric,omitempty"`
	Reference int `json:"reference,omitempty"`

	Weight   *float64 `json:"weight,omitempty"` // nil is 1
	Optional bool     `json:"optional,omitempty"`
}

// Share is the check's weight in a trial's score.
func (c *Check) Share() float64 {
	if c.Weight == nil {
		return 1
	}
	return *c.Weight
}

// GradeKey is the identity of a check's grade of one of the variant's trials.
func (v *Variant) GradeKey(c *Check) Key { return v.GradeKeyAt(c, c.Version) }

// GradeKeyAt is the identity that the grade has at some version of the check.
func (v *Variant) GradeKeyAt(c *Check, version int) Key {
	key := c.Key
	mix := func(sees bool, part Key) {
		if sees {
			subtle.XORBytes(key[:], key[:], part[:])
		}
	}
	mix(c.Priced, v.Prices)
	mix(c.SeesNames, v.NamesKey)
	mix(c.SeesRecord, v.RecordKey)
	mix(c.SeesRecord && version > 0, c.Row)
	key[0] ^= byte(version)
	return key
}

// IsIsolated reports whether a trial has servers of its own, whose workdirs go with it.
func (v *Variant) IsIsolated() bool {
	return slices.ContainsFunc(v.Definition.Servers, func(s loop.Server) bool { return s.Isolation == "trial" })
}

// HasEndState reports whether a trial leaves more than its steps for a check to look at: files,
// which later trials may change, or the state of its fixtures.
func (v *Variant) HasEndState() bool {
	keeps := func(s loop.Server) bool { return s.Workdir != "" || len(s.State) > 0 }
	return v.IsIsolated() || slices.ContainsFunc(v.Definition.Servers, keeps)
}
