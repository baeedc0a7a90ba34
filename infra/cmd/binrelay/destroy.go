package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"binrelay/infra/status"
	"binrelay/jobs/audit"
	"binrelay/shared/config"
)

// destroyed is what destroy prints as JSON.
type destroyed struct {
	audit.Remains
	Removed bool `json:"removed"`
}

func destroyCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "destroy",
		Short:   "Remove a stopped pipeline's position and catalog, and if told to its topics",
		Example: "  binrelay destroy -c binrelay.yaml\n  binrelay destroy -c binrelay.yaml --topics --stopped billing --yes",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("destroy takes no argument; to choose a pipeline write --pipeline %s", args[0])
			}
			return nil
		},
	}
	asJSON, choose, flags := jsonFlag(cmd), onePipeline(cmd, load), cmd.Flags()
	var options audit.DestroyOptions
	flags.BoolVar(&options.Topics, "topics", false, "also delete the table and signal topics that nobody else uses")
	flags.StringArrayVar(&options.Stopped, "stopped", nil, "with --topics, confirm that this consumer `group` reads them no more")
	yes := flags.BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(options.Stopped) > 0 && !options.Topics {
			return errors.New("--stopped matters only to the topics; add --topics, or leave it out")
		}
		pipeline, err := choose()
		if err != nil {
			return err
		}
		err = destroy(cmd, pipeline, options, *yes, *asJSON)
		if err != nil && cmd.Context().Err() != nil {
			return unfinishedError{errors.New("interrupted; run the command again to see what is left")}
		}
		return err
	}
	return cmd
}

func destroy(cmd *cobra.Command, pipeline config.Pipeline, options audit.DestroyOptions, yes, asJSON bool) (err error) {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	destroyer, err := audit.NewDestroyer(pipeline, options)
	if err != nil {
		return err
	}
	defer destroyer.Close()
	if err := checkNoProcess(ctx, pipeline); err != nil {
		return err
	}
	var result destroyed
	if result.Remains, err = destroyer.Look(ctx); err != nil {
		return failed(err)
	}
	if asJSON {
		out = cmd.ErrOrStderr()
		defer func() { err = errors.Join(err, failed(json.NewEncoder(cmd.OutOrStdout()).Encode(result))) }()
	}
	if err := printRemains(out, result.Remains, options.Topics); err != nil || result.None() {
		return failed(err)
	}
	if !yes {
		if err := confirm(cmd); err != nil {
			return err
		}
		if err := checkNoProcess(ctx, pipeline); err != nil {
			return err
		}
	}
	if err := destroyer.Destroy(ctx, result.Remains); err != nil {
		return failed(err)
	}
	result.Removed = true
	_, err = fmt.Fprintln(out, "Done.")
	return failed(err)
}

// checkNoProcess also finds those that lack the lease. A standby would start the pipeline anew.
func checkNoProcess(ctx context.Context, pipeline config.Pipeline) error {
	observer, err := status.NewObserver(pipeline)
	if err != nil {
		return err
	}
	defer observer.Close()
	processes, err := observer.Processes(ctx)
	if err != nil || len(processes) == 0 {
		return failed(err)
	}
	var names []string
	for _, process := range processes {
		names = append(names, fmt.Sprintf("%s (%s)", printable(process.Name), process.State))
	}
	return failed(fmt.Errorf("pipeline %s is running in %s; stop every process first. One that was killed counts for six more seconds",
		pipeline.Name, strings.Join(names, ", ")))
}

func printRemains(out io.Writer, r audit.Remains, withTopics bool) error {
	var text strings.Builder
	list := func(title string, names []string) {
		if len(names) > 0 {
			fmt.Fprintf(&text, "%s:\n", title)
		}
		for _, name := range names {
			fmt.Fprintf(&text, "  %s\n", printable(name))
		}
	}
	var kept []string
	for _, fate := range r.Topics {
		if fate.Kept != "" {
			kept = append(kept, fate.Topic+": "+fate.Kept)
		}
	}
	list("Redis keys to remove", r.RedisKeys)
	list("State topics to delete", r.StateTopics)
	list("Topics to DELETE, with their messages", r.Doomed())
	list("Topics that stay", kept)
	if len(r.RedisKeys) == 0 && len(r.StateTopics) > 0 {
		fmt.Fprintln(&text, "Redis has nothing of this pipeline. If redis.url is wrong, a relay may still be running.")
	}
	switch {
	case r.None():
		fmt.Fprintf(&text, "Nothing is left of pipeline %s.\n", r.Pipeline)
	case withTopics:
		fmt.Fprintf(&text, "Pipeline %s loses its position, pins and history for good.\n", r.Pipeline)
	default:
		fmt.Fprintf(&text, "Pipeline %s loses its position, pins and history for good. Its topics stay, and a later --topics cannot find them.\n", r.Pipeline)
	}
	_, err := io.WriteString(out, text.String())
	return err
}
