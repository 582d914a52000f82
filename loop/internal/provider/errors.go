package provider

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sweep/sweep/loop/internal/blame"
)

// Errors of an [Endpoint].
var (
	ErrTimeout   = errors.New("the model did not reply in time")
	ErrNoCounter = errors.New("the provider does not count tokens")
)

// A SettingError is a setting that the provider cannot take.
type SettingError struct {
	Field   string // as an experiment file names it, or "tools"
	Problem string // with its fix
}

func (e *SettingError) Error() string { return e.Field + ": " + e.Problem }

// An Error is a response that holds no usable reply.
type Error struct {
	Fault      blame.Fault
	Status     int
	Message    string        // whole, so that secrets can be found before it is shortened
	Hint       string        // what the user can do
	RetryAfter time.Duration // if the body asks for a wait
	Declined   bool          // the body opens with an error, whatever the status says, so nothing was generated
}

const maxShownMessage = 600

func (e *Error) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, http.StatusText(e.Status)))
	if e.Status < http.StatusMultipleChoices {
		text += " without a usable reply"
	}
	message := strings.Join(strings.Fields(e.Message), " ")
	if utf8.RuneCountInString(message) > maxShownMessage {
		message = fmt.Sprintf("%.*s…", maxShownMessage, message)
	}
	if message != "" {
		text += ": " + strings.Map(printable, strings.ToValidUTF8(message, ""))
	}
	if e.Hint != "" {
		text += " (" + e.Hint + ")"
	}
	return text
}

// printable keeps a server's control codes away from the terminal.
func printable(r rune) rune {
	if r < ' ' || r >= 0x7f && r < 0xa0 {
		return -1
	}
	return r
}
