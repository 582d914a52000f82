package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/sweep/sweep/sweep/internal/check"

	"github.com/sweep/sweep/loop"
)

// carriers are the functions that may be given a secret, because they move
// text about without reading it.
var carriers = []string{
	"chunklist", "coalesce", "coalescelist", "compact", "concat", "element", "flatten", "format", "formatlist",
	"join", "jsonencode", "keys", "lookup", "merge", "reverse", "slice", "templatefile", "tolist", "tomap",
	"tostring", "values", "zipmap",
}

func (l *loader) functions() map[string]function.Function {
	functions := map[string]function.Function{
		"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc,
		"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc,
		"signum": stdlib.SignumFunc, "sum": sumFunction(),

		"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc,
		"indent": stdlib.IndentFunc, "join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc,
		"regexall": stdlib.RegexAllFunc, "replace": replaceFunction(), "split": stdlib.SplitFunc,
		"strlen": stdlib.StrlenFunc, "strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc,
		"title": stdlib.TitleFunc,
		"trim":  stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
		"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
		"startswith": textTest(strings.HasPrefix), "endswith": textTest(strings.HasSuffix),
		"strcontains": textTest(strings.Contains),

		"chunklist": stdlib.ChunklistFunc, "coalesce": coalesceFunction(), "coalescelist": stdlib.CoalesceListFunc,
		"compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc,
		"distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc,
		"keys": stdlib.KeysFunc, "length": lengthFunction(), "lookup": stdlib.LookupFunc, "merge": stdlib.MergeFunc,
		"range": stdlib.RangeFunc, "reverse": stdlib.ReverseListFunc, "setintersection": stdlib.SetIntersectionFunc,
		"setproduct": stdlib.SetProductFunc, "setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc,
		"slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,

		"csvdecode": stdlib.CSVDecodeFunc, "jsondecode": jsonDecodeFunction(), "jsonencode": stdlib.JSONEncodeFunc,
		"formatdate": stdlib.FormatDateFunc, "timeadd": stdlib.TimeAddFunc,

		"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number),
		"tostring": stdlib.MakeToFunc(cty.String),
		"tolist":   stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":    stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"toset":    stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),

		"basename": basenameFunction(), "file": l.fileFunction(), "fileset": l.filesetFunction(),
		"templatefile": l.templateFunction(), "env": l.envFunction(), "secret": secretFunction(),
		"steps": stepsFunction(), "logsteps": logstepsFunction(), "subsets": subsetsFunction(),
		"between": betweenFunction(),
	}
	for name, f := range functions {
		if !slices.Contains(carriers, name) {
			f = withoutSecrets(f)
		}
		functions[name] = guard(f, func(args []cty.Value) error { return l.beforeCall(name, args) },
			func(args []cty.Value, result cty.Value) error { return l.afterCall(name, args, result) })
	}
	// These take expressions, not values, and only pass on what those give.
	functions["try"] = tryfunc.TryFunc
	functions["can"] = tryfunc.CanFunc
	return functions
}

var wideVerb = regexp.MustCompile(`%[-+# 0.\[\]\d]*\d{5}`)

// beforeCall refuses the calls whose result would be too large to build at all.
func (l *loader) beforeCall(name string, args []cty.Value) error {
	sizes := make([]float64, len(args))
	for i, arg := range args {
		size, err := weigh(arg)
		if err != nil {
			return err
		}
		sizes[i] = float64(size)
		l.scope.meter.bytes += size
	}
	if err := l.scope.meter.exhausted(); err != nil {
		return err
	}
	if (name == "format" || name == "formatlist") && wideVerb.MatchString(args[0].AsString()) {
		return errors.New("a width is beyond the limit of 9999")
	}
	if name == "regex" || name == "regexall" {
		return check.BoundPattern(args[0].AsString())
	}
	if expectedSize(name, args, sizes) > maxValueBytes {
		return errTooLarge
	}
	return nil
}

func expectedSize(name string, args []cty.Value, sizes []float64) float64 {
	size := 0.0
	switch name {
	case "setproduct":
		size = 8 * elementBytes
		for _, arg := range args {
			if arg.IsKnown() && !arg.IsNull() && arg.CanIterateElements() {
				size *= float64(arg.LengthInt())
			}
		}
	case "indent":
		spaces, _ := args[0].AsBigFloat().Float64()
		size = spaces * float64(strings.Count(args[1].AsString(), "\n")+1)
	case "join":
		for _, list := range args[1:] {
			size += sizes[0] * float64(list.LengthInt())
		}
	case "format", "formatlist":
		size = float64(strings.Count(args[0].AsString(), "%")) * slices.Max(append(sizes[1:], 0))
	case "split":
		size = elementBytes * float64(strings.Count(args[1].AsString(), args[0].AsString()))
	case "distinct": // it compares every pair
		size = float64(args[0].LengthInt()) * sizes[0] / 8
	}
	return size
}

