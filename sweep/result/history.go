package result

import "time"

// A History is the trend of an experiment's variants over its runs.
type History struct {
	Experiment string  `json:"experiment"`
	Simulated  bool    `json:"simulated"`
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
	CostUSD  Estimate  `json:"cost_usd"`
	Trials   int       `json:"trials"`
	Errors   int       `json:"errors"`
	Status   Status    `json:"status"`
}
