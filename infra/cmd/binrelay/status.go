package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"binrelay/infra/status"
	"binrelay/shared/config"
)

func statusCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each pipeline's leader, position, lag and last error, from any machine",
		Example: "  binrelay status -c binrelay.yaml\n  binrelay status -c binrelay.yaml --json --topics\n  binrelay status -c binrelay.yaml --max-lag 1m",
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	topics := cmd.Flags().Bool("topics", false, "also list the topics, with the offsets in each partition")
	var maxLag config.Duration
	cmd.Flags().Func("max-lag", "exit with 3 unless every pipeline runs, and is known to lag by at most this `duration`",
		func(text string) error { return maxLag.UnmarshalText([]byte(text)) })
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := load()
		if err != nil {
			return err
		}
		var observers []*status.Observer
		for _, pipeline := range settings.Pipelines {
			observer, err := status.NewObserver(pipeline)
			if err != nil {
				return err
			}
			defer observer.Close()
			observers = append(observers, observer)
		}
		reports := make([]status.Report, len(observers))
		var asking sync.WaitGroup
		for i, observer := range observers {
			asking.Go(func() { reports[i] = observer.Report(cmd.Context(), *topics) })
		}
		asking.Wait()
		if cmd.Context().Err() != nil {
			return errNoVerdict
		}
		if err := show(cmd, *asJSON, reports, printStatus); err != nil {
			return err
		}
		if slices.ContainsFunc(reports, func(r status.Report) bool { return len(r.Problems) > 0 }) {
			return failed(errors.New("the report is incomplete, since a server could not be asked"))
		}
		unwell := func(r status.Report) bool { return !r.Healthy() || r.Lag.Seconds > time.Duration(maxLag).Seconds() }
		if cmd.Flags().Changed("max-lag") && slices.ContainsFunc(reports, unwell) {
			return errFound
		}
		return nil
	}
	return cmd
}

func printStatus(out io.Writer, reports []status.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, report := range reports {
		if i > 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintf(table, "%s: %s\n", report.Pipeline, report.State)
		for _, line := range report.Lines(time.Now()) {
			for _, text := range line.Texts {
				fmt.Fprintf(table, "  %s\t%s\n", line.Label, printable(text))
				line.Label = ""
			}
		}
		if len(report.Topics) > 0 {
			fmt.Fprintln(table, "\n  TOPIC\tTABLES\tOFFSETS BY PARTITION")
		}
		for _, topic := range report.Topics {
			offsets := "unknown"
			if topic.Offsets != nil {
				offsets = fmt.Sprint(topic.Offsets)
			}
			fmt.Fprintf(table, "  %s\t%d\t%s\n", topic.Name, len(topic.Tables), offsets)
		}
	}
	return table.Flush()
}
