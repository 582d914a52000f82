package loop

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/sweep/sweep/loop/internal/provider"
)

// claimOffered reports whether a call that is heard of in another way, from the agent's report or from its result
// in a request to a model, was one of the offered tools' and so is a step already. Each is claimed once.
// The caller holds run.mu, or the turn is over.
func (t *commandTurn) claimOffered(name string, arguments json.RawMessage) bool {
	if len(t.unclaimed) == 0 {
		return false
	}
	// Clients add a prefix to a name and may shorten it, and some add to the arguments or drop the nulls.
	sameName := func(made provider.Call) bool { return endsInName(name, made.Name) }
	sameArguments := func(made provider.Call) bool { return equalJSON(arguments, made.Arguments) }
	for _, matches := range []func(provider.Call) bool{
		func(made provider.Call) bool { return sameName(made) && sameArguments(made) },
		func(made provider.Call) bool { return sameName(made) },
		func(made provider.Call) bool { return len(name) >= shortenedName && sameArguments(made) },
	} {
		if i := slices.IndexFunc(t.unclaimed, matches); i >= 0 {
			t.unclaimed = slices.Delete(t.unclaimed, i, i+1)
			return true
		}
	}
	return false
}

// shortenedName is about the length to which clients cut a name for the providers' limit of 64.
const shortenedName = 60

func endsInName(seen, offered string) bool {
	spelled := func(name string) string {
		isMark := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		return "_" + strings.Join(strings.FieldsFunc(name, isMark), "_")
	}
	return strings.HasSuffix(spelled(seen), spelled(offered))
}

func equalJSON(a, b json.RawMessage) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// withoutOffered leaves out of a report the calls that are steps already.
func (t *commandTurn) withoutOffered(calls []Call) []Call {
	return slices.DeleteFunc(calls, func(call Call) bool {
		if call.Tool == "unnamed" && len(t.unclaimed) > 0 { // the report gave only a count
			t.unclaimed = t.unclaimed[1:]
			return true
		}
		return t.claimOffered(call.Server+"/"+call.Tool, call.Arguments)
	})
}
