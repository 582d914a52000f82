package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sweep/sweep/loop"
)

// A peer is a worker as its coordinator sees it. The coordinator's lock guards it.
type peer struct {
	*link
	name string
	// present ends when the worker leaves or is presumed dead. Nothing that it sends is recorded after that.
	present   context.Context
	fence     context.CancelFunc
	closeLink context.CancelFunc

	ready      bool
	places     int // 0 until it is ready, and once it is leaving
	attempts   map[uint64]*attempt
	admissions map[uint64]*admission
	answered   map[string]bool   // the models that have replied to it, by name
	stopped    map[string]string // those that it has given up on, and why
}

// An admission is a request's share of its model's limits.
type admission struct {
	end  context.CancelFunc
	used *loop.Usage
}

func (c *Coordinator) takeFrame(f frame) {
	c.mu.Lock()
	p := c.sessions[f.session]
	if p == nil {
		p = c.newPeer(f.session)
	}
	c.mu.Unlock()
	if err := p.receive(f, func(m *message) { c.handle(p, m) }); err != nil {
		c.drop(p, "was dropped: "+err.Error())
	}
}

func (c *Coordinator) newPeer(session string) *peer {
	p := &peer{
		attempts: map[uint64]*attempt{}, admissions: map[uint64]*admission{},
		answered: map[string]bool{}, stopped: map[string]string{},
	}
	linked, closeLink := context.WithCancel(c.ctx)
	p.link = c.newLink(linked, session, c.down(session))
	p.closeLink = closeLink
	p.present, p.fence = context.WithCancel(linked)
	c.sessions[session] = p
	c.pool.peers = append(c.pool.peers, p)
	c.pool.joined = time.Now()
	go func() {
		if p.keepAlive(p.present, session) {
			c.drop(p, "is not answering, so others will take over its trials")
		}
	}()
	return p
}

func (c *Coordinator) handle(p *peer, m *message) {
	switch m.Kind {
	case kindJoin:
		c.welcome(p, m.Text)
	case kindReady:
		c.setPlaces(p, m.Number)
		c.notify(fmt.Sprintf("Worker %s joined, at concurrency %d.", p.name, m.Number))
	case kindLeaving:
		c.setPlaces(p, 0)
	case kindBye:
		what := "left"
		if m.Text != "" {
			what = "was turned away: " + m.Text
		}
		c.drop(p, what)
		p.closeLink()
	case kindAdmit:
		c.admit(p, m)
	case kindRelease:
		c.release(p, m)
	default:
		c.mu.Lock()
		a, late := p.attempts[m.Attempt], p.present.Err() != nil
		if a != nil && !late {
			a.post(m)
		}
		c.mu.Unlock()
		if a != nil && late {
			a.countLate(m)
		}
	}
}

func (c *Coordinator) welcome(p *peer, name string) {
	c.mu.Lock()
	p.name = name
	closing, done := c.closing, c.done
	c.mu.Unlock()
	if closing {
		p.tell(&message{Kind: kindDismiss, Done: done})
	} else if err := p.send(&message{Kind: kindSetup, Setups: c.setups}); err != nil {
		c.drop(p, "cannot be sent the experiments: "+err.Error())
	}
}

func (c *Coordinator) setPlaces(p *peer, places int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.ready = true
	p.places = max(places, 0)
	c.poolChanged()
}

// drop fences a worker off, and frees its jobs for others.
func (c *Coordinator) drop(p *peer, what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.present.Err() != nil {
		return
	}
	p.fence()
	p.tell(&message{Kind: kindDismiss, Done: c.done})
	for _, a := range p.attempts {
		a.post(&message{Kind: kindGone})
	}
	if !c.closing {
		c.notify(fmt.Sprintf("Worker %s %s", p.name, sentence(what)))
	}
	c.pool.peers = slices.DeleteFunc(c.pool.peers, func(other *peer) bool { return other == p })
	c.poolChanged()
}

func sentence(text string) string {
	if text[len(text)-1] == '.' {
		return text
	}
	return text + "."
}

// admit holds a request to its model's limits, until the worker releases it or is gone.
func (c *Coordinator) admit(p *peer, m *message) {
	ctx, end := context.WithCancel(p.present)
	a := &admission{end: end}
	c.mu.Lock()
	p.admissions[m.Call] = a
	c.mu.Unlock()
	go func() {
		release, err := c.limits.Admit(ctx, *m.Model, m.Number)
		if err != nil {
			return // nobody is waiting
		}
		p.tell(&message{Kind: kindReply, Call: m.Call})
		<-ctx.Done()
		c.mu.Lock()
		used := a.used
		c.mu.Unlock()
		release(used)
	}()
}

func (c *Coordinator) release(p *peer, m *message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a := p.admissions[m.Call]; a != nil {
		a.used = m.Usage
		a.end()
		delete(p.admissions, m.Call)
	}
}