func (l *loader) afterCall(name string, args []cty.Value, result cty.Value) error {
	if (name == "format" || name == "formatlist") && result.IsWhollyKnown() {
		for _, arg := range args {
			if !keepsSecrets(arg, result) {
				return errors.New("this format would change a secret; give it to a plain %s")
			}
		}
	}
	return l.scope.meter.charge(result)
}

// simple builds a function of parameters that may not be null.
func simple(params []function.Parameter, call func(args []cty.Value) (cty.Value, error)) function.Function {
	return variadic(params, nil, call)
}

func variadic(
	params []function.Parameter, rest *function.Parameter, call func([]cty.Value) (cty.Value, error),
) function.Function {
	return function.New(&function.Spec{
		Params: params, VarParam: rest, Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if slices.ContainsFunc(args, func(arg cty.Value) bool { return !arg.IsWhollyKnown() }) {
				return cty.DynamicVal, nil
			}
			return call(args)
		},
	})
}

func parameters(t cty.Type, names ...string) []function.Parameter {
	params := make([]function.Parameter, len(names))
	for i, name := range names {
		params[i] = function.Parameter{Name: name, Type: t}
	}
	return params
}

func textTest(test func(text, part string) bool) function.Function {
	return simple(parameters(cty.String, "text", "part"), func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
	})
}

// The next three behave as in Terraform, where go-cty's own differ.

func lengthFunction() function.Function {
	return simple(parameters(cty.DynamicPseudoType, "value"), func(args []cty.Value) (cty.Value, error) {
		if args[0].Type() == cty.String {
			return stdlib.Strlen(args[0])
		}
		if !args[0].CanIterateElements() {
			return cty.NilVal, errors.New("only text, lists and maps have a length")
		}
		return cty.NumberIntVal(int64(args[0].LengthInt())), nil
	})
}

func coalesceFunction() function.Function {
	rest := &function.Parameter{Name: "values", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
	return variadic(nil, rest, func(args []cty.Value) (cty.Value, error) {
		for _, arg := range args {
			if !arg.IsNull() && !arg.RawEquals(cty.StringVal("")) {
				return arg, nil
			}
		}
		return cty.NilVal, errors.New("every argument is null or empty")
	})
}

func replaceFunction() function.Function {
	return simple(parameters(cty.String, "text", "old", "new"), func(args []cty.Value) (cty.Value, error) {
		text := args[0].AsString()
		old := args[1].AsString()
		replacement := args[2].AsString()
		if len(old) < 2 || old[0] != '/' || old[len(old)-1] != '/' {
			if float64(strings.Count(text, old))*float64(len(replacement)) > maxValueBytes {
				return cty.NilVal, errTooLarge
			}
			return stdlib.Replace(args[0], args[1], args[2])
		}
		if err := check.BoundPattern(old); err != nil {
			return cty.NilVal, err
		}
		pattern, err := regexp.Compile(old[1 : len(old)-1])
		if err != nil {
			return cty.NilVal, err
		}
		const mostMatches = maxValueBytes / elementBytes
		matches := len(pattern.FindAllStringIndex(text, mostMatches))
		if matches == mostMatches || float64(matches)*float64(len(replacement))+
			float64(strings.Count(replacement, "$"))*float64(len(text)) > maxValueBytes {
			return cty.NilVal, errTooLarge
		}
		return cty.StringVal(pattern.ReplaceAllString(text, replacement)), nil
	})
}

func sumFunction() function.Function {
	return simple(parameters(cty.List(cty.Number), "numbers"), func(args []cty.Value) (cty.Value, error) {
		sum := cty.Zero
		for _, number := range args[0].Elements() {
			sum = sum.Add(number)
		}
		return sum, nil
	})
}

func (l *loader) envFunction() function.Function {
	rest := &function.Parameter{Name: "default", Type: cty.String, AllowNull: true, AllowDynamicType: true}
	return variadic(parameters(cty.String, "name"), rest, func(args []cty.Value) (cty.Value, error) {
		name := args[0].AsString()
		text, set := l.secrets.variable(name)
		switch {
		case len(args) > 2:
			return cty.NilVal, errors.New("it takes a name and at most one default")
		case !set && len(args) == 2:
			return args[1], nil
		case !set:
			l.warn("%s is not set, so env(%[1]q) is empty; set it, or give env a default", name)
		case loop.NamesCredential(name) && isCredential(text):
			l.secrets.hide(text)
		}
		return cty.StringVal(text), nil
	})
}
