package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"binrelay/infra/internal/supervisor"
)

func runCommand(load loader) *cobra.Command {
	return &cobra.Command{
		Use:     "run",
		Short:   "Relay changes; run it on a second machine too for failover",
		Long:    "Relay changes; run it on a second machine too for failover.\nSIGHUP reloads tables and rules. The status page, health and metrics are at http.listen.",
		Example: "  binrelay run -c binrelay.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), cmd, load, supervisor.Binlog) },
	}
}

func dispatchCommand(load loader) *cobra.Command {
	return &cobra.Command{
		Use:     "dispatch",
		Short:   "Divide a central topic of Canal's or Maxwell's into a topic for each table",
		Example: "  BINRELAY_DISPATCH_TOPIC=canal binrelay dispatch -c binrelay.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd.Context(), cmd, load, supervisor.CentralTopic)
		},
	}
}

// run returns when ctx ends, or when the last pipeline has stopped.
func run(ctx context.Context, cmd *cobra.Command, load loader, from supervisor.Source) error {
	hangups := catchHangups()
	settings, err := load()
	if err != nil {
		return err
	}
	pipelines, err := supervisor.New(settings, from, version, newLogger(cmd))
	if err != nil {
		return err
	}
	defer pipelines.Close()
	return failed(pipelines.Run(ctx, hangups, load))
}

// catchHangups keeps SIGHUP from ending the process, from now on.
func catchHangups() chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}
