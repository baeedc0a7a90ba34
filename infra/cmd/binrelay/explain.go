package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"binrelay/infra/explain"
)

func explainCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [DATABASE.TABLE]",
		Short: "Show whether a table is captured and why, and its topic, partitions and key",
		Example: "  binrelay explain -c binrelay.yaml\n  binrelay explain shop.orders --key 42 -c binrelay.yaml\n" +
			"  binrelay explain shop.lines --key 42 --key 3 -c binrelay.yaml",
		Args: cobra.MaximumNArgs(1),
	}
	asJSON, choose := jsonFlag(cmd), onePipeline(cmd, load)
	key := cmd.Flags().StringArray("key", nil, "find the partition of the row with this `value`; repeat it for each column of the key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && len(*key) > 0 {
			return errors.New("--key needs a table, as in: binrelay explain shop.orders --key 42")
		}
		pipeline, err := choose()
		if err != nil {
			return err
		}
		var report explain.Report
		forPeople := printExplainedTable
		if len(args) == 0 {
			forPeople = printExplainedTables
			report, err = explain.All(cmd.Context(), pipeline)
		} else {
			report, err = explain.One(cmd.Context(), pipeline, args[0])
		}
		if errors.Is(err, explain.ErrNoName) {
			return err
		}
		err = failed(err)
		if report.Tables == nil {
			return err
		}
		if err == nil && len(*key) > 0 {
			err = report.Tables[0].Locate(*key)
		}
		return cmp.Or(err, show(cmd, *asJSON, report, forPeople))
	}
	return cmd
}

func printExplainedTable(out io.Writer, report explain.Report) error {
	t, table := report.Tables[0], tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(label string, values ...string) {
		for _, value := range values {
			fmt.Fprintf(table, "%s\t%s\n", label, printable(value))
		}
	}
	line("Table", t.String())
	if t.Captured {
		line("Captured", "yes: "+t.Because)
		line("Rule", cmp.Or(strings.Join(t.Rules, ", "), "none, so the defaults of topics"))
	} else {
		line("Captured", "no: "+t.Because)
	}
	if t.Topic != "" {
		line("Topic", t.Topic)
		line("Partitions", fmt.Sprint(t.Partitions))
		if t.Queues != "" {
			line("Queues", string(t.Queues))
		}
		line("Key", cmp.Or(strings.Join(t.Key, ", "), "none"))
		line("Hash", t.Hash)
		line("Pin", describePin(t))
	}
	for _, branch := range t.Branches {
		line("Branch", fmt.Sprintf("%s goes to %s, with %s", branch.Value, branch.Topic, quantity(int(branch.Partitions), "partition")))
	}
	line("Subject", t.Subjects...)
	if len(t.Columns)+len(t.Withheld) > 0 {
		line("Sent", cmp.Or(strings.Join(t.Columns, ", "), "no column"))
		line("Withheld", cmp.Or(strings.Join(t.Withheld, ", "), "no column"))
	}
	for _, transform := range t.Transforms {
		line("Transform", transform.String())
	}
	if t.Partition != nil {
		line("Partition", fmt.Sprint(*t.Partition))
	}
	line("Note", t.Notes...)
	line("A start stops", report.Stops...)
	return table.Flush()
}

func describePin(t explain.Table) string {
	switch {
	case len(t.Overruled) > 0:
		return "overrules the rules, which ask for " + strings.Join(t.Overruled, ", ")
	case t.Pinned:
		return "agrees with the rules"
	}
	return "none yet"
}

func printExplainedTables(out io.Writer, report explain.Report) error {
	table, captured := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "TABLE\tTOPIC\tPARTITIONS\tKEY\tWHY")
	for _, t := range report.Tables {
		if !t.Captured {
			fmt.Fprintf(table, "%s\t-\t-\t-\tnot captured: %s\n", printable(t.String()), printable(t.Because))
			continue
		}
		captured++
		why := append([]string{t.Because}, t.Rules...)
		if len(t.Withheld) > 0 {
			why = append(why, "without "+strings.Join(t.Withheld, ", "))
		}
		for _, transform := range t.Transforms {
			why = append(why, transform.String())
		}
		if len(t.Overruled) > 0 {
			why = append(why, "its pin "+describePin(t))
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n", printable(t.String()), t.Topic, t.Partitions,
			printable(cmp.Or(strings.Join(t.Key, ","), "-")), printable(strings.Join(append(why, t.Notes...), "; ")))
	}
	fmt.Fprintf(table, "\nCaptured: %d of %s. A start would create %s.\n", captured, quantity(len(report.Tables), "table"), quantity(len(report.Creates), "topic"))
	for _, topic := range report.Signals {
		fmt.Fprintf(table, "%s writes to topic %s.\n", topic.Setting, topic.Name)
	}
	for _, stop := range report.Stops {
		fmt.Fprintf(table, "But it would stop: %s.\n", stop)
	}
	return table.Flush()
}
