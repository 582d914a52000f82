package provider

// Extras is what a reply itemises that is not billed as its own model's text. It mirrors loop.Extras.
type Extras struct {
	Counts  map[string]int
	ByModel map[string][]Usage
}

// The kinds of extras. Their names are stored, and stand in price tables.
const (
	AudioInput     = "audio_input" // cache reads included
	AudioCacheRead = "audio_cache_read"
	AudioOutput    = "audio_output"
	ImageOutput    = "image_output"
	WebSearches    = "web_searches"
	FileSearches   = "file_searches"
	CodeRuns       = "code_runs"
	ToolImages     = "tool_images"
)

// AddExtra adds to the count of a kind, unless there is no usage or nothing to add.
func (u *Usage) AddExtra(kind string, count int) {
	if u == nil || count <= 0 {
		return
	}
	if u.extras().Counts == nil {
		u.Extras.Counts = map[string]int{}
	}
	u.Extras.Counts[kind] += count
}

// AddPass notes that a part of the tokens was used by another model.
func (u *Usage) AddPass(model string, part Usage) {
	if u.extras().ByModel == nil {
		u.Extras.ByModel = map[string][]Usage{}
	}
	u.Extras.ByModel[model] = append(u.Extras.ByModel[model], part)
}

// Extra is the count of a kind.
func (u *Usage) Extra(kind string) int {
	if u == nil || u.Extras == nil {
		return 0
	}
	return u.Extras.Counts[kind]
}

func (u *Usage) extras() *Extras {
	if u.Extras == nil {
		u.Extras = &Extras{}
	}
	return u.Extras
}
