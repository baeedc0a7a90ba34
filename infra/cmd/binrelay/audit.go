package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"binrelay/functions/ddl"
	"binrelay/functions/route"
	"binrelay/infra/internal/supervisor"
	"binrelay/jobs/audit"
	"binrelay/jobs/relay"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

func auditCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Find idle, undersized and misnamed topics, and repair them if told to",
		Example: "  binrelay audit -c binrelay.yaml\n  binrelay audit -c binrelay.yaml --apply=undersized,drift\n" +
			"  binrelay audit -c binrelay.yaml --apply=missing-prefix --stopped billing\n" +
			`  binrelay audit -c binrelay.yaml --apply=dropped --topic 'shop\.tmp_.*'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("audit takes no argument; to limit repairs write --apply=%s", args[0])
			}
			return nil
		},
	}
	asJSON, flags := jsonFlag(cmd), cmd.Flags()
	apply := flags.StringSlice("apply", nil, "repair, in place of audit.apply: true, false, or `kinds` such as --apply=idle,drift")
	flags.Lookup("apply").NoOptDefVal = "true"
	adopt := flags.StringArray("adopt", nil, "take the topics that match this `pattern` into the catalog")
	topics := flags.StringArray("topic", nil, "report and repair only the topics that match this `pattern`")
	stopped := flags.StringArray("stopped", nil, "confirm that this consumer `group` is stopped; with --apply=idle, for good")
	history := flags.Bool("history", false, "print earlier repairs, pauses and moves of the position, and audit nothing")
	findingsOK := flags.Bool("findings-ok", false, "exit with 0, not 3, while findings remain")
	cmd.MarkFlagsMutuallyExclusive("history", "apply")
	cmd.MarkFlagsMutuallyExclusive("history", "adopt")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := load()
		if err != nil {
			return err
		}
		options, err := auditOptions(*apply, *adopt, *topics, *stopped)
		if err != nil {
			return err
		}
		if *history {
			return showHistory(cmd, settings, options.Topics, *asJSON)
		}
		findings, err := auditOnce(cmd.Context(), settings, options, newLogger(cmd))
		if err == nil || len(findings) > 0 {
			err = errors.Join(err, show(cmd, *asJSON, findings, printFindings))
		}
		if err == nil && !*findingsOK && slices.ContainsFunc(findings, func(f audit.Finding) bool { return !f.Repaired }) {
			return errFound
		}
		return err
	}
	return cmd
}

func auditOptions(apply, adopt, topics, stopped []string) (options audit.Options, err error) {
	options.Stopped = stopped
	if apply != nil {
		options.Apply = make(config.Apply, len(apply))
	}
	for i, text := range apply {
		if err := options.Apply[i].UnmarshalText([]byte(text)); err != nil {
			return options, fmt.Errorf("--apply: %w", err)
		}
	}
	if options.Adopt, err = topicPatterns("--adopt", adopt); err == nil {
		options.Topics, err = topicPatterns("--topic", topics)
	}
	return options, err
}

func topicPatterns(flag string, texts []string) (rules.Patterns, error) {
	patterns := make(rules.Patterns, len(texts))
	for i, text := range texts {
		if err := patterns[i].UnmarshalText([]byte(text)); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
	}
	return patterns, nil
}

// auditOnce audits every pipeline, each with its own audit.apply if the options have none.
// There may be findings beside an error.
func auditOnce(ctx context.Context, settings config.Config, options audit.Options, log *slog.Logger) ([]audit.Finding, error) {
	all := []audit.Finding{}
	err := eachAuditor(settings, log, func(pipeline config.Pipeline, auditor *audit.Auditor) error {
		own := options
		if own.Apply == nil {
			own.Apply = pipeline.Audit.Apply
		}
		findings, err := auditor.Run(ctx, own)
		all = append(all, findings...)
		return err
	})
	audit.CreditPartners(all)
	return all, err
}

// eachAuditor goes on past a pipeline that fails.
func eachAuditor(settings config.Config, log *slog.Logger, use func(config.Pipeline, *audit.Auditor) error) error {
	var faults []error
	for _, pipeline := range settings.Pipelines {
		auditor, closeAuditor, err := assembleAuditor(pipeline, log.With("pipeline", pipeline.Name))
		if err != nil {
			return err
		}
		if err := use(pipeline, auditor); err != nil {
			faults = append(faults, fmt.Errorf("pipeline %s: %w", pipeline.Name, err))
		}
		closeAuditor()
	}
	return failed(errors.Join(faults...))
}

func assembleAuditor(pipeline config.Pipeline, log *slog.Logger) (auditor *audit.Auditor, closeAll func(), err error) {
	router, err := route.New(pipeline)
	if err != nil {
		return nil, nil, err
	}
	provisioner, err := ddl.New(pipeline)
	if err != nil {
		router.Close()
		return nil, nil, err
	}
	closeHandlers := func() { router.Close(); provisioner.Close() }
	if auditor, err = audit.New(pipeline, relay.Inspector{Pipeline: pipeline}, router, provisioner, log); err != nil {
		closeHandlers()
		return nil, nil, err
	}
	auditor.CompareWith(supervisor.Comparer(pipeline))
	return auditor, func() { auditor.Close(); closeHandlers() }, nil
}

func printFindings(out io.Writer, findings []audit.Finding) error {
	if len(findings) == 0 {
		_, err := fmt.Fprintln(out, "No findings.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PIPELINE\tTOPIC\tKIND\tDONE\tNEXT\tDETAIL")
	for _, f := range findings {
		done, next := "-", string(f.Action)
		for i, action := range f.Done {
			done += "," + string(action)
			if i == 0 {
				done = string(action)
			}
		}
		if f.Repaired {
			next = "-"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", f.Pipeline, f.Topic, f.Kind, done, next, printable(f.Detail))
	}
	return table.Flush()
}

func showHistory(cmd *cobra.Command, settings config.Config, topics rules.Patterns, asJSON bool) error {
	all := []audit.Event{}
	err := eachAuditor(settings, newLogger(cmd), func(_ config.Pipeline, auditor *audit.Auditor) error {
		events, err := auditor.History(cmd.Context())
		all = append(all, slices.DeleteFunc(events, func(e audit.Event) bool { return len(topics) > 0 && !topics.Match(e.Topic) })...)
		return err
	})
	if err != nil {
		return err
	}
	return show(cmd, asJSON, all, printHistory)
}

func printHistory(out io.Writer, all []audit.Event) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME\tPIPELINE\tTOPIC\tKIND\tACTION\tDETAIL")
	for _, e := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", e.Time.Format(time.RFC3339), e.Pipeline, e.Topic, e.Kind, e.Action, printable(e.Detail))
	}
	return table.Flush()
}
