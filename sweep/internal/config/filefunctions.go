package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

func (l *loader) fileFunction() function.Function {
	return simple(parameters(cty.String, "path"), func(args []cty.Value) (cty.Value, error) {
		text, err := l.readText(args[0].AsString(), maxFileBytes)
		return cty.StringVal(text), err
	})
}

func basenameFunction() function.Function {
	return simple(parameters(cty.String, "path"), func(args []cty.Value) (cty.Value, error) {
		return cty.StringVal(path.Base(args[0].AsString())), nil
	})
}

func (l *loader) filesetFunction() function.Function {
	rest := &function.Parameter{Name: "pattern", Type: cty.String}
	return variadic(parameters(cty.String, "folder"), rest, func(args []cty.Value) (cty.Value, error) {
		if len(args) > 2 {
			return cty.NilVal, errors.New("it takes a folder and a pattern")
		}
		folder := "."
		pattern := args[len(args)-1].AsString()
		if len(args) == 2 {
			folder = args[0].AsString()
		}
		base, pattern := doublestar.SplitPattern(pattern)
		var names []cty.Value
		err := doublestar.GlobWalk(os.DirFS(l.locate(path.Join(folder, base))), pattern,
			func(name string, _ fs.DirEntry) error {
				names = append(names, cty.StringVal(path.Join(base, name)))
				if len(names) > maxRange {
					return fmt.Errorf("more than the limit of %d files match", maxRange)
				}
				return nil
			}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		if err != nil || len(names) == 0 {
			return cty.SetValEmpty(cty.String), err
		}
		return cty.SetVal(names), nil
	})
}

func (l *loader) templateFunction() function.Function {
	params := append(parameters(cty.String, "path"), parameters(cty.DynamicPseudoType, "vars")...)
	return simple(params, func(args []cty.Value) (cty.Value, error) {
		if t := args[1].Type(); !t.IsMapType() && !t.IsObjectType() {
			return cty.NilVal, errors.New(`its second argument is a map, such as { name = "Ada" }`)
		}
		if l.scope.templates == maxTemplates {
			l.scope.meter.steps += maxSteps // or each level would go on to its next template
			return cty.NilVal, fmt.Errorf("templates are nested deeper than the limit of %d", maxTemplates)
		}
		l.scope.templates++
		defer func() { l.scope.templates-- }()
		return l.render(args[0].AsString(), args[1].AsValueMap())
	})
}

func (l *loader) render(name string, vars map[string]cty.Value) (cty.Value, error) {
	text, err := l.readText(name, maxSourceBytes)
	if err != nil {
		return cty.NilVal, err
	}
	if d := checkSource(hclsyntax.LexTemplate, name, text); d != nil {
		return cty.NilVal, templateError(d)
	}
	template, diagnostics := hclsyntax.ParseTemplate([]byte(text), name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return cty.NilVal, templateError(diagnostics[0])
	}
	l.instrument(template)
	if vars == nil {
		vars = map[string]cty.Value{}
	}
	result, diagnostics := template.Value(&hcl.EvalContext{Variables: vars, Functions: l.scope.root.Functions})
	if diagnostics.HasErrors() {
		return cty.NilVal, templateError(diagnostics[0])
	}
	return result, nil
}

func templateError(d *hcl.Diagnostic) error {
	detail := strings.TrimSuffix(d.Detail, ".")
	if d.Subject == nil {
		return errors.New(detail)
	}
	return fmt.Errorf("%s: %s", place(*d.Subject), detail)
}

// jsonDecodeFunction replaces go-cty's, which parses a value once for each level above it.
func jsonDecodeFunction() function.Function {
	return simple(parameters(cty.String, "text"), func(args []cty.Value) (cty.Value, error) {
		text := args[0].AsString()
		if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
			var syntax *json.SyntaxError
			if errors.As(err, &syntax) {
				err = fmt.Errorf("line %d of the JSON: %w", strings.Count(text[:syntax.Offset], "\n")+1, err)
			}
			return cty.NilVal, err
		}
		d := jsonDecoder{Decoder: json.NewDecoder(strings.NewReader(text))}
		d.UseNumber()
		return d.value()
	})
}

type jsonDecoder struct {
	*json.Decoder
	values int
}

func (d *jsonDecoder) value() (cty.Value, error) {
	token, err := d.Token()
	if err != nil {
		return cty.NilVal, err
	}
	d.values++
	if d.values > maxValueBytes/elementBytes {
		return cty.NilVal, errTooLarge
	}
	switch token := token.(type) {
	case string:
		return cty.StringVal(token), nil
	case bool:
		return cty.BoolVal(token), nil
	case json.Number:
		return cty.ParseNumberVal(token.String())
	case json.Delim:
		return d.collection(token == '{')
	}
	return cty.NullVal(cty.DynamicPseudoType), nil
}

func (d *jsonDecoder) collection(keyed bool) (cty.Value, error) {
	var items []cty.Value
	for d.More() {
		item, err := d.value()
		if err != nil {
			return cty.NilVal, err
		}
		items = append(items, item)
	}
	if _, err := d.Token(); err != nil || !keyed {
		return cty.TupleVal(items), err
	}
	fields := make(map[string]cty.Value, len(items)/2)
	for i := 0; i < len(items); i += 2 {
		fields[items[i].AsString()] = items[i+1]
	}
	return cty.ObjectVal(fields), nil
}
