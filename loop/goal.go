package loop

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/loop/internal/workdir"
)

// forGoal returns the agent as one goal makes it, which for most goals is the agent itself.
// It reads no attachment, which is enough to measure a request.
func (a *Agent) forGoal(g *Goal) (*Agent, error) {
	if len(g.Cells)+len(g.Tools)+len(g.Attachments) == 0 && !slices.ContainsFunc(g.History, isSystem) {
		return a, nil
	}
	own := *a
	own.definition = a.definition.withCells(g.Cells)
	own.definition.Instructions = append(own.definition.Instructions, systemTexts(g.History)...)
	own.describeAttachments(g)
	own.goalTools = g.Tools
	own.tools = nil
	if err := own.chooseTools(); err != nil {
		return nil, a.host.secrets.Error(err)
	}
	if own.definition.Command != nil {
		return &own, nil
	}
	return &own, a.host.secrets.Error(own.encode())
}

// readyFor is forGoal with the attachments read.
func (a *Agent) readyFor(g *Goal) (*Agent, error) {
	own, err := a.forGoal(g)
	if err != nil {
		return nil, err
	}
	return own, own.loadAttachments(g)
}

// CheckGoal is [Definition.CheckGoal], and also reports the goal's tools that the provider would refuse.
func (a *Agent) CheckGoal(g Goal) error {
	if err := a.definition.CheckGoal(g); err != nil || len(g.Tools) == 0 {
		return err
	}
	_, err := a.forGoal(&g)
	return err
}

// checkGiven checks what a goal brings beside its turns.
func (d *Definition) checkGiven(g *Goal) error {
	var p problems
	p.history(g.History)
	p.state(g.FixtureState)
	d.checkAttachments(g.Attachments, &p)
	d.checkGoalTools(g.Tools, &p)
	if err := workdir.CheckFiles(g.Files); err != nil {
		p.add("files", "%v", err)
	}
	return cmp.Or(p.err(), d.checkCells(g))
}
