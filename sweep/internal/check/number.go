package check

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
)

var numberKind = &Kind{
	Name: "number",
	Attributes: []*Attribute{
		{Name: "value", Type: Decimal, Required: true, store: func(c *Check, v Value) { c.Value = v.Text }},
		{Name: "tolerance", Type: Amount, store: func(c *Check, v Value) { c.Tolerance = *cmp.Or(v.Number, new(0.0)) }},
	},
	Stage:    FromTranscript,
	Version:  1,
	validate: validateNumber,
	inputs:   answerOnly,
	grade:    ofAnswer(evaluateNumber),
}

// maxDigits keeps exact arithmetic cheap on an answer that is one endless number.
const maxDigits = 1000

func validateNumber(c Check) error {
	if c.Tolerance < 0 || math.IsNaN(c.Tolerance) || math.IsInf(c.Tolerance, 0) {
		return errors.New("the tolerance must be 0 or more")
	}
	_, err := expectedNumber(c.Value)
	return err
}

func expectedNumber(text string) (*big.Rat, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, errors.New("the expected value is empty; give the number that the answer must end with")
	}
	if parseDecimal(strings.TrimLeft(text, "+-")) != nil {
		if value, ok := new(big.Rat).SetString(text); ok {
			return value, nil
		}
	}
	return nil, fmt.Errorf("%q is not a number; write it like 1234.5", text)
}

func evaluateNumber(c Check, answer string) (bool, func() string, error) {
	want, err := expectedNumber(c.Value)
	if err != nil {
		return false, nil, err
	}
	got := finalNumber(answer)
	if got == nil {
		return false, func() string { return c.Value + ", and the answer has no plain final number" }, nil
	}
	// Decimal-exact, so that 1.1 is within 0.1 of 1.
	tolerance, _ := new(big.Rat).SetString(strconv.FormatFloat(c.Tolerance, 'f', -1, 64))
	gap := new(big.Rat).Sub(got, want)
	wanted := func() string { return c.Value + "; the final number is " + format.Clip(spellNumber(got), 60) }
	return gap.Abs(gap).Cmp(tolerance) <= 0, wanted, nil
}

func spellNumber(number *big.Rat) string {
	if decimals, exact := number.FloatPrec(); exact {
		return number.FloatString(decimals)
	}
	return number.RatString()
}
