package main

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/cobra"

	"binrelay/jobs/dispatch"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

func dispatchCommand(load loader) *cobra.Command {
	return &cobra.Command{
		Use:     "dispatch",
		Short:   "Divide a central topic of Canal's or Maxwell's into a topic for each table",
		Example: "  BINRELAY_DISPATCH_TOPIC=canal binrelay dispatch -c binrelay.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), cmd, load, centralSource) },
	}
}

func centralSource(settings config.Pipeline, metrics promauto.Factory, log *slog.Logger) (leader.Source, error) {
	return dispatch.New(settings, metrics, log)
}
