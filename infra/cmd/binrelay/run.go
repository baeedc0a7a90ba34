package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/cobra"

	"binrelay/infra/health"
	"binrelay/jobs/audit"
	"binrelay/jobs/dispatch"
	"binrelay/jobs/relay"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

func runCommand(load loader) *cobra.Command {
	return &cobra.Command{
		Use:     "run",
		Short:   "Relay changes; run it on a second machine too for failover",
		Example: "  binrelay run -c binrelay.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := load()
			if err != nil {
				return err
			}
			return run(cmd.Context(), settings, binlogSource, newLogger(cmd))
		},
	}
}

// newSource makes a pipeline's source. An error is one of configuration.
type newSource func(config.Pipeline, promauto.Factory, *slog.Logger) (leader.Source, error)

// run returns when ctx ends, or when the last pipeline has stopped.
func run(ctx context.Context, settings config.Config, from newSource, log *slog.Logger) error {
	var pipelines []*pipeline
	var monitors []*leader.Monitor
	defer func() {
		for _, p := range pipelines {
			p.close()
		}
	}()
	for _, own := range settings.Pipelines {
		p, err := assemble(own, from, log.With("pipeline", own.Name))
		if err != nil {
			return err
		}
		pipelines, monitors = append(pipelines, p), append(monitors, p.monitor)
	}
	server, err := health.Serve(ctx, settings.HTTP.Listen, monitors)
	if err != nil {
		return failed(err)
	}
	defer server.Close()

	faults := make([]error, len(pipelines))
	var running sync.WaitGroup
	for i, p := range pipelines {
		running.Go(func() {
			if err := p.run(ctx); err != nil {
				name := settings.Pipelines[i].Name
				if faults[i] = fmt.Errorf("pipeline %s stopped: %w", name, err); len(pipelines) > 1 {
					log.Error("stopped", "pipeline", name, "error", err) // the others may run for months
				}
			}
		})
	}
	running.Wait()
	return failed(errors.Join(faults...))
}

// pipeline is a candidate with its two handlers.
type pipeline struct {
	route     router
	ddl       provisioner
	monitor   *leader.Monitor
	candidate *leader.Candidate
	auditor   *audit.Auditor
}

func assemble(settings config.Pipeline, from newSource, log *slog.Logger) (*pipeline, error) {
	p := &pipeline{monitor: leader.NewMonitor(settings.Name)}
	source, err := from(settings, p.monitor.Factory, log)
	if err != nil {
		return nil, err
	}
	if p.route, err = newRouter(settings); err != nil {
		return nil, err
	}
	if p.ddl, err = newProvisioner(settings); err != nil {
		p.route.Close()
		return nil, err
	}
	if p.candidate, err = leader.NewCandidate(settings, source, p.route, p.ddl, p.monitor, log); err != nil {
		p.route.Close()
		p.ddl.Close()
		return nil, err
	}
	// The auditor compares topics with a MySQL's tables, and a dispatcher has none.
	if _, dispatches := source.(*dispatch.Dispatcher); dispatches {
		return p, nil
	}
	if p.auditor, err = audit.New(settings, relay.Inspector{Pipeline: settings}, p.route, p.ddl, log); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// run relays, and audits on schedule for as long as it does.
func (p *pipeline) run(ctx context.Context) error {
	var auditing sync.WaitGroup
	defer auditing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if p.auditor != nil {
		auditing.Go(func() { p.auditor.Schedule(ctx, p.monitor) })
	}
	return p.candidate.Run(ctx)
}

func (p *pipeline) close() {
	if p.auditor != nil {
		p.auditor.Close()
	}
	p.candidate.Close()
	p.route.Close()
	p.ddl.Close()
}
