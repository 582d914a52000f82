package convert

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/patterns"
)

var (
	substitution = patterns.Lazy(`\$\{([^{}]*)\}`)
	identifier   = patterns.Lazy(`^[A-Za-z_]\w*$`)
	// folderVariables are no secrets, and hiding their values would spoil every message that holds a path.
	folderVariables = strings.Fields("HOME USERPROFILE APPDATA LOCALAPPDATA TMPDIR TEMP PWD")
)

// A reading is the state of one conversion.
type reading struct {
	vault
	workspace string // the folder that an editor would have open
	getenv    func(name string) string
}

// workspaceOf is the folder of a settings file, or the project that holds an editor's folder.
func workspaceOf(dir string) string {
	if slices.Contains([]string{".vscode", ".cursor", ".roo"}, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}

// reserve keeps the names that a file refers to from being given to the secrets that it spells out.
func (r *reading) reserve(text string) {
	for _, match := range substitution().FindAllStringSubmatch(text, -1) {
		if name, _ := variableIn(match[1]); name != "" {
			withoutDefault, _, _ := strings.Cut(match[1], ":-")
			r.add(Variable{Name: name, Place: "${" + withoutDefault + "}"})
		}
	}
}

// variableIn returns the variable that a substitution names, if it names one, and its default.
func variableIn(inner string) (name string, fallback *string) {
	inner, after, hasDefault := strings.Cut(inner, ":-")
	if hasDefault {
		fallback = &after
	}
	if name = strings.TrimPrefix(inner, "env:"); identifier().MatchString(name) {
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
func (r *reading) text(f field, key, text string) string {
	f.vault = &r.vault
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
			return *fallback
		}
		return r.add(Variable{Name: name, Place: f.place})
	})
	return f.hide(key, text)
}

func (r *reading) builtIn(name string) (value string, known bool) {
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

func (r *reading) table(owner, kind string, table map[string]*scalar) map[string]string {
	converted := map[string]string{}
	for _, key := range sortedKeys(table) {
		if table[key] == nil {
			continue
		}
		f := field{vault: &r.vault, owner: owner, place: owner + ": " + kind + " " + key, named: true}
		converted[key] = r.text(f, key, string(*table[key]))
	}
	if len(converted) == 0 {
		return nil
	}
	return converted
}

func (r *reading) arguments(owner string, args []string) []string {
	converted := make([]string, len(args))
	flag := ""
	for i, arg := range args {
		converted[i] = r.text(field{owner: owner, place: owner + ": args"}, flag, arg)
		if flag = ""; strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "= ") && !strings.HasPrefix(arg, "--no-") {
			flag = arg
		}
	}
	return converted
}
