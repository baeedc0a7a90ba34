package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// catchHangups keeps SIGHUP from ending the process, from now on.
func catchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

// reloader reads the configuration again at each SIGHUP, and offers it to the pipelines.
type reloader struct {
	load      loader
	started   config.Config
	pipelines []*pipeline
	log       *slog.Logger
}

func (r reloader) serve(ctx context.Context, hangups <-chan os.Signal) {
	for {
		select {
		case <-hangups:
			r.reload()
		case <-ctx.Done():
			return
		}
	}
}

func (r reloader) reload() {
	next, err := r.load()
	for _, p := range r.pipelines {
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
		warnOfRestart(r.log, r.processSettings(next))
	}
}

// processSettings names what has changed outside the running pipelines.
func (r reloader) processSettings(next config.Config) (names []string) {
	if next.HTTP != r.started.HTTP {
		names = append(names, "http.listen")
	}
	if next.Log.Format != r.started.Log.Format {
		names = append(names, "log.format")
	}
	for _, own := range next.Pipelines {
		if !slices.ContainsFunc(r.pipelines, func(p *pipeline) bool { return p.name == own.Name }) {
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
