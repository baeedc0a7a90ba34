package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"binrelay/shared/config"
)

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
