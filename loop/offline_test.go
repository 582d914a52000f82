package loop_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/sweep/sweep/loop/testdata/offline"
)

func TestAnOfflineTestHasLoopbackAndNothingElse(t *testing.T) {
	t.Run("in a subtest (too)", func(t *testing.T) {
		if os.Getenv("SWEEP_TEST_OFFLINE") == "" {
			t.Setenv("SOME_API_KEY", "dummy")
		}
		offline.Run(t, func(t *testing.T) {
			if err := offline.OnlyLoopback(); err != nil {
				t.Error(err)
			}
			if os.Getenv("SOME_API_KEY") != "" {
				t.Error("a key was inherited")
			}
			if files, err := os.ReadDir(os.Getenv("HOME")); err != nil || len(files) > 0 {
				t.Errorf("the home holds %v: %v", files, err)
			}
			server := httptest.NewServer(http.NotFoundHandler())
			defer server.Close()
			reply, err := server.Client().Get(server.URL)
			if err != nil {
				t.Fatal(err)
			}
			reply.Body.Close()
		})
	})
}
