package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// stragglerWait is how long a fit server waits for a better one to answer.
const stragglerWait = time.Second

// ErrNoSuccessor says that a server which takes writes cannot continue from the
// point, while another that might is out of reach. Only time tells whether that one returns.
var ErrNoSuccessor = errors.New("no server of mysql.address can go on")

type finding struct {
	server *Server
	err    error
}

// Find returns the server that can continue from the point, which is zero for
// a pipeline that has not started. Of several it prefers one that takes writes,
// then the one that was being read, then the order of the list.
func Find(ctx context.Context, settings config.MySQL, from binlog.Point) (*Server, error) {
	var inspecting sync.WaitGroup
	defer inspecting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// All at once, so that a dead primary does not hold up its successor.
	findings := make(chan finding, len(settings.Address))
	var pending []*Server
	for _, address := range settings.Address {
		server := newServer(string(address), settings)
		pending = append(pending, server)
		inspecting.Go(func() { findings <- finding{server, server.inspect(ctx, from)} })
	}
	var best *Server
	var faults []error
	var enough <-chan time.Time
	for len(pending) > 0 && (best == nil || best.rank(from) > 0) {
		select {
		case <-enough:
			// A server that has answered is alive, and may only need longer to search its binlog.
			if !slices.ContainsFunc(pending, func(s *Server) bool { return s.answered.Load() }) {
				return best, nil
			}
			enough = time.After(stragglerWait)
		case found := <-findings:
			pending = slices.DeleteFunc(pending, func(s *Server) bool { return s == found.server })
			if found.err != nil {
				faults = append(faults, found.err)
			} else if best == nil || found.server.rank(from) < best.rank(from) {
				best, enough = found.server, time.After(stragglerWait)
			}
		}
	}
	if best == nil {
		return nil, noServer(faults)
	}
	return best, nil
}

// rank is 0 for the best that there can be.
func (s *Server) rank(from binlog.Point) int {
	rank := 1 + slices.Index(s.settings.Address, config.Address(s.Address))
	if !s.isOtherNode(from) {
		rank = 0
	}
	if s.readOnly {
		rank += 1 + len(s.settings.Address)
	}
	return rank
}

// noServer is permanent only if every server's fault is.
func noServer(faults []error) error {
	if len(faults) == 1 {
		return faults[0]
	}
	texts := make([]string, len(faults))
	for i, err := range faults {
		texts[i] = err.Error()
	}
	slices.Sort(texts)
	text := strings.Join(texts, " | ")
	switch {
	case !slices.ContainsFunc(faults, func(err error) bool { return !fault.IsPermanent(err) }):
		return fault.Permanentf("%s", text)
	case slices.ContainsFunc(faults, func(err error) bool { return errors.As(err, new(lineageError)) }):
		return fmt.Errorf("%w: %s", ErrNoSuccessor, text)
	}
	return errors.New(text)
}

// Superseded returns an error if this server has become read-only and another
// takes the writes. Nothing says that they still reach this one.
func (s *Server) Superseded(ctx context.Context, at binlog.Point) error {
	now := newServer(s.Address, s.settings)
	if now.inspect(ctx, binlog.Point{}) == nil && now.readOnly {
		at.Born = 0 // checked when the stream began
		if other, err := Find(ctx, s.settings, at); err == nil && !other.readOnly && other.isOtherNode(at) {
			return fmt.Errorf("MySQL at %s is read-only, and %s takes the writes", s.Address, other.Address)
		}
	}
	return nil
}
