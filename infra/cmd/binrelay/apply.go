package main

import (
	"errors"

	"github.com/spf13/cobra"

	"binrelay/infra/health"
	"binrelay/jobs/apply"
	"binrelay/jobs/relay"
	"binrelay/jobs/relay/reposition"
	"binrelay/jobs/relay/schema/plain"
)

func applyCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "apply",
		Short:   "Keep a second MySQL in step with the topics; run it twice for failover",
		Example: "  BINRELAY_APPLY_ADDRESS=127.0.0.1:3307 binrelay apply -c binrelay.yaml",
		Args:    cobra.NoArgs,
	}
	once := cmd.Flags().Bool("once", false, "end when all that the relay had sent is applied")
	loadOne := onePipeline(cmd, load)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		pipeline, err := loadOne()
		if err != nil {
			return err
		}
		source := apply.Source{Find: relay.Inspector{Pipeline: pipeline}.Source, Read: plain.Read, Bridge: reposition.Bridge(pipeline)}
		if source.Zone, err = relay.ConfiguredZone(pipeline); err != nil {
			return err
		}
		applier, err := apply.New(pipeline, source, newLogger(cmd).With("pipeline", pipeline.Name))
		if err != nil {
			return err
		}
		defer applier.Close()
		// A single pass may run beside the applier that has the address.
		if listen := pipeline.Apply.Listen; listen != "" && !*once {
			server, err := health.ServeApplier(cmd.Context(), listen, health.Subject{Health: applier.Health, Metrics: applier.Metrics()})
			if err != nil {
				return failed(err)
			}
			defer server.Close()
		}
		err = applier.Run(cmd.Context(), *once)
		if *once && cmd.Context().Err() != nil {
			return unfinishedError{errors.New("interrupted before the end; run it again")}
		}
		return failed(err)
	}
	return cmd
}
