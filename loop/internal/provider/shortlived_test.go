package provider_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/renew"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestTheWaitForCredentialsCostsARequestNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		// Each key takes 30 seconds to get and lasts an hour. The login has lapsed from 2:00 until 2:10.
		fetch := func(context.Context, provider.Credential) (provider.Credential, time.Time, error) {
			time.Sleep(30 * time.Second)
			if since := time.Since(started); since > 2*time.Hour && since < 130*time.Minute {
				return provider.Credential{}, time.Time{}, errors.New("log in")
			}
			return provider.Credential{Secret: fakeapi.Key}, time.Now().Add(time.Hour), nil
		}
		endpoint := provider.NewEndpoint(provider.EndpointOptions{
			Client: inMemory(func(fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: "a"} }),
			Auth: &provider.ShortLived{
				Source: renew.New(fetch), OnSecret: func(string) {},
				Present: func(request *http.Request, credential provider.Credential) error {
					provider.Bearer.Set(request, credential.Secret)
					return nil
				},
			},
		})
		x := exchange(newCodec(t, "openai", settings()), ask("q"))
		x.Timeout, x.Wait = time.Second, 15*time.Minute
		x.After = func(a provider.Attempt) {
			if a.Duration > 0 || a.Err != nil && !a.Unbilled {
				t.Errorf("an attempt was held against the agent: %+v", a)
			}
		}
		for range 2 {
			if reply, err := endpoint.Send(t.Context(), x); err != nil || reply.Message.Text != "a" {
				t.Errorf("after %s: got %q and %v", time.Since(started), reply.Message.Text, err)
			}
			time.Sleep(2 * time.Hour)
		}
	})
}
