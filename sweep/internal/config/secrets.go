package config

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

// While files are evaluated, secret("NAME") is the text opening+NAME+closing.
// The opening is random, so no text of a user's can pass for one.
var opening = sync.OnceValue(func() string { return "\uE000" + rand.Text() })

const closing = "\uE001"

// dollar is a secret whose value is "$". It keeps text that looks like a reference from being one.
const dollar = spec.LiteralSecretPrefix + "dollar"

func holdsSecret(text string) bool { return strings.Contains(text, opening()) }

// replaceSecrets rewrites each secret in text.
func replaceSecrets(text string, replace func(name string) string) string {
	parts := strings.Split(text, opening())
	for i, part := range parts[1:] {
		name, rest, _ := strings.Cut(part, closing)
		parts[i+1] = replace(name) + rest
	}
	return strings.Join(parts, "")
}

// secretsIn lists the secrets that a value holds anywhere.
func secretsIn(v cty.Value) []string {
	var names []string
	switch {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String && holdsSecret(v.AsString()):
		replaceSecrets(v.AsString(), func(name string) string {
			names = append(names, name)
			return ""
		})
	case v.CanIterateElements():
		for key, element := range v.Elements() {
			names = append(names, secretsIn(element)...)
			if key.Type() == cty.String {
				names = append(names, secretsIn(key)...)
			}
		}
	}
	return names
}

func keepsSecrets(arg, result cty.Value) bool {
	return !slices.ContainsFunc(secretsIn(arg), func(name string) bool {
		return !strings.Contains(string(appendJSON(nil, result)), opening()+name+closing)
	})
}

// withoutSecrets refuses secrets, since f would work on the stand-in and not the value.
func withoutSecrets(f function.Function) function.Function {
	return guard(f, func(args []cty.Value) error {
		if slices.ContainsFunc(args, func(arg cty.Value) bool { return secretsIn(arg) != nil }) {
			return errors.New("a secret has no value until a connection is made, so it cannot be read, " +
				"compared or changed; put the finished value in its variable")
		}
		return nil
	}, nil)
}

