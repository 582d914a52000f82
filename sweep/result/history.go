package result

import "time"

// A History is the trend of an experiment's variants over its runs.
type History struct {
	Experiment string  `json:"experiment"`
	Simulated  bool    `json:"simulated"`
	Quality    string  `json:"quality"` // of the latest run
	Variants   []Trend `json:"variants"`
}

// A Trend is one variant over the runs that had it, oldest first.
type Trend struct {
	Name   string  `json:"name"`
	Points []Point `json:"points"`
}

// A Point is one variant in one run.
type Point struct {
	Run      string    `json:"run"`
	Time     time.Time `json:"time"`
	PassRate Estimate  `json:"pass_rate"`
	Score    Estimate  `json:"score"`
	// Check is set for a run whose quality was one check's score.
	Check   *CheckScore `json:"check,omitempty"`
	CostUSD Estimate    `json:"cost_usd"`
	Trials  int         `json:"trials"`
	Errors  int         `json:"errors"`
	Status  Status      `json:"status"`
}

// On returns a quality, as [History.Quality] names it. It is unknown for a run that did not measure it.
func (p *Point) On(quality string) Estimate {
	switch quality {
	case PassRate, "":
		return p.PassRate
	case "score":
		return p.Score
	}
	if p.Check == nil || p.Check.Quality != quality {
		return Estimate{}
	}
	return p.Check.Estimate
}

// A CheckScore is a variant's mean score on one check.
type CheckScore struct {
	Quality string `json:"quality"`
	Estimate
}
