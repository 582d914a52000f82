package config

import (
	"strings"
	"testing"
)

func numberDataset(value, more string) string {
	return more + "\nprompt = row.q\ncheck \"number\" { value = " + value + " }"
}

func TestAColumnDecidesWhatItsNumbersMean(t *testing.T) {
	const worked = `split("####", row.a)[1]`
	for _, c := range []struct {
		value, csv string
		want       string
	}{
		{"row.a", "q,a\nx,\"3,150\"\ny,18\n", "3150 18"},
		{"row.a", "q,a\nx,2.5\ny,\"3,150\"\n", "2.5 3150"},
		{"row.a", "q,a\nx,\"2,5\"\ny,7\nz,\"3,150\"\n", "2.5 7 3.15"},
		{"row.a", "q,a\nx,18\ny,3.150\n", "18 3.15"},
		{"row.a", "q;a\nx;18\ny;3.150\n", "18 3150"},
		{worked, "q,a\nx,9 * 2.0 #### 18\ny,\"so #### -3,150\"\n", "18 -3150"},
	} {
		var got []string
		for _, q := range withDataset(numberDataset(c.value, ""), c.csv).questions(t) {
			got = append(got, q.Checks[0].Value)
		}
		same(t, strings.Join(got, " "), c.want)
	}
	for _, csv := range []string{"q,a\nx,\"3,150\"\n", "q;a\nx;18\ny;3,150\n", "q;a\nx;0,5\ny;0.5\nw;1\nz;3,150\n"} {
		err := withDataset(numberDataset("row.a", ""), csv).mistakes(t, Options{})
		if !strings.Contains(err.Error(), "could be 3.15 or 3150") {
			t.Errorf("%q: %v", csv, err)
		}
	}
}

func TestATableWithNoHeaderNeedsColumns(t *testing.T) {
	const table = "A robe takes 2 bolts of blue, and half as many of white. How many?\t3\nTwice 4, less 1?\t7\n"
	err := withDataset(numberDataset("row.a", ""), table).mistakes(t, Options{}).Error()
	if !strings.Contains(err, "columns = [...]") || strings.Contains(err, "How many?") {
		t.Error(err)
	}
	questions := withDataset(numberDataset("row.a", `columns = ["q", "a"]`), table).questions(t)
	same(t, len(questions), 2)
	same(t, questions[0].Place, "q.csv line 1")
	same(t, questions[1].Goal.Turns, []string{"Twice 4, less 1?"})

	err = withDataset(numberDataset("row.a", `columns = ["q", "q"]`), table).mistakes(t, Options{}).Error()
	if !strings.Contains(err, "Column 2 needs a name of its own") {
		t.Error(err)
	}
}

func TestEqualRowsLoadWithAWarning(t *testing.T) {
	project := withDataset(numberDataset("row.a", ""), "q,a\nx,1\ny,2\nx,1\nx,3\n").load(t, Options{})
	var ids []string
	for _, q := range project.Experiments[0].Questions {
		ids = append(ids, q.ID)
	}
	x := promptID([]string{"x"})
	same(t, ids, []string{x, promptID([]string{"y"}), x + "-2", x + "-3"})
	same(t, len(project.Warnings), 1)
	if want := "q.csv line 4 has the same prompt as q.csv line 2 (2 repeats"; !strings.Contains(project.Warnings[0], want) {
		t.Error(project.Warnings[0])
	}
}
