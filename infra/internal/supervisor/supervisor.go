// Package supervisor runs a process's pipelines: it assembles each from its
// settings, reloads them, and serves their health, metrics and status page.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"binrelay/infra/health"
	"binrelay/infra/status"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// Supervisor runs the pipelines of one configuration.
type Supervisor struct {
	started   config.Config
	version   string
	log       *slog.Logger
	pipelines []*pipeline
}

// New makes no request, so an error is one of configuration. The caller must Close the supervisor.
func New(settings config.Config, from Source, version string, log *slog.Logger) (*Supervisor, error) {
	s := &Supervisor{started: settings, version: version, log: log}
	for _, own := range settings.Pipelines {
		p, err := newPipeline(own, settings.HTTP, from, version, log.With("pipeline", own.Name))
		if err != nil {
			s.Close()
			return nil, err
		}
		s.pipelines = append(s.pipelines, p)
	}
	return s, nil
}

// Close gives up the leases and ends all connections.
func (s *Supervisor) Close() {
	for _, p := range s.pipelines {
		p.close()
	}
}

// Run returns when ctx ends, or without http.stay_up when the last pipeline has stopped. At each signal it reloads what load returns.
func (s *Supervisor) Run(ctx context.Context, signals <-chan os.Signal, load func() (config.Config, error)) error {
	var monitors []*leader.Monitor
	var witnesses []*status.Witness
	for _, p := range s.pipelines {
		monitors, witnesses = append(monitors, p.monitor), append(witnesses, p.witness)
	}
	server, err := health.ServeWithPage(ctx, s.started.HTTP.Listen, monitors, status.NewPage(witnesses))
	if err != nil {
		return err
	}
	defer server.Close()
	s.log.Info("serving the status page", "url", "http://"+string(s.started.HTTP.Listen)+"/", "version", s.version)

	// These outlast every pipeline, so that one which has stopped is still measured and reported.
	var background sync.WaitGroup
	defer background.Wait()
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	for _, witness := range witnesses {
		background.Go(func() { witness.Run(lasting) })
	}
	background.Go(func() { s.reloadAtSignals(lasting, signals, load) })
	return s.runPipelines(ctx)
}

func (s *Supervisor) runPipelines(ctx context.Context) error {
	faults := make([]error, len(s.pipelines))
	var running sync.WaitGroup
	for i, p := range s.pipelines {
		running.Go(func() {
			if err := p.run(ctx); err != nil {
				faults[i] = fmt.Errorf("pipeline %s stopped: %w", p.name, err)
				if len(s.pipelines) > 1 {
					p.log.Error("stopped", "error", err) // the others may run for months
				}
			}
		})
	}
	running.Wait()
	return errors.Join(faults...)
}

func (s *Supervisor) reloadAtSignals(ctx context.Context, signals <-chan os.Signal, load func() (config.Config, error)) {
	for {
		select {
		case <-signals:
		case <-ctx.Done():
			return
		}
		// Opening a file cannot be cancelled, and a stalled mount must not delay a stop.
		loaded := make(chan func(), 1)
		go func() {
			next, err := load()
			loaded <- func() { s.reload(next, err) }
		}()
		select {
		case reload := <-loaded:
			reload()
		case <-ctx.Done():
			return
		}
	}
}

// reload offers each pipeline its new settings, or the error in reading them.
func (s *Supervisor) reload(next config.Config, err error) {
	for _, p := range s.pipelines {
		switch i := slices.IndexFunc(next.Pipelines, func(own config.Pipeline) bool { return own.Name == p.name }); {
		case p.monitor.Health().State == leader.Stopped && !p.stayUp:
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
	if next.HTTP.Listen != s.started.HTTP.Listen {
		names = append(names, "http.listen")
	}
	if next.HTTP.StayUp != s.started.HTTP.StayUp {
		names = append(names, "http.stay_up")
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
