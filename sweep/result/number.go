package result

import (
	"encoding/json"
	"math"
	"strconv"
)

// A Number is a measurement that may be unknown. Its zero value is unknown,
// so a figure that nobody set can never pass for 0. JSON spells unknown as null.
type Number struct {
	// The float's bits, flipped so that all zeros is a NaN. A million trials
	// hold many of these, which rules out a pointer or a flag.
	flipped uint64
}

// Known returns v as a Number. NaN and the infinities are unknown.
func Known(v float64) Number {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return Number{}
	}
	return Number{^math.Float64bits(v)}
}

// IsKnown reports whether n has a value.
func (n Number) IsKnown() bool { return n.flipped != 0 }

// Float returns n's value, or NaN if it is unknown.
func (n Number) Float() float64 { return math.Float64frombits(^n.flipped) }

// Equal reports whether n and other are the same value, or both unknown.
func (n Number) Equal(other Number) bool { return n == other }

// String returns the value, or "unknown".
func (n Number) String() string {
	if !n.IsKnown() {
		return "unknown"
	}
	return strconv.FormatFloat(n.Float(), 'g', -1, 64)
}

// MarshalJSON implements [json.Marshaler].
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.IsKnown() {
		return []byte("null"), nil
	}
	return json.Marshal(n.Float())
}

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Number) UnmarshalJSON(data []byte) error {
	value := math.NaN() // null leaves it so
	err := json.Unmarshal(data, &value)
	*n = Known(value)
	return err
}

// An Estimate is a mean with its 95% interval, unless its place says otherwise.
type Estimate struct {
	Mean Number `json:"mean"`
	Low  Number `json:"low"`
	High Number `json:"high"`
}
