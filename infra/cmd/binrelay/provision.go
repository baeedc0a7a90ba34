package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"binrelay/functions/ddl"
	"binrelay/jobs/relay"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue/queues"
)

// provisioned is one line of the report.
type provisioned struct {
	Pipeline string `json:"pipeline"`
	change.TableName
	Topic      string `json:"topic"`
	Partitions int32  `json:"partitions"`
	// Outcome is created, existed, or restored for a pinned topic that had been deleted. It is routed
	// for a table whose topics are created as its rows need them; Topic is then the pattern of their names.
	Outcome string `json:"outcome"`
	// Setting is in place of the table, for a topic of heartbeats or the like.
	Setting string `json:"setting,omitempty"`
}

func provisionCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "provision",
		Short:   "Create the topics of the captured tables, and nothing else",
		Example: "  binrelay provision -c binrelay.yaml",
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := load()
		if err != nil {
			return err
		}
		report := []provisioned{}
		for _, pipeline := range settings.Pipelines {
			lines, err := provision(cmd.Context(), pipeline)
			if err != nil {
				return failed(fmt.Errorf("pipeline %s: %w", pipeline.Name, err))
			}
			signals, err := provisionSignals(cmd.Context(), pipeline)
			if err != nil {
				return failed(fmt.Errorf("pipeline %s: %w", pipeline.Name, err))
			}
			report = slices.Concat(report, lines, signals)
		}
		return show(cmd, *asJSON, report, printProvisioned)
	}
	return cmd
}

func provision(ctx context.Context, pipeline config.Pipeline) ([]provisioned, error) {
	_, pins, err := queues.ReadCatalog(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	handler, err := ddl.New(pipeline)
	if err != nil {
		return nil, err
	}
	defer handler.Close()
	tables, err := relay.CapturedTables(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	tables = change.WithoutRetired(change.WithBranches(tables, pins), pins)
	result, err := handler.Provision(ctx, change.Order{Tables: tables, Pins: pins})
	var lines []provisioned
	for i, placement := range result.Placements {
		line := provisioned{pipeline.Name, tables[i].Name, placement.Topic, placement.Partitions, "existed", ""}
		switch {
		case placement.Routing != nil:
			line.Topic, line.Outcome = pipeline.Topics.For(line.TableName).TopicNames(line.TableName).Plain, "routed"
		case slices.Contains(result.Lost, line.Topic):
			line.Outcome = "restored"
		case slices.Contains(result.Created, line.Topic):
			line.Outcome = "created"
		}
		lines = append(lines, line)
	}
	return lines, err
}

func provisionSignals(ctx context.Context, pipeline config.Pipeline) (lines []provisioned, err error) {
	topics := pipeline.SignalTopics()
	if len(topics) == 0 {
		return nil, nil
	}
	created, err := queues.CreateSignals(ctx, pipeline)
	for _, topic := range topics {
		line := provisioned{Pipeline: pipeline.Name, Setting: topic.Setting, Topic: topic.Name, Partitions: 1, Outcome: "existed"}
		if slices.Contains(created, topic.Name) {
			line.Outcome = "created"
		}
		lines = append(lines, line)
	}
	return lines, err
}

func printProvisioned(out io.Writer, report []provisioned) error {
	if len(report) == 0 {
		_, err := fmt.Fprintln(out, "No table is captured. Check tables.include and tables.exclude, and what mysql.user may SELECT.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TABLE\tTOPIC\tPARTITIONS\tOUTCOME")
	for _, line := range report {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", cmp.Or(line.Setting, printable(line.Label())), printable(line.Topic), line.Partitions, line.Outcome)
	}
	return table.Flush()
}
