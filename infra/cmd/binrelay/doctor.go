package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"binrelay/infra/doctor"
)

func doctorCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check MySQL, the queue, Redis and the patterns, and give the remedy for each problem",
		Example: "  binrelay doctor -c binrelay.yaml",
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", 5*time.Second, "how long a server may stay silent")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *timeout <= 0 {
			return errors.New("--timeout must be above zero, such as 5s")
		}
		settings, err := load()
		if err != nil {
			return err
		}
		results := doctor.Examine(cmd.Context(), settings.Pipelines, *timeout)
		if cmd.Context().Err() != nil {
			return errNoVerdict // the results would blame the servers
		}
		err = show(cmd, *asJSON, results, printResults)
		if err == nil && slices.ContainsFunc(results, func(r doctor.Result) bool { return r.Verdict == doctor.Problem }) {
			return errFound
		}
		return err
	}
	return cmd
}

func printResults(out io.Writer, results []doctor.Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	counts := map[doctor.Verdict]int{}
	for i, r := range results {
		if i == 0 || r.Pipeline != results[i-1].Pipeline {
			fmt.Fprintf(table, "Pipeline %s\n", r.Pipeline)
		}
		verdict := string(r.Verdict)
		counts[r.Verdict]++
		if r.Verdict == doctor.Problem {
			verdict = strings.ToUpper(verdict)
		} else if r.Acknowledged {
			verdict = "known"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", verdict, strings.TrimSpace(r.Check+" "+r.Server), printable(r.Detail))
		if r.Remedy != "" {
			fmt.Fprintf(table, "\t\tRemedy: %s\n", printable(r.Remedy))
		}
	}
	fmt.Fprintf(table, "\n%s, %s.\n", quantity(counts[doctor.Problem], "problem"), quantity(counts[doctor.Warning], "warning"))
	return table.Flush()
}
