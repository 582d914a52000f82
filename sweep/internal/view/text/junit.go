package text

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
	Out   string      `xml:"system-out,omitempty"`
	Err   string      `xml:"system-err,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test suite for each experiment, with a case for each gate's verdict and each
// variant. Only gates fail: a variant's case is an error if trials are in error or not run.
func JUnit(w io.Writer, report result.Report) error {
	all := junitSuites{Name: "sweep"}
	for i := range report.Experiments {
		suite := junitSuiteOf(&report.Experiments[i])
		for _, c := range suite.Cases {
			suite.count(c)
			all.count(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func (n *junitCounts) count(c junitCase) {
	switch n.Tests++; {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func junitSuiteOf(e *result.Experiment) junitSuite {
	suite := junitSuite{
		Name: oneLine(titled(e.Name, e.Simulated)),
		Out:  Safe(strings.Join(append([]string{e.Summary}, e.Notes...), "\n")) + "\n" + breakdownLines(e),
		Err:  Safe(strings.Join(e.Warnings, "\n")),
	}
	for _, g := range e.Gates {
		suite.Cases = append(suite.Cases, gateCase(suite.Name, g))
	}
	for i := range e.Variants {
		suite.Cases = append(suite.Cases, variantCase(suite.Name, &e.Variants[i], e.Scope))
	}
	return suite
}

func gateCase(suite string, g result.GateResult) junitCase {
	c := junitCase{Name: oneLine(g.Name), Class: suite + ".gates"}
	if g.Variant != "" {
		c.Name += ": " + oneLine(string(g.Variant))
	}
	problem := &junitProblem{Message: oneLine(string(g.Verdict) + ": " + g.Reason), Text: Safe(g.Reason)}
	switch {
	case g.Verdict == result.GatePass:
		c.Out = problem.Text
	case g.Verdict == result.GateFail:
		c.Failure = problem
	case g.Incomplete:
		c.Error = problem
	case g.Verdict == result.GateSkipped, g.PassInconclusive:
		c.Skipped = problem
	default:
		c.Failure = problem
	}
	return c
}

func variantCase(suite string, v *result.Variant, scope result.Scope) junitCase {
	c := junitCase{Name: oneLine(v.Name), Class: suite + ".variants"}
	c.Out = fmt.Sprintf("%s. Pass rate %s (95%% CI %s, about %s). Cost per trial %s.",
		tally(v), passRate(passOf(v).Mean), passInterval(passOf(v)), scopeOf(scope), usd(costOf(v).Mean))
	switch {
	case v.Errors > 0 || v.Status == result.StatusPartial:
		c.Error = &junitProblem{Message: tally(v)}
		for _, cause := range v.ErrorCauses {
			c.Error.Text += format.Plural(cause.Trials, "trial") + ": " + Safe(cause.Name) + "\n"
		}
	case v.Dropped != nil:
		c.Skipped = &junitProblem{
			Message: oneLine("dropped after " + format.Plural(v.Dropped.After, "trial") + ": " + v.Dropped.Reason),
		}
	}
	return c
}