func isVariableName(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

func secretFunction() function.Function {
	return simple(parameters(cty.String, "name"), func(args []cty.Value) (cty.Value, error) {
		if !isVariableName(args[0].AsString()) {
			return cty.NilVal, errors.New("it takes the name of an environment variable (letters, digits and _), " +
				"never the value")
		}
		return cty.StringVal(opening() + args[0].AsString() + closing), nil
	})
}

// secrets holds the values that must stay out of everything that loading gives.
type secrets struct {
	environ, dotEnv map[string]string
	literals        map[string]string // by the names that stand for them
	hidden          map[string]bool   // the values that diagnostics must not show
	used            map[string]bool   // the names that connections refer to
	redact          func(string) string
}

func newSecrets(environ []string) *secrets {
	s := &secrets{
		environ: map[string]string{}, literals: map[string]string{dollar: "$"}, hidden: map[string]bool{},
		used: map[string]bool{},
	}
	for _, pair := range environ {
		name, text, _ := strings.Cut(pair, "=")
		s.environ[environKey(name)] = text
	}
	return s
}

func environKey(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// variable looks in the environment, then .env.
// CI systems pass a variable that they lack as empty, so that defers to .env too.
func (s *secrets) variable(name string) (string, bool) {
	text, set := s.environ[environKey(name)]
	if fallback, ok := s.dotEnv[name]; ok && text == "" {
		return fallback, true
	}
	return text, set
}

func (s *secrets) lookup(name string) (string, bool) {
	if text, ok := s.literals[name]; ok {
		return text, true
	}
	return s.variable(name)
}

func (s *secrets) hide(text string) {
	if len(text) >= shortestCredential && !holdsSecret(text) {
		s.hidden[text] = true
		s.redact = nil
	}
}

func (s *secrets) redactor() func(string) string {
	if s.redact == nil {
		var pairs []string
		for _, text := range slices.SortedFunc(maps.Keys(s.hidden), func(a, b string) int {
			return cmp.Compare(len(b), len(a))
		}) {
			pairs = append(pairs, text, mask, strings.Trim(string(quote(text)), `"`), mask)
		}
		replacer := strings.NewReplacer(pairs...)
		s.redact = func(text string) string {
			text = strings.ReplaceAll(text, strings.ReplaceAll(opening(), "\uE000", `\ue000`), opening())
			text = strings.ReplaceAll(text, `\ue001`, closing)
			return replacer.Replace(replaceSecrets(text, func(name string) string { return "secret(" + name + ")" }))
		}
	}
	return s.redact
}

// standIn keeps a credential that a file spells out, and gives a secret in its place.
// The name says where it stood and nothing of its value, so a new value invalidates nothing.
func (s *secrets) standIn(name, text string) string {
	name = spec.LiteralSecretPrefix + strings.NewReplacer("}", "_", closing, "_").Replace(name)
	for s.literals[name] != "" && s.literals[name] != text {
		name += "_"
	}
	s.literals[name] = text
	s.hide(text)
	return opening() + name + closing
}

// connection gives the text of a connection field, with its secrets and the
// credentials that it spells out as references. key names what the text is the value of, if anything.
func (v value) connection(key string) string {
	text := v.textWithSecrets()
	s := v.b.l.secrets
	top := v.b
	for top.parent != nil {
		top = top.parent
	}
	name := strings.TrimSuffix(top.syntax.Type+"."+top.label()+"."+v.name+"."+strings.TrimLeft(key, "-"), ".")
	v.useSecrets()
	text = replaceCredentials(key, text, func(credential string) string { return s.standIn(name, credential) })
	return references(text)
}

// useSecrets lets a question's credentials replace the secrets in v.
func (v value) useSecrets() {
	for _, secret := range secretsIn(cty.StringVal(v.textWithSecrets())) {
		v.b.l.secrets.used[secret] = true
	}
}

func references(text string) string {
	lookalike := strings.TrimSuffix(loop.Secret(""), "}")
	return replaceSecrets(strings.ReplaceAll(text, lookalike, loop.Secret(dollar)+lookalike[1:]), loop.Secret)
}

func (v value) connectionMap() map[string]string {
	return convertMap(v, func(e entry) string { return e.connection(e.key) })
}

func (v value) connectionArguments() []string {
	flag := ""
	return v.arguments(func(argument value) string {
		text := argument.connection(flag)
		flag = ""
		if strings.HasPrefix(text, "--") && !strings.ContainsAny(text, "= ") {
			flag = text
		}
		return text
	})
}

func (v value) apiKey() string { return v.credential("model." + v.b.label() + ".api_key") }

// credential gives a field that is secret whatever it looks like. place names it.
func (v value) credential(place string) string {
	text := v.textWithSecrets()
	if text != "" && !holdsSecret(text) {
		text = v.b.l.secrets.standIn(place, text)
	}
	return references(text)
}

// credentials maps the names of servers' secrets to those of the secrets that take their place,
// and servers to the names of logins.
func (v value) credentials() map[string]string {
	var replaced map[string]string
	for _, e := range v.entries() {
		if e.isNull() {
			continue
		}
		key := e.key
		var name string
		if s := v.b.l.servers[e.key]; s != nil && !v.b.l.secrets.used[e.key] {
			key, name = e.login(s)
		} else {
			name = e.replacement()
		}
		if name != "" {
			if replaced == nil {
				replaced = map[string]string{}
			}
			replaced[key] = name
		}
	}
	return replaced
}

// replacement reads the name of the secret that takes the place of an entry's key.
func (e entry) replacement() string {
	s := e.b.l.secrets
	text := e.textWithSecrets()
	name := strings.TrimSuffix(strings.TrimPrefix(text, opening()), closing)
	if text != opening()+name+closing || !isVariableName(name) {
		s.hide(text)
		e.invalid(`A credential is one secret and nothing else, as in %s = secret("ALICE_TOKEN"). `+
			"To choose a login, write the name of a server with oauth on the left.", e.key)
		return ""
	}
	if !s.used[e.key] {
		e.invalid("No server or agent uses secret(%q), so the question would be asked with the servers' "+
			"own secrets. %s", e.key, suggest(e.key, slices.Sorted(maps.Keys(s.used))))
	}
	return name
}
