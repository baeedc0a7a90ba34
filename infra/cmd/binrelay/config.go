package main

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"binrelay/shared/config"
)

func configCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Print the settings in force as YAML, with the secrets hidden",
		Example: "  binrelay config -c canal/conf > binrelay.yaml",
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := load()
		if err != nil {
			return err
		}
		if *asJSON {
			return failed(settings.WriteJSON(cmd.OutOrStdout()))
		}
		return failed(settings.WriteYAML(cmd.OutOrStdout()))
	}
	return cmd
}

// noticed holds the notices that the process has given, since it may load its configuration many times.
var noticed sync.Map

func withNotices(load loader, out io.Writer) loader {
	return func() (config.Config, error) {
		settings, err := load()
		for _, notice := range settings.Notices {
			switch _, given := noticed.LoadOrStore(notice, true); {
			case given:
			case logFormat == config.JSONLog:
				slog.New(slog.NewJSONHandler(out, nil)).Warn("configuration", "notice", notice)
			default:
				fmt.Fprintln(out, "binrelay: notice:", notice)
			}
		}
		return settings, err
	}
}

// onePipeline adds --pipeline to a command that acts on only one, and returns its loader.
func onePipeline(cmd *cobra.Command, load loader) func() (config.Pipeline, error) {
	name := cmd.Flags().String("pipeline", "", "the pipeline's name, if the configuration has several")
	return func() (config.Pipeline, error) {
		settings, err := load()
		if err != nil {
			return config.Pipeline{}, err
		}
		var names []string
		for _, pipeline := range settings.Pipelines {
			if pipeline.Name == *name || *name == "" && len(settings.Pipelines) == 1 {
				return pipeline, nil
			}
			names = append(names, pipeline.Name)
		}
		return config.Pipeline{}, fmt.Errorf("set --pipeline to one of the configured names: %s", strings.Join(names, ", "))
	}
}
