package html

import (
	"encoding/json"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// Live is where a served page gets its data. Runs and Progress may be nil.
// The functions are called from several goroutines.
type Live struct {
	Runs func() ([]RunInfo, error)
	// Load is given the ID of a run, or "" for the latest.
	Load func(run string) ([]Experiment, error)
	// Progress is asked every second, and may return nil while there are no results.
	Progress func() (*Progress, error)
}

// RunInfo is one entry in the list of runs.
type RunInfo struct {
	ID          string    `json:"id"`
	Started     time.Time `json:"started,omitzero"`
	Experiments []string  `json:"experiments"`
}

// Progress is how far the latest run has come.
type Progress struct {
	// Version changes whenever the results do.
	Version  string        `json:"version"`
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
		if !loop.IsLoopback(hostName(r)) {
			http.Error(w, "sweep view answers only to localhost, 127.0.0.1 and [::1]", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// hostName is the host that a request asks for, without its port.
func hostName(r *http.Request) string {
	host := r.Host
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.Trim(host, "[]")
}

// A server keeps in memory what it last loaded.
type server struct {
	live        Live
	mutex       sync.Mutex
	experiments []Experiment
}

// load needs the mutex held.
func (s *server) load(run string) (err error) {
	s.experiments = nil // two runs of a million trials need not fit at once
	s.experiments, err = s.live.Load(run)
	return err
}

func (s *server) loadAfresh(run string) ([]Experiment, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	err := s.load(run)
	return s.experiments, err
}

// experiment finds an experiment's run by its id, so that a tab gets the run that it shows and not a later one.
func (s *server) experiment(name, run string) (Experiment, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	meant := func(e Experiment) bool { return e.Report.Name == name && e.Report.Run == run }
	if !slices.ContainsFunc(s.experiments, meant) {
		if err := s.load(run); err != nil {
			return Experiment{}, err
		}
	}
	if i := slices.IndexFunc(s.experiments, meant); i >= 0 {
		return s.experiments[i], nil
	}
	return Experiment{}, nil
}

func (s *server) version() string {
	if s.live.Progress == nil {
		return ""
	}
	progress, _ := s.live.Progress() // the page asks again, and shows the error
	if progress == nil {
		return ""
	}
	return progress.Version
}

// page shows a problem in the page itself, which can then still list runs and follow a first apply.
func (s *server) page(w http.ResponseWriter, r *http.Request) {
	version := s.version() // first, so that a change during the load is not missed
	var doc *document
	experiments, err := s.loadAfresh(r.URL.Query().Get("run"))
	if err == nil {
		doc, err = newDocument(experiments, liveLimits)
	}
	if err != nil {
		doc = &document{Problem: err.Error(), Experiments: []section{}}
	}
	doc.Live = true
	doc.Version = version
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
		e, err := s.experiment(query.Get("experiment"), query.Get("run"))
		if err != nil {
			return nil, err
		}
		return findRecord(e, query.Get("variant"), query.Get("question"), repetition)
	})
}

// findRecord returns nil if there is none.
func findRecord(e Experiment, variant, question string, repetition int) (*result.Record, error) {
	if !hasTranscripts(e) {
		return nil, nil
	}
	cell, found := e.Set.Find(variant, question, repetition)
	if !found {
		return nil, nil
	}
	record, err := e.Set.Record(cell)
	if record == nil {
		return nil, err
	}
	return displayed(record, math.MaxInt, math.MaxInt), nil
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
