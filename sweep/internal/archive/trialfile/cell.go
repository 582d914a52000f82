package trialfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/result"
)

// isUnknown recognises the ways in which people and programs write a missing value.
func isUnknown(cell string) bool {
	if cell != "" && '0' <= cell[0] && cell[0] <= '9' {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unknown":
		return true
	}
	return false
}

// outcomeOf reads a truth value, as spreadsheets in the commoner languages write it.
func outcomeOf(cell string) (result.Outcome, bool) {
	switch strings.ToLower(cell) {
	case "1", "true", "t", "yes", "y", "pass", "passed", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar":
		return result.Pass, true
	case "0", "false", "f", "no", "n", "fail", "failed", "falsch", "faux", "falso", "onwaar":
		return result.Fail, true
	case "error":
		return result.Error, true
	}
	if isUnknown(cell) {
		return result.Error, true
	}
	switch v, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); {
	case err == nil && v == 1:
		return result.Pass, true
	case err == nil && v == 0:
		return result.Fail, true
	}
	return "", false
}

// agreedOutcome reads the pass column, which the outcome column must not contradict.
func agreedOutcome(pass, stated string) (result.Outcome, error) {
	outcome, ok := outcomeOf(pass)
	if !ok {
		return "", fmt.Errorf("pass is %.40q; write 1 or 0 (or true or false, yes or no), or leave it empty for an error", pass)
	}
	switch other := result.Outcome(strings.ToLower(stated)); other {
	case result.Pass, result.Fail, result.Error:
		if other != outcome {
			return "", fmt.Errorf("pass is %q but outcome is %q; make them agree, or remove the outcome column", pass, stated)
		}
	}
	return outcome, nil
}

func (t *table) measurement(cell, name string) (result.Number, error) {
	if isUnknown(cell) {
		return result.Number{}, nil
	}
	switch {
	case strings.HasSuffix(name, "_usd"):
		cell = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSuffix(cell, "USD"), "$"), "$")
	case strings.HasSuffix(name, "_ms"):
		cell = strings.TrimSuffix(cell, "ms")
	}
	v, err := t.rows.Number(cell)
	if err != nil {
		return result.Number{}, err
	}
	if v < 0 && name != "score" {
		return result.Number{}, fmt.Errorf("%s is below zero; leave the cell empty if it is unknown", cell)
	}
	return result.Known(v), nil
}

func (t *table) wholeNumber(cell string, limit float64) (int, error) {
	v, err := t.rows.Number(cell)
	if err == nil && (v != math.Trunc(v) || v < 0 || v > limit) {
		err = fmt.Errorf("%s is not a whole number up to %.0f", cell, limit)
	}
	return int(v), err
}
