package status

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"binrelay/shared/config"
	"binrelay/shared/leader"
)

const (
	signWait = time.Second
	// rateWindow is the time over which the rate is averaged.
	rateWindow = 10 * time.Second
)

// signer is a witness's memory between two signatures.
type signer struct {
	*Witness
	id     string
	counts []count
	// recorded is the last fault that Redis was told.
	recorded leader.Fault
	// tidied is the term for which the roster was last put in order.
	tidied uint64
}

type count struct {
	at      time.Time
	changes uint64
}

// keepSigning logs no error: a Redis that fails is the lease's to report.
func (w *Witness) keepSigning(ctx context.Context) {
	s := &signer{Witness: w, id: rand.Text()}
	tick := time.NewTicker(signEvery)
	defer tick.Stop()
	for last := false; !last; {
		// Each outlasts ctx, so that a fault which ends the process is still recorded.
		round, cancel := context.WithTimeout(context.WithoutCancel(ctx), signWait)
		if last = ctx.Err() != nil; last {
			s.tidied = 0 // another process's fault did not stop this leader
		}
		if err := s.sign(round); last && err == nil {
			_ = w.observer.roster.strike(round, s.id) // if not, it expires
		}
		cancel()
		select {
		case <-tick.C:
		case <-w.monitor.News():
		case <-ctx.Done():
		}
	}
}

func (s *signer) sign(ctx context.Context) error {
	self, last := s.describe(), s.monitor.LastFault()
	var news *Fault
	if last != s.recorded {
		news = &Fault{Fault: last, Process: self.Name, Overcome: self.State == leader.Leading}
	}
	if err := s.observer.roster.sign(ctx, s.id, self, news); err != nil {
		return err
	}
	s.recorded = last
	if self.State != leader.Leading || self.Term == s.tidied {
		return nil
	}
	return s.tidy(ctx, self)
}

// tidy is a new leader's chore. It strikes off those that crashed, and notes that the last fault is over.
func (s *signer) tidy(ctx context.Context, self Process) error {
	roster := s.observer.roster
	roll, err := roster.read(ctx)
	for _, id := range roll.lapsed {
		_ = roster.strike(ctx, id) // the next leader tries again
	}
	if roll.fault != nil && !roll.fault.Overcome {
		roll.fault.Overcome = true
		err = roster.sign(ctx, s.id, self, roll.fault)
	}
	if err == nil {
		s.tidied = self.Term
	}
	return err
}

func (s *signer) describe() Process {
	now := count{time.Now(), s.monitor.Changes()}
	s.counts = slices.DeleteFunc(append(s.counts, now), func(c count) bool { return now.at.Sub(c.at) > rateWindow })
	rate := float64(now.changes-s.counts[0].changes) / max(now.at.Sub(s.counts[0].at), signEvery).Seconds()
	health := s.monitor.Health()
	s.mu.Lock()
	defer s.mu.Unlock()
	if health.State != s.self.State {
		s.self.Since = now.at.UTC()
	}
	s.self.State, s.self.Error, s.self.Term, s.self.Rate = health.State, health.Error, s.monitor.Term(), math.Round(10*rate)/10
	return s.self
}

func processName() string {
	host, _ := os.Hostname() // the id alone will do
	return fmt.Sprintf("%s/%d", host, os.Getpid())
}

func digestRules(pipeline config.Pipeline) string {
	tables, _ := yaml.Marshal(pipeline.Tables) // only a type can make it fail
	topics, _ := yaml.Marshal(pipeline.Topics)
	sum := sha256.Sum256(append(tables, topics...))
	return fmt.Sprintf("%x", sum[:4])
}
