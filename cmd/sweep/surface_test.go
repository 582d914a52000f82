package main

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

var record = flag.Bool("record", false, "add what is new to the recorded Go API and command line")

// holdTo checks a surface against its record, one feature a line. Recording only ever adds.
func holdTo(t *testing.T, file string, now []string) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	for _, line := range recorded {
		if !slices.Contains(now, line) {
			t.Errorf("this was released, and is gone or changed: %s", line)
		}
	}
	for _, line := range now {
		if !slices.Contains(recorded, line) {
			if recorded = append(recorded, line); !*record {
				t.Errorf("this is new, and would be kept for good; if that is meant, run with -record: %s", line)
			}
		}
	}
	if slices.Sort(recorded); *record {
		if err := os.WriteFile(file, []byte(strings.Join(recorded, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheGoAPIIsAsRecorded(t *testing.T) {
	t.Parallel()
	var public []string
	for _, name := range []string{"experiments", "loop", "matrix", "plots", "stats", "sweep", "sweep/cli", "sweep/result"} {
		public = append(public, module+name)
	}
	all, err := packages.Load(&packages.Config{Mode: packages.NeedName}, module+"...")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range all {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal") && !slices.Contains(public, p.PkgPath) {
			t.Errorf("%s is a new public package", p.PkgPath)
		}
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, public...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not load: ", err)
	}
	var lines []string
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				lines = append(lines, features(object)...)
			}
		}
	}
	holdTo(t, "testdata/api.txt", lines)
}

func features(object types.Object) []string {
	short := func(p *types.Package) string { return p.Name() }
	name := object.Pkg().Name() + "." + object.Name()
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s const %s = %s", name, types.TypeString(object.Type(), short), constant.Val())}
	}
	if _, isType := object.(*types.TypeName); !isType {
		return []string{name + " " + types.TypeString(object.Type(), short)}
	}
	lines := []string{name + " type " + types.TypeString(object.Type().Underlying(), short)}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		lines[0] = name + " type struct"
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s", name, field.Name(), types.TypeString(field.Type(), short), fields.Tag(i))))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" "+types.TypeString(method.Type(), short))
		}
	}
	return lines
}

func TestTheCommandLineIsAsRecorded(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	commands, flags := regexp.MustCompile(`(?m)^  ([a-z]+) {2,}[A-Z]`), regexp.MustCompile(`(?m)^ +((?:-\w, )?--[a-z-]+)`)
	var lines []string
	for _, command := range commands.FindAllStringSubmatch(p.run(0, "--help").stdout.String(), -1) {
		_, listed, _ := strings.Cut(p.run(0, command[1], "--help").stdout.String(), "\nFlags:")
		for _, m := range flags.FindAllStringSubmatch(listed, -1) {
			lines = append(lines, command[1]+" "+m[1])
		}
	}
	holdTo(t, "testdata/commands.txt", lines)
}
