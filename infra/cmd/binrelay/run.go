package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"binrelay/infra/health"
	"binrelay/infra/status"
	"binrelay/shared/leader"
)

func runCommand(load loader) *cobra.Command {
	return &cobra.Command{
		Use:     "run",
		Short:   "Relay changes; run it on a second machine too for failover",
		Long:    "Relay changes; run it on a second machine too for failover.\nSIGHUP reloads tables and rules. The status page, health and metrics are at http.listen.",
		Example: "  binrelay run -c binrelay.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), cmd, load, binlogSource) },
	}
}

// run returns when ctx ends, or when the last pipeline has stopped.
func run(ctx context.Context, cmd *cobra.Command, load loader, from newSource) error {
	hangups := catchHangups()
	settings, err := load()
	if err != nil {
		return err
	}
	log := newLogger(cmd)
	var pipelines []*pipeline
	var monitors []*leader.Monitor
	var witnesses []*status.Witness
	defer func() {
		for _, p := range pipelines {
			p.close()
		}
	}()
	for _, own := range settings.Pipelines {
		p, err := newPipeline(own, settings.HTTP, from, log.With("pipeline", own.Name))
		if err != nil {
			return err
		}
		pipelines, monitors, witnesses = append(pipelines, p), append(monitors, p.monitor), append(witnesses, p.witness)
	}
	server, err := health.ServeWithPage(ctx, settings.HTTP.Listen, monitors, status.NewPage(witnesses))
	if err != nil {
		return failed(err)
	}
	defer server.Close()
	log.Info("serving the status page", "url", "http://"+string(settings.HTTP.Listen)+"/", "version", version)

	// These outlast every pipeline, so that one which has stopped is still measured and reported.
	var onlookers sync.WaitGroup
	defer onlookers.Wait()
	looking, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	for _, witness := range witnesses {
		onlookers.Go(func() { witness.Run(looking) })
	}
	go reloader{load, settings, pipelines, log}.serve(looking, hangups)
	return failed(runAll(ctx, pipelines))
}

func runAll(ctx context.Context, pipelines []*pipeline) error {
	faults := make([]error, len(pipelines))
	var running sync.WaitGroup
	for i, p := range pipelines {
		running.Go(func() {
			if err := p.run(ctx); err != nil {
				if faults[i] = fmt.Errorf("pipeline %s stopped: %w", p.name, err); len(pipelines) > 1 {
					p.log.Error("stopped", "error", err) // the others may run for months
				}
			}
		})
	}
	running.Wait()
	return errors.Join(faults...)
}
