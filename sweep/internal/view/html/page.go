// Package html makes report.html, and serves the same page for `sweep view`.
//
// The page is one file: data as JSON, and the style and scripts of the folder
// web, which build the document from it in the browser.
package html

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/sweep/sweep/sweep/internal/view/chart"
)

// An Experiment is what the page shows of one. Only Report is required.
type Experiment = chart.Source

// Write writes report.html. Its size is bounded, and it says what it leaves out.
func Write(w io.Writer, experiments []Experiment) error {
	doc, err := newDocument(experiments, fileLimits.shared(len(experiments)))
	if err != nil {
		return err
	}
	return doc.write(w)
}

//go:embed web/*.js web/*.css
var web embed.FS

type assets struct{ style, script string }

var loadAssets = sync.OnceValue(func() assets {
	return assets{style: joined("web/*.css"), script: "'use strict';\n" + joined("web/*.js") + "start();\n"}
})

func joined(pattern string) string {
	var b strings.Builder
	names, _ := fs.Glob(web, pattern) // neither this nor ReadFile can fail on embedded files
	for _, name := range names {
		data, _ := web.ReadFile(name)
		b.Write(data)
	}
	// A browser hashes the text with its line ends made LF, which a checkout on Windows may not have.
	return strings.ReplaceAll(b.String(), "\r\n", "\n")
}

// policy lets nothing run or load but the page's own style and script.
func (a assets) policy(live bool) string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hash(a.style) +
		"; script-src " + hash(a.script)
	if live {
		policy += "; connect-src 'self'"
	}
	return policy
}

const opening = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>sweep report</title>
<style>%s</style>
</head>
<body>
<noscript><main>%s<p>The table, charts and transcripts need JavaScript.</p></main></noscript>
<script type="application/json" id="data">`

func (d *document) write(w io.Writer) error {
	a, out := loadAssets(), bufio.NewWriter(w)
	fmt.Fprintf(out, opening, a.policy(d.Live), a.style, d.verdicts())
	// These options escape "<", so no text can end the element. Unlike encoding/json, this keeps no copy of the page.
	if err := json.MarshalWrite(out, d, jsonv1.DefaultOptionsV1()); err != nil {
		return fmt.Errorf("writing the page: %w", err)
	}
	fmt.Fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", a.script)
	return out.Flush()
}

// verdicts is what shows where scripts are forbidden, as in some viewers of CI artefacts.
func (d *document) verdicts() string {
	text := func(s string) string {
		return html.EscapeString(strings.Map(func(r rune) rune {
			if r < ' ' {
				return ' '
			}
			return r
		}, s))
	}
	var b strings.Builder
	for _, e := range d.Experiments {
		name := e.Report.Name
		if e.Report.Simulated {
			name += " (simulated)"
		}
		fmt.Fprintf(&b, "<h1>%s</h1><p>%s</p>", text(name), text(e.Report.Summary))
	}
	return b.String()
}

func hasTranscripts(e Experiment) bool { return e.Set != nil && e.Set.Transcripts != nil }
