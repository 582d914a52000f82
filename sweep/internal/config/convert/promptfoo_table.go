package convert

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/dataset"
)

var (
	// typedCell matches a cell such as not-icontains:Oslo or levenshtein(3):Oslo. Any other is the whole answer.
	typedCell = patterns.Lazy(`(?s)^((?:not-)?(?:agent-rubric|answer-relevance|bleu|classifier|` +
		`i?contains(?:-all|-any)?|contains-(?:html|json|sql|xml)|context-(?:faithfulness|recall|relevance)|` +
		`conversation-relevance|cost|equals|factuality|finish-reason|g-eval|gleu|guardrails|` +
		`is-(?:html|json|refusal|sql|xml|valid-(?:openai-)?function-call|valid-openai-tools-call)|javascript|latency|` +
		`levenshtein|llm-rubric|pi|meteor|model-graded-(?:closedqa|factuality)|moderation|perplexity(?:-score)?|` +
		`python|regex|rouge-[lns]|ruby|similar(?::cosine|:dot|:euclidean)?|starts-with|tool-call-f1|skill-used|` +
		`trajectory:[a-z-]+|trace-(?:error-spans|span-count|span-duration)|search-rubric|webhook|word-count))` +
		`(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?$`)
	thresholdColumn = patterns.Lazy(`^__config:__expected(\d*):threshold$`)
	listedValue     = patterns.Lazy(`(?s)^[\s,]*(?:"((?:\\["\\]|""|[^"])*)"\s*(?:,|$)|([^",\s][^,]*))`)
	unescapedItem   = patterns.Lazy(`(?:\\,|[^,])+`)
)

func (c *promptfooConversion) testsOfTable(file, sheet string) ([]*node, error) {
	table, err := dataset.Read(file, dataset.Options{Sheet: sheet})
	if err != nil {
		return nil, err
	}
	c.Warnings = append(c.Warnings, table.Warnings...)
	if len(table.Rows) > maxTests {
		return nil, errTooManyTests
	}
	tests := make([]*node, len(table.Rows))
	for i, row := range table.Rows {
		if err := c.spend(nodeBytes*len(row.Cells), 0); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Base(file), err)
		}
		tests[i] = testOfRow(table.Columns, row.Cells)
	}
	return tests, nil
}

func testOfRow(columns, cells []string) *node {
	variables := newMap()
	options := newMap()
	metadata := newMap()
	assertions := newList()
	test := newMap().put("vars", variables).put("options", options).put("metadata", metadata).put("assert", assertions)
	var metric *node
	thresholds := map[int]*node{}
	for i, column := range columns {
		column = strings.TrimSpace(column)
		cell := newText(cells[i])
		setting, isSetting := strings.CutPrefix(strings.ToLower(column), "__")
		name, isMetadata := strings.CutPrefix(column, "__metadata:")
		switch {
		case !isSetting:
			variables.put(column, cell)
		case strings.TrimSpace(cell.text) == "", setting == "metadata":
		case strings.HasPrefix(setting, "expected"):
			assertions.items = append(assertions.items, assertionOfCell(strings.TrimSpace(cell.text)))
		case setting == "prefix", setting == "suffix":
			options.put(setting, cell)
		case setting == "description", setting == "threshold":
			test.put(setting, cell)
		case setting == "provideroutput":
			test.put("providerOutput", cell)
		case setting == "metric":
			metric = cell
		case isMetadata && strings.HasSuffix(name, "[]"):
			items := newList()
			for _, item := range unescapedItem().FindAllString(cell.text, -1) {
				items.items = append(items.items, newText(strings.ReplaceAll(strings.TrimSpace(item), `\,`, ",")))
			}
			metadata.put(strings.TrimSuffix(name, "[]"), items)
		case isMetadata:
			metadata.put(name, cell)
		case thresholdColumn().MatchString(column):
			place, _ := strconv.Atoi(cmp.Or(thresholdColumn().FindStringSubmatch(column)[1], "1")) // it is digits
			thresholds[place-1] = cell
		default:
			variables.put(column, cell)
		}
	}
	for i, assertion := range assertions.items {
		assertion.put("metric", metric).put("threshold", cmp.Or(thresholds[i], assertion.get("threshold")))
	}
	return test
}

func assertionOfCell(cell string) *node {
	assertion := func(kind, value string) *node {
		return newMap().put("type", newText(kind)).put("value", newText(strings.TrimSpace(value)))
	}
	file, _ := splitFunction(cell)
	switch word, rest, found := strings.Cut(cell, ":"); {
	case found && (word == "fn" || word == "eval"):
		return assertion("javascript", rest)
	case found && word == "grade":
		return assertion("llm-rubric", rest)
	case strings.HasPrefix(cell, fileScheme) && isJavaScript(file):
		return assertion("javascript", cell)
	case strings.HasPrefix(cell, fileScheme) && hasExtension(file, ".py"):
		return assertion("python", cell)
	}
	parts := typedCell().FindStringSubmatch(cell)
	if parts == nil {
		return assertion("equals", cell)
	}
	typed := assertion(parts[1], parts[3])
	switch kind := strings.TrimPrefix(parts[1], "not-"); {
	case parts[2] != "":
		typed.put("threshold", newText(parts[2]))
	case kind == "cost", kind == "latency", kind == "levenshtein":
		typed.put("threshold", newText("0.75")) // promptfoo's default in a table
	}
	return typed
}

// splitValues reads values with commas between, any of which may be in double quotes.
func splitValues(text string) ([]*node, error) {
	var values []*node
	for strings.Trim(text, ", \t\r\n") != "" {
		match := listedValue().FindStringSubmatch(text)
		if match == nil {
			return nil, errors.New("a quote in its list of values is not closed")
		}
		unquoted := strings.NewReplacer(`\"`, `"`, `\\`, `\`, `""`, `"`).Replace(match[1])
		values = append(values, newText(unquoted+strings.TrimSpace(match[2])))
		text = text[len(match[0]):]
	}
	return values, nil
}
