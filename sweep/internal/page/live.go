package page

import (
	"encoding/json"
	"math"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/sweep/result"
)

// Live is where a served page gets its data. Runs and Progress may be nil.
// The functions are called from several goroutines.
type Live struct {
	Runs func() ([]RunInfo, error)
	// Load is given the ID of a run, or "" for the latest.
	Load func(run string) ([]Experiment, error)
	// Progress is asked every second, and returns nil when no apply is under way.
	Progress func() (*Progress, error)
}

// RunInfo is one entry in the list of runs.
type RunInfo struct {
	ID          string    `json:"id"`
	Started     time.Time `json:"started,omitzero"`
	Experiments []string  `json:"experiments"`
}

// Progress is how far an apply has come.
type Progress struct {
	Run      string        `json:"run"`
	Running  bool          `json:"running"`
	Done     int           `json:"done"` // trials, those in error included
	Total    int           `json:"total"`
	Errors   int           `json:"errors"`
	SpendUSD result.Number `json:"spend_usd"`
}

// Handler serves the page, with every transcript on demand. It changes nothing,
// and answers only to the names of loopback, which keeps other sites out.
func Handler(live Live) http.Handler {
	s := &server{live: live}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.page)
	mux.HandleFunc("GET /transcript", s.transcript)
	mux.HandleFunc("GET /runs", func(w http.ResponseWriter, _ *http.Request) { answer(w, live.Runs) })
	mux.HandleFunc("GET /progress", func(w http.ResponseWriter, _ *http.Request) { answer(w, live.Progress) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		if !isLoopback(r.Host) {
			http.Error(w, "sweep view answers only to localhost, 127.0.0.1 and [::1]", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// A server keeps one run in memory: the one last asked for.
type server struct {
	live        Live
	mutex       sync.Mutex
	run         string
	experiments []Experiment
}

func (s *server) load(run string, afresh bool) ([]Experiment, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if afresh || s.experiments == nil || s.run != run {
		s.experiments = nil // two runs of a million trials need not fit at once
		experiments, err := s.live.Load(run)
		if err != nil {
			return nil, err
		}
		s.run, s.experiments = run, experiments
	}
	return s.experiments, nil
}

// page shows a problem in the page itself, which can then still list runs and follow a first apply.
func (s *server) page(w http.ResponseWriter, r *http.Request) {
	var doc *document
	experiments, err := s.load(r.URL.Query().Get("run"), true)
	if err == nil {
		doc, err = newDocument(experiments, liveLimits)
	}
	if err != nil {
		doc = &document{Problem: err.Error(), Experiments: []section{}}
	}
	doc.Live = true
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = doc.write(w) // the browser has gone
}

func (s *server) transcript(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	repetition, err := strconv.Atoi(query.Get("repetition"))
	if err != nil {
		http.Error(w, "repetition must be a whole number", http.StatusBadRequest)
		return
	}
	answer(w, func() (*result.Record, error) {
		experiments, err := s.load(query.Get("run"), false)
		for _, e := range experiments {
			if e.Report.Name == query.Get("experiment") {
				return e.record(trialKey{query.Get("variant"), query.Get("question"), repetition})
			}
		}
		return nil, err
	})
}

// record returns nil if there is none.
func (e Experiment) record(key trialKey) (found *result.Record, err error) {
	if e.Input == nil || e.Records == nil {
		return nil, nil
	}
	for i := range e.Input.Trials {
		if trial := &e.Input.Trials[i]; keyOf(trial) == key {
			err = e.Records([]*result.Trial{trial}, func(record *result.Record) error {
				found = displayed(record, math.MaxInt, math.MaxInt)
				return nil
			})
			break
		}
	}
	return found, err
}

// answer sends what get returns as JSON, or null if there is no get.
func answer[T any](w http.ResponseWriter, get func() (T, error)) {
	var value T
	if get != nil {
		var err error
		if value, err = get(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the browser has gone
}
