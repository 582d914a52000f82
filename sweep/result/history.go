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

// A Pruning is what `sweep prune` deletes.
type Pruning struct {
	Format int `json:"format"`
	Runs   int `json:"deleted_runs"`
	Trials int `json:"deleted_trials"`
	// The size of the store's file.
	BytesBefore int64 `json:"bytes_before"`
	BytesAfter  int64 `json:"bytes_after"`
}

// A Backup is what `sweep backup` wrote.
type Backup struct {
	Format int    `json:"format"`
	File   string `json:"file"`
	Bytes  int64  `json:"bytes"`
}

// A Repair is what `sweep repair` finds, saves and loses.
type Repair struct {
	Format int `json:"format"`
	// Problems are the first few that were found. There are none in a sound store, which is left as it is.
	Problems []string `json:"problems"`
	// DamagedFile is where the damaged store is kept, once it has been replaced.
	DamagedFile string `json:"damaged_file,omitempty"`
	Trials      int    `json:"saved_trials"`
	// LostTrials and LostGrades count those that left a trace. The next apply makes again whatever it needs.
	LostTrials int `json:"lost_trials"`
	LostGrades int `json:"lost_grades"`
	// MayHaveLostMore says that whole pages are damaged or gone, and that what they held cannot be counted.
	MayHaveLostMore bool `json:"may_have_lost_more"`
	// LostOther counts checkpoints, audits' results and runs' documents.
	LostOther int `json:"lost_other_records"`
	// LostRuns can no longer be reported on. Their trials still count.
	LostRuns []string `json:"lost_runs"`
	// UncountedRuns spent more than is now known, so budgets count too little.
	UncountedRuns []string `json:"uncounted_runs"`
}
