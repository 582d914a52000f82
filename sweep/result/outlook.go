package result

// An Outlook says, before any money is spent, what an experiment of its size can show.
type Outlook struct {
	Scope Scope `json:"scope"`
	// Detectable is the smallest difference in pass rate that it finds four
	// times in five. It is unknown if there is none, or nothing to compare.
	Detectable Number        `json:"detectable_difference"`
	Basis      string        `json:"basis"` // "history" or "assumed"
	Summary    string        `json:"summary"`
	Gates      []GateOutlook `json:"gates"`
	Warnings   []string      `json:"warnings"`
}

// A GateOutlook is how a gate would treat a change that does no harm.
type GateOutlook struct {
	Name string `json:"name"`
	// Possible is false if even identical results could not pass it at this size.
	Possible bool `json:"possible"`
	// HarmlessPass is the chance that it passes, where history tells.
	HarmlessPass Number `json:"harmless_pass"`
	Summary      string `json:"summary"`
}
