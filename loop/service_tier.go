package loop

import (
	"fmt"
	"time"

	"github.com/sweep/sweep/loop/internal/provider"
)

// flexQueue is how long providers say that a request at the flex tier may wait.
const flexQueue = 15 * time.Minute

// noteTier remembers a tier that served a request, if it is more expensive than any that was expected.
func (a *Agent) noteTier(used *provider.Usage) {
	price := a.definition.Model.Price
	if used == nil || price == nil || tierName(used.ServiceTier) == "" {
		return
	}
	served, _ := price.servedAt(used.ServiceTier)
	if known := a.upgrade.Load(); served.Output > price.Output && (known == nil || served.Output > known.Output) {
		a.upgrade.Store(new(served))
	}
}

// worstCost prices a request at the most expensive tier that might serve it.
func (a *Agent) worstCost(price *Price, input, output int) float64 {
	worst := worstCost(price, input, output)
	if served := a.upgrade.Load(); served != nil {
		worst = max(worst, price.worstCostAt(served, input, output))
	}
	return worst
}

// flexCaveats warn of a timeout that would score the tier's queue, and not the agent.
func (d *Definition) flexCaveats() []Caveat {
	timeout := time.Duration(d.Timeout)
	if timeout == 0 || timeout >= flexQueue || d.requestedTier() != provider.Flex {
		return nil
	}
	return []Caveat{{Text: fmt.Sprintf("A request at the flex tier can queue for 15 minutes, which counts toward "+
		"the timeout of %s and would fail the trial. Raise or remove the timeout.", timeout)}}
}
