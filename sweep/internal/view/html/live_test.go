package html

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

func request(handler http.Handler, method, host, target string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	r.Host = host
	handler.ServeHTTP(w, r)
	return w
}

func TestOnlyReadsFromLoopbackAreAnswered(t *testing.T) {
	handler := Handler(Live{Load: func(string) ([]Experiment, error) { return nil, nil }})
	for host, want := range map[string]int{
		"localhost:7000": 200, "LOCALHOST": 200, "127.0.0.1:7000": 200, "[::1]:7000": 200, "[::1]": 200,
		"example.com": 403, "localhost.example.com:7000": 403, "127.0.0.1.example.com": 403, "192.0.2.1:7000": 403, "": 403,
	} {
		for _, path := range []string{"/", "/runs", "/progress", "/transcript?repetition=1"} {
			if got := request(handler, http.MethodGet, host, path).Code; got != want {
				t.Errorf("%q%s: %d, want %d", host, path, got, want)
			}
		}
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		if got := request(handler, method, "localhost", "/").Code; got != http.StatusMethodNotAllowed {
			t.Errorf("%s: %d", method, got)
		}
	}
}

func TestTranscriptsAreServedWholeFromTheRunAskedFor(t *testing.T) {
	e, loads := sample{systems: 1, questions: 2, repetitions: 2, resultSize: 100_000}.experiment(t), 0
	e.Report.Run = "first"
	handler := Handler(Live{Load: func(run string) ([]Experiment, error) {
		if loads++; run != "first" {
			return nil, errors.New("no such run")
		}
		return []Experiment{e}, nil
	}})
	get := func(target string) *httptest.ResponseRecorder {
		return request(handler, http.MethodGet, "localhost", target)
	}
	if doc := dataOf(t, get("/?run=first").Body.Bytes()); !doc.Live || len(doc.Experiments[0].Transcripts) > 0 {
		t.Error("a served page should be live, and embed no transcript")
	}
	const cell = "/transcript?experiment=support&variant=model%3Dlarge,system%3Dv1&question=order-01"
	var record result.Record
	if err := json.Unmarshal(get(cell+"&run=first&repetition=2").Body.Bytes(), &record); err != nil {
		t.Fatal(err)
	}
	which := fmt.Sprint(record.Variant, " ", record.Question, " ", record.Repetition)
	if which != "model=large,system=v1 order-01 2" || len(record.Steps[2].Call.Result) < 100_000 || loads != 1 {
		t.Errorf("got %v after %d loads", which, loads)
	}
	for query, want := range map[string]string{"&run=first&repetition=3": "null", "&run=first&repetition=x": "whole number", "&run=other&repetition=1": "no such run"} {
		if got := get(cell + query).Body.String(); !strings.Contains(got, want) {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
	if doc := dataOf(t, get("/?run=other").Body.Bytes()); doc.Problem != "no such run" {
		t.Errorf("problem: %q", doc.Problem)
	}
}
