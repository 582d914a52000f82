package trial

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// CountRetried adds the trial that now stands in the place of one that a retry withdrew.
func CountRetried(retry *result.Retry, t *result.Trial) {
	if !IsGraded(t) {
		retry.Pending++
		return
	}
	retry.Replaced++
	retry.Variants[t.Variant]++
	if t.Outcome == result.Pass {
		retry.Passed++
	}
}

// RetryWarnings say what each retry replaced.
func RetryWarnings(retries []result.Retry) []string {
	var warnings []string
	for _, retry := range retries {
		text := fmt.Sprintf("--retry `%s` replaced %s", retry.Expr, format.Plural(retry.Replaced, "trial"))
		if retry.Replaced > 0 {
			var counts []string
			for _, name := range slices.Sorted(maps.Keys(retry.Variants)) {
				counts = append(counts, fmt.Sprintf("%s of %s", format.Count(retry.Variants[name]), name))
			}
			text += fmt.Sprintf(" (%s); %s of the new ones passed",
				format.List(counts, len(counts), "and"), format.Count(retry.Passed))
		}
		if retry.Pending > 0 {
			text += fmt.Sprintf(", and has %s still to replace", format.Count(retry.Pending))
		}
		warnings = append(warnings, text+". Running failures again flatters a variant, unless they were not its fault.")
	}
	return warnings
}
