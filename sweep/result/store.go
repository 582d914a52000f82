package result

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
