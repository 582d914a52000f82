package trial

import (
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// An Optimization is how far the search for better wording has got. A manifest keeps it, so that a run carries on
// from there. Variants are given by their places in the manifest, where candidates follow the experiment's own.
type Optimization struct {
	// Basis is a hash of what the search rests on. Under another, it begins again.
	Basis Key `json:"basis"`
	// Roots counts the experiment's own variants.
	Roots     int        `json:"roots"`
	Proposals []Proposal `json:"proposals,omitempty"`
	// Asked lists, by variant, the trials that the search has called for.
	Asked [][]Turn `json:"asked,omitempty"`
	// Leaders has an entry for each change of the variant that would be chosen. The last is the choice.
	Leaders []Leader `json:"leaders,omitempty"`
	// Estimates are of each variant's quality, allowing for how hard the questions were that it ran.
	Estimates []result.Number `json:"estimates,omitempty"`
	// USD is what its trials and proposals cost, stored ones included.
	USD float64 `json:"usd"`
	// Ended says why it ended, or is empty.
	Ended Ending `json:"ended,omitempty"`
	// Diff turns the files' wording into the choice's.
	Diff string `json:"diff,omitempty"`
}

// A Turn is a choosing question and a repetition: the repetition times the number of such questions, plus its place.
type Turn int32

// A Proposal is one reply of the proposer.
type Proposal struct {
	Parent int    `json:"parent"`
	Field  string `json:"field"`
	// Shorten says that it was asked for a cheaper text, and not for a fix.
	Shorten bool `json:"shorten,omitempty"`
	// Shown are the trials that it read, each of the parent or else of the nearest ancestor that ran it.
	// Its candidate is first tried on as many of them as Retried says.
	Shown   []Turn `json:"shown,omitempty"`
	Retried int    `json:"retried,omitempty"`
	// AfterUSD is what the search had spent before it.
	AfterUSD float64 `json:"after_usd"`

	Text   string  `json:"text,omitempty"`
	Reason string  `json:"reason,omitempty"`
	USD    float64 `json:"usd"`
	// Refused says why it made no candidate.
	Refused string `json:"refused,omitempty"`
	// Variant is its candidate, unless it was refused.
	Variant int `json:"variant,omitempty"`
	// Shorter says that the text is a good deal shorter than the parent's.
	Shorter bool `json:"shorter,omitempty"`
}

// A Leader is the variant that would have been chosen, once so much had been spent.
type Leader struct {
	Variant int     `json:"variant"`
	USD     float64 `json:"usd"`
}

// An Ending says why a search ended. Its values are in reports.
type Ending string

// The endings.
const (
	EndedByBudget     Ending = "budget"
	EndedByCandidates Ending = "max_candidates"
	EndedByNoProgress Ending = "no_progress"
)

// Origin returns the proposal that made a variant, or nil for one of the experiment's own.
func (o *Optimization) Origin(variant int) *Proposal {
	for i := range o.Proposals {
		if p := &o.Proposals[i]; p.Refused == "" && p.Variant == variant {
			return p
		}
	}
	return nil
}

// Lineage lists the proposals that lead to a variant, oldest first, and the variant that they start from.
func (o *Optimization) Lineage(variant int) (root int, proposals []*Proposal) {
	p := o.Origin(variant)
	if p == nil {
		return variant, nil
	}
	root, proposals = o.Lineage(p.Parent)
	return root, append(proposals, p)
}

// Witness is the variant itself if it has run a turn, or else its nearest ancestor that has.
func (o *Optimization) Witness(variant int, turn Turn) int {
	if p := o.Origin(variant); p != nil && !slices.Contains(o.Asked[variant], turn) {
		return o.Witness(p.Parent, turn)
	}
	return variant
}

// Choice is the variant that leads, or -1 before any does.
func (o *Optimization) Choice() int {
	if len(o.Leaders) == 0 {
		return -1
	}
	return o.Leaders[len(o.Leaders)-1].Variant
}

// Texts maps each field in which a variant differs from its root to its text.
func (o *Optimization) Texts(variant int) (root int, texts map[string]string) {
	root, proposals := o.Lineage(variant)
	texts = map[string]string{}
	for _, p := range proposals {
		texts[p.Field] = p.Text
	}
	return root, texts
}

// EstimateOf is unknown for a variant that has had no trial to go by.
func (o *Optimization) EstimateOf(variant int) result.Number {
	if variant >= len(o.Estimates) {
		return result.Number{}
	}
	return o.Estimates[variant]
}

// ProposerUSD is what the proposals cost.
func (o *Optimization) ProposerUSD() (usd float64) {
	for i := range o.Proposals {
		usd += o.Proposals[i].USD
	}
	return usd
}

// The fields that can be rewritten. One description is ToolsField, a dot, and its key.
const (
	SystemField       = "system"
	InstructionsField = "instructions"
	TemplateField     = "question_template"
	ToolsField        = "tool_descriptions"
)

// Rewritten returns a definition with some texts changed, by field.
func Rewritten(d loop.Definition, texts map[string]string) loop.Definition {
	descriptions := map[string]string{}
	maps.Copy(descriptions, d.ToolDescriptions)
	for field, text := range texts {
		switch field {
		case SystemField:
			d.System = text
		case InstructionsField:
			d.Instructions = []string{text}
		case TemplateField:
			d.QuestionTemplate = text
		default:
			descriptions[strings.TrimPrefix(field, ToolsField+".")] = text
			d.ToolDescriptions = descriptions
		}
	}
	return d.Normalize()
}

// OwnVariants are those that the files declare, and no search made.
func (m *Manifest) OwnVariants() []Variant {
	if m.Optimization == nil {
		return m.Variants
	}
	return m.Variants[:m.Optimization.Roots]
}

// SpentOn is all that a trial is known to have cost, whoever spent it.
func SpentOn(t *result.Trial) (usd float64) {
	for _, amount := range []result.Number{t.CostUSD, t.UserCostUSD, t.JudgeCostUSD} {
		if amount.IsKnown() {
			usd += amount.Float()
		}
	}
	return usd
}
