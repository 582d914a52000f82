package loop

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// startServers starts the instance's isolated servers, before anything is spent.
func (r *run) startServers(ctx context.Context) error {
	h, s, servers := r.host, r.state, r.definition.Servers
	if s.Session != "" {
		r.private = r.takeKept()
	}
	if r.private == nil && s.Isolated != "" {
		return fmt.Errorf("%w: what it did on its own copy of server %q is gone", ErrCannotResume, s.Isolated)
	}
	if s.Host != "" && s.Host != h.id {
		r.warn("resumed after its shared servers were restarted; anything that they kept only in memory was lost")
	}
	if r.private != nil || !slices.ContainsFunc(servers, func(s Server) bool { return s.isolated() }) {
		return nil
	}
	r.private = make([]*connection, len(servers))
	errs := make([]error, len(servers))
	var group sync.WaitGroup
	for i, server := range servers {
		if server.isolated() {
			group.Go(func() { r.private[i], errs[i] = r.connectAlone(ctx, i) })
		}
	}
	group.Wait()
	if err := errors.Join(errs...); err != nil {
		_ = h.release(r.private...)
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// sessionKey ties kept servers to the instance and to the definition that started them.
func (r *run) sessionKey() string {
	key := r.state.Session
	for _, server := range r.definition.Servers {
		key += server.key(r.credentials)
	}
	return key
}

func (r *run) takeKept() []*connection {
	key := r.sessionKey()
	r.host.mu.Lock()
	defer r.host.mu.Unlock()
	kept := r.host.kept[key]
	delete(r.host.kept, key)
	return kept
}

func (r *run) stopServers() {
	switch {
	case r.private == nil:
	case r.options.KeepServers:
		// A new name each time, so that an older copy of the instance cannot claim servers that have moved on.
		r.state.Session = rand.Text()
		key := r.sessionKey()
		r.host.mu.Lock()
		defer r.host.mu.Unlock()
		r.host.kept[key] = r.private
	default:
		_ = r.host.release(r.private...) // how a server exits says nothing of the instance
	}
}

func (r *run) connection(server int) *connection {
	if r.private != nil && r.private[server] != nil {
		return r.private[server]
	}
	return r.servers[server]
}

// touch notes that the instance may now depend on a server's state.
func (r *run) touch(server int) {
	switch s := &r.definition.Servers[server]; {
	case s.isolated():
		r.state.Isolated = s.Name
	case len(s.Command) > 0:
		r.state.Host = r.host.id
	}
}

func (r *run) workdirs() map[string]string {
	var dirs map[string]string
	for i, s := range r.definition.Servers {
		if s.hasWorkdir() {
			if dirs == nil {
				dirs = map[string]string{}
			}
			dirs[s.Name] = r.connection(i).workdir
		}
	}
	return dirs
}
