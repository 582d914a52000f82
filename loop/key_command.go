package loop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/redact"
)

const maxKeyBytes = 16 << 10

// keyCommand authenticates with what a program prints. header says where such a key goes.
func (h *Host) keyCommand(args []string, header func(key string) provider.KeyHeader) provider.Authenticator {
	fetch := func(ctx context.Context, _ provider.Credential) (provider.Credential, time.Time, error) {
		key, err := runKeyCommand(ctx, args, h.options.Dir)
		if err != nil {
			err = fmt.Errorf("api_key_command: %w", err)
		}
		return provider.Credential{Secret: key}, time.Time{}, err
	}
	return &provider.ShortLived{
		Source: h.keySource(fmt.Sprintf("%q %q", h.options.Dir, args), fetch),
		Present: func(request *http.Request, credential provider.Credential) error {
			header(credential.Secret).Set(request, credential.Secret)
			return nil
		},
		Advice:   "check the key that api_key_command prints",
		OnSecret: h.hideKey,
	}
}

// runKeyCommand gives the program the whole environment, since it needs credentials of its own.
// Its errors never quote stdout.
func runKeyCommand(ctx context.Context, args []string, dir string) (string, error) {
	output, err := process.Run(ctx, process.Spec{Args: args, Dir: dir, Env: os.Environ()})
	key := string(bytes.TrimSpace(bytes.TrimPrefix(output.Stdout, []byte("\ufeff"))))
	switch {
	case err != nil:
	case output.ExitCode != 0:
		err = fmt.Errorf("%s exited with status %d", args[0], output.ExitCode)
	case key == "":
		err = errors.New("it printed nothing; it must print the key on stdout")
	case len(key) > maxKeyBytes:
		err = fmt.Errorf("it printed more than the limit of %d KiB; it must print only the key", maxKeyBytes>>10)
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }):
		err = errors.New("it must print only the key: one word, with no quotes")
	default:
		return key, nil
	}
	tail := strings.TrimSpace(output.StderrTail)
	for word := range strings.FieldsSeq(key[:min(len(key), maxKeyBytes)]) {
		if word = strings.Trim(word, `",`); len(word) >= shortestAPIKey {
			tail = strings.ReplaceAll(tail, word, redact.Mark)
		}
	}
	if tail != "" {
		err = fmt.Errorf("%w; its stderr ends:\n%s", err, tail)
	}
	return "", err
}
