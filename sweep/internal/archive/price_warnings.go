package archive

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/price"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// PriceAgeWarnings name each old price table that a manifest's costs go by.
func PriceAgeWarnings(m *trial.Manifest) []string {
	var warnings []string
	now := time.Now()
	for _, d := range m.DefinitionsByModel() {
		warnings = append(warnings, price.AgeWarning(d.Model.Price, now))
	}
	for i := range m.Judges {
		warnings = append(warnings, price.AgeWarning(m.Judges[i].Price, now))
	}
	for i := range m.Users {
		warnings = append(warnings, price.AgeWarning(m.Users[i].Price, now))
	}
	slices.Sort(warnings)
	return slices.DeleteFunc(slices.Compact(warnings), func(warning string) bool { return warning == "" })
}

// ServiceTierFix says how to give a model the rates of a service tier.
func ServiceTierFix(tier string) string {
	return fmt.Sprintf("give it a price, and price_service_tiers = { %s = { input = ..., output = ... } }", tier)
}

// rateWarnings name the rates that a trial's requests needed and its price lacks, and a tier that it did not get.
func rateWarnings(d *loop.Definition, requests []trial.Request) []string {
	var warnings []string
	own := d.Price()
	for _, request := range requests {
		if isAtAnotherTier(d.ServiceTier, request.Usage.ServiceTier) {
			warnings = append(warnings, fmt.Sprintf("requests for the tier %q were served at %q, and have that tier's "+
				"cost and speed", d.ServiceTier, request.Usage.ServiceTier))
		}
		p := own
		if request.ModelKey != "" {
			p = d.ForModel(request.ModelKey).Price()
		}
		if p == nil || p.Input == 0 {
			continue
		}
		u := request.Usage
		if p.CacheRead == nil && u.CacheRead > 0 || p.CacheWrite == nil && u.CacheWrite > 0 {
			warnings = append(warnings,
				"cached tokens are priced as fresh input; give the model's price a cache_read and a cache_write")
		} else if p.CacheWriteLong == nil && u.CacheWriteLong > 0 {
			warnings = append(warnings,
				"long-lived cache writes are priced as short-lived ones; give the model's price a cache_write_long")
		}
		warnings = append(warnings, extraWarnings(p, u)...)
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// isAtAnotherTier allows for a provider's own spelling, such as on_demand_flex, and for OpenAI's other name for priority.
func isAtAnotherTier(asked, served string) bool {
	served = strings.Replace(strings.ToLower(served), "fast", "priority", 1)
	return (asked == "flex" || asked == "priority") && served != "" && !strings.HasSuffix(served, asked)
}

func (g *Grid) warnOfJudgesExtras(v int, check *trial.Check, grade *trial.Grade) {
	if check.Judge == 0 {
		return
	}
	for _, request := range grade.Requests {
		for _, warning := range extraWarnings(g.Judges[check.Judge-1].Price, request.Usage) {
			g.noteWarning("for its judge, "+warning, v)
		}
	}
}

// extraWarnings name what a reply itemised, or the tier that served it, where a price has no rate for that.
func extraWarnings(p *loop.Price, u loop.Usage) []string {
	if p == nil || p.Input == 0 {
		return nil
	}
	var warnings []string
	for _, note := range p.Unpriced(u) {
		warnings = append(warnings, note+", as the price has no such rate; the real cost may be higher")
	}
	if tier := p.MissingTier(u); tier != "" {
		warnings = append(warnings, fmt.Sprintf(
			"requests served at the tier %q are priced at the model's standard rates; %s", tier, ServiceTierFix(tier)))
	}
	return warnings
}
