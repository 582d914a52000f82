package plan

import (
	"fmt"
	"net/url"

	"github.com/sweep/sweep/loop"
)

// deploymentNotes say that stored trials may be of a service as it used to be.
func (e *Experiment) deploymentNotes() []string {
	for v := range e.Manifest.Variants {
		if c := e.Manifest.Variants[v].Definition.Command; c != nil && c.URL != "" && c.Version == "" && c.Watch == nil {
			return []string{"sweep cannot see when the service at an agent's url changes, and keeps its trials. " +
				"Give the agent a version, and change that with each deployment."}
		}
	}
	return nil
}

// deploymentWarnings are about services that would be given addresses which they cannot reach.
func (e *Experiment) deploymentWarnings() (warnings []string) {
	for v := range e.Manifest.Variants {
		d := &e.Manifest.Variants[v].Definition
		if d.Command == nil || !d.IsMetered() && len(d.Servers) == 0 {
			continue
		}
		address, err := url.Parse(d.Command.URL)
		if err != nil || address.Host == "" { // a command, or a secret hides it
			continue
		}
		if host := address.Hostname(); !loop.IsLoopback(host) {
			warnings = appendNew(warnings, fmt.Sprintf("Metering and servers are offered on loopback. Unless the "+
				"service at %s runs on this machine, it cannot use them, and no budget holds what it spends.", host))
		}
	}
	return warnings
}
