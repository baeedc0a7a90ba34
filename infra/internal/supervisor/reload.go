package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"

	"binrelay/shared/config"
	"binrelay/shared/leader"
)

func (s *Supervisor) reloadAtSignals(ctx context.Context, signals <-chan os.Signal, load func() (config.Config, error)) {
	for {
		select {
		case <-signals:
			s.reload(load())
		case <-ctx.Done():
			return
		}
	}
}

// reload offers each pipeline its new settings, or the error in reading them.
func (s *Supervisor) reload(next config.Config, err error) {
	for _, p := range s.pipelines {
		switch i := slices.IndexFunc(next.Pipelines, func(own config.Pipeline) bool { return own.Name == p.name }); {
		case p.monitor.Health().State == leader.Stopped:
			p.log.Warn("a stopped pipeline is not reloaded; restart the process")
		case err != nil:
			p.propose(proposal{err: err})
		case i < 0:
			p.propose(proposal{err: errors.New("the configuration no longer has a pipeline of this name; restart the process to remove or rename one")})
		default:
			p.propose(proposal{settings: next.Pipelines[i]})
		}
	}
	if err == nil {
		warnOfRestart(s.log, s.processSettings(next))
	}
}

// processSettings names what has changed outside the running pipelines.
func (s *Supervisor) processSettings(next config.Config) (names []string) {
	if next.HTTP != s.started.HTTP {
		names = append(names, "http.listen")
	}
	if next.Log.Format != s.started.Log.Format {
		names = append(names, "log.format")
	}
	for _, own := range next.Pipelines {
		if !slices.ContainsFunc(s.pipelines, func(p *pipeline) bool { return p.name == own.Name }) {
			names = append(names, "the new pipeline "+own.Name)
		}
	}
	return names
}

func warnOfRestart(log *slog.Logger, settings []string) {
	if len(settings) > 0 {
		log.Warn("these changes need a restart, and are not in force", "settings", settings)
	}
}
