package convert

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
)

var (
	substitution = patterns.Lazy(`\$\{([^{}]*)\}`)
	identifier   = patterns.Lazy(`^[A-Za-z_]\w*$`)
	// unbraced is $NAME, %NAME% or {env:NAME} where a word starts, so that a password such as pa$WORD is none.
	unbraced  = patterns.Lazy(`(^|[\s"'=:;,/@])(?:\$([A-Za-z_]\w*)|%([A-Za-z_]\w{2,})%|\{env:(\w+)\})`)
	shellFlag = patterns.Lazy(`^(-[eilu]*c|(?i:/c|-command))$`)
	// folderVariables are no secrets, and hiding their values would spoil every message that holds a path.
	folderVariables = strings.Fields("HOME USERPROFILE APPDATA LOCALAPPDATA TMPDIR TEMP PWD")
)

// A converter is the state of one conversion.
type converter struct {
	secretExtractor
	workspace string // the folder that an editor would have open
	getenv    func(name string) string
	notes     []string // on the server being converted
}

// workspaceOf is the folder of a settings file, or the project that holds an editor's folder.
func workspaceOf(dir string) string {
	if slices.Contains([]string{".vscode", ".cursor", ".roo"}, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}

// reserve keeps the names that a file refers to from being given to the secrets that it spells out.
func (r *converter) reserve(text string) {
	for _, match := range substitution().FindAllStringSubmatch(text, -1) {
		if name, _ := variableIn(match[1]); name != "" {
			withoutDefault, _, _ := strings.Cut(match[1], ":-")
			r.add(Variable{Name: name, Place: "${" + withoutDefault + "}"})
		}
	}
}

// reserveNamedBy reserves the variables that Codex names without any $.
func (r *converter) reserveNamedBy(source *serverJSON) {
	names := slices.Concat(source.EnvVars, slices.Sorted(maps.Values(source.EnvHTTPHeaders)))
	for _, name := range append(names, source.BearerTokenEnvVar) {
		r.reserve("${" + string(name) + "}")
	}
}

// braced rewrites other clients' ways of naming a variable as ${NAME}.
func (r *converter) braced(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range unbraced().FindAllStringSubmatchIndex(text, -1) {
		groups := unbraced().FindStringSubmatch(text[at[0]:at[1]])
		name := groups[2] + groups[3] + groups[4]
		endsWord := at[1] == len(text) || strings.ContainsRune(" \t\"':;,/\\@&.-", rune(text[at[1]]))
		// $top in a URL and $ecret in a password are text.
		isVariable := name == strings.ToUpper(name) || r.getenv(name) != ""
		if groups[4] != "" || endsWord && isVariable {
			out.WriteString(text[done:at[3]] + "${" + name + "}")
			done = at[1]
		}
	}
	return out.String() + text[done:]
}

// variableIn returns the variable that a substitution names, if it names one, and its default.
func variableIn(inner string) (name string, fallback *string) {
	inner, after, hasDefault := strings.Cut(inner, ":-")
	if hasDefault {
		fallback = &after
	}
	name = strings.TrimPrefix(inner, "env:")
	if identifier().MatchString(name) {
		return name, fallback
	}
	// An editor would ask for ${input:ID}, or work out ${config:NAME}. Here a variable gives it. The
	// kind stays in its name, so that no server gets a variable that was set for something else.
	if strings.Contains(inner, ":") {
		return variableName(inner), fallback
	}
	return "", nil
}

// text converts one setting: substitutions become references or values, and secrets become references.
func (r *converter) text(f field, key, text string) string {
	f.secretExtractor = &r.secretExtractor
	text = substitution().ReplaceAllStringFunc(text, func(match string) string {
		inner := match[2 : len(match)-1]
		if value, known := r.builtIn(inner); known {
			return value
		}
		name, fallback := variableIn(inner)
		switch {
		case name == "":
			return match
		case slices.Contains(folderVariables, name) && r.getenv(name) != "":
			return r.getenv(name)
		case fallback != nil && r.getenv(name) == "":
			r.notes = append(r.notes, name+" is not set, so its default is written in its place")
			return *fallback
		}
		return r.add(Variable{Name: name, Place: f.place})
	})
	return f.hide(key, text)
}

func (r *converter) builtIn(name string) (value string, known bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "cwd":
		return r.workspace, true
	case "workspaceFolderBasename":
		return filepath.Base(r.workspace), true
	case "userHome":
		return cmp.Or(r.getenv("HOME"), r.getenv("USERPROFILE")), true
	case "pathSeparator", "/":
		return string(os.PathSeparator), true
	}
	return "", false
}

func (r *converter) table(owner, kind string, table map[string]*scalar) map[string]string {
	converted := map[string]string{}
	for _, key := range sortedKeys(table) {
		if table[key] == nil {
			continue
		}
		place := owner + ": " + kind + " " + key
		f := field{secretExtractor: &r.secretExtractor, owner: owner, place: place, named: true}
		text := r.braced(string(*table[key]))
		if name, dollar := strings.CutPrefix(text, "$"); dollar && identifier().MatchString(name) {
			r.notes = append(r.notes, kind+" "+key+" starts with $, and is read as text; write a variable as ${name}")
		}
		converted[key] = r.text(f, key, text)
	}
	if len(converted) == 0 {
		return nil
	}
	return converted
}

func isShell(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		program := strings.TrimSuffix(strings.ToLower(arg[strings.LastIndexAny(arg, `/\`)+1:]), ".exe")
		return slices.Contains(strings.Fields("sh bash zsh dash fish cmd powershell pwsh"), program)
	})
}

func (r *converter) arguments(owner string, args []string) []string {
	converted := make([]string, len(args))
	flag := ""
	for i, arg := range args {
		text := r.braced(arg)
		if isScript := i > 0 && shellFlag().MatchString(args[i-1]) && isShell(args[:i]); isScript && text != arg {
			text = arg
			r.notes = append(r.notes, "its script's variables are left to the shell; list any that it needs in env")
		}
		converted[i] = r.text(field{owner: owner, place: owner + ": args"}, flag, text)
		flag = ""
		if strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "= ") && !strings.HasPrefix(arg, "--no-") {
			flag = arg
		}
	}
	return converted
}
