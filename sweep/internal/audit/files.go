package audit

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

const (
	indexName = "index"
	chartFile = "catalogue.png"
)

// fileNames gives each target a name that is its own on any file system, where case and accents may not count.
func fileNames(names []string) []string {
	fold := func(name string) string { return norm.NFC.String(cases.Fold().String(name)) }
	files := make([]string, len(names))
	holders := map[string]int{}
	for i, name := range names {
		files[i] = folder.SafeName(name)
		holders[fold(files[i])]++
	}
	taken := map[string]bool{indexName: true}
	var rest []int
	for i, file := range files {
		// Of names that clash, the plainest keeps its own, whatever the order of the list.
		if folded := fold(file); !taken[folded] && (holders[folded] == 1 || names[i] == folded) {
			taken[folded] = true
		} else {
			rest = append(rest, i)
		}
	}
	for _, i := range rest {
		hash, base := fnv.New32a(), files[i]
		for ok := false; !ok; ok = !taken[fold(files[i])] {
			hash.Write([]byte(names[i] + "\n"))
			files[i] = fmt.Sprintf("%s-%08x", base, hash.Sum32())
		}
		taken[fold(files[i])] = true
	}
	return files
}

func publish(dir string, r *Report) error {
	write := func(name string, content func(io.Writer) error) error {
		return folder.WriteOutput(filepath.Join(dir, name), content)
	}
	for _, f := range r.Findings {
		if err := errors.Join(
			write(f.File+".json", func(w io.Writer) error { return folder.JSON(w, f) }),
			write(f.File+".html", func(w io.Writer) error { return pages().ExecuteTemplate(w, "server", f) }),
		); err != nil {
			return err
		}
	}
	var picture bytes.Buffer
	err := plots.Write(&picture, chartOf(r), plots.PNG)
	if errors.Is(err, plots.ErrEmpty) {
		_ = os.Remove(filepath.Join(dir, chartFile)) // an earlier audit's would mislead
		err = nil
	} else if err == nil {
		err = write(chartFile, func(w io.Writer) error { _, err := w.Write(picture.Bytes()); return err })
	}
	return errors.Join(err,
		write(indexName+".csv", func(w io.Writer) error { return writeTable(w, r) }),
		write(indexName+".html", func(w io.Writer) error {
			return pages().ExecuteTemplate(w, "index", indexPage{r, picture.Len() > 0})
		}),
	)
}

func chartOf(r *Report) plots.Bars {
	const mostBars = 40
	listed := slices.DeleteFunc(slices.Clone(r.Findings), func(f *Finding) bool { return f.CatalogueTokens == nil })
	slices.SortStableFunc(listed, func(a, b *Finding) int { return *b.CatalogueTokens - *a.CatalogueTokens })
	chart := plots.Bars{
		Frame: plots.Frame{
			Title: "What each server adds to every request", Subtitle: "Its tools' names, descriptions and schemas",
			Caption: fmt.Sprintf("%d of %d servers listed their tools. Tokens are estimates.", len(listed), len(r.Findings)),
		},
		X: plots.Axis{Label: "catalogue tokens", Unit: plots.Count}, Parts: []string{"largest tool", "other tools"},
	}
	if len(listed) > mostBars {
		chart.Caption += fmt.Sprintf(" The %d largest are shown.", mostBars)
	}
	for _, f := range listed[:min(len(listed), mostBars)] {
		largest := 0
		for _, tool := range f.Tools {
			largest = max(largest, tool.Tokens)
		}
		chart.Bars = append(chart.Bars, plots.Bar{
			Label: text.Safe(f.Name), Values: []float64{float64(largest), float64(*f.CatalogueTokens - largest)},
		})
	}
	return chart
}

func writeTable(w io.Writer, r *Report) error {
	rows := [][]string{
		strings.Fields("name file outcome stage tools catalogue_tokens startup_ms protocol_version cost_usd " +
			"simulated tester_verdict cause"),
	}
	for _, f := range r.Findings {
		var tools, tokens, cost, simulated string
		if f.CatalogueTokens != nil {
			tools = strconv.Itoa(len(f.Tools))
			tokens = strconv.Itoa(*f.CatalogueTokens)
		}
		if f.Test != nil {
			cost = numberCell(f.Test.CostUSD)
			simulated = strconv.FormatBool(f.Test.Simulated)
		}
		rows = append(rows, []string{
			textCell(f.Name), textCell(f.File + ".json"), string(f.Outcome), f.Stage, tools, tokens, numberCell(f.StartupMS),
			textCell(f.ProtocolVersion), cost, simulated, textCell(f.Verdict()), textCell(f.Note()),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func numberCell(n result.Number) string {
	if !n.IsKnown() {
		return ""
	}
	return strconv.FormatFloat(n.Float(), 'f', -1, 64)
}

// textCell keeps a spreadsheet from running a text as a formula.
func textCell(cell string) string {
	cell = text.Safe(cell)
	if strings.IndexAny(strings.TrimLeft(cell, " \n"), "=+-@\t＝＋－＠") == 0 {
		return "'" + cell
	}
	return cell
}
