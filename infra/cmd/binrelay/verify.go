package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"binrelay/infra/internal/supervisor"
	"binrelay/jobs/apply"
	"binrelay/jobs/verify"
	"binrelay/shared/config"
)

func verifyCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verify [TABLE...]",
		Short:   "Replay the tables' topics and compare them with MySQL, while writes go on",
		Example: "  binrelay verify -c binrelay.yaml shop.orders 'shop\\.item_\\d+'\n  binrelay verify -c binrelay.yaml --repair shop.orders",
	}
	var options verify.Options
	cmd.Flags().DurationVar(&options.Wait, "wait", verify.DefaultWait, "how long the relay, or with --target also apply, may take to catch up")
	cmd.Flags().IntVar(&options.Limit, "limit", 100, "the most keys to print for a table")
	memory := cmd.Flags().String("memory", "16MiB", "how much to sort in memory before it goes to TMPDIR")
	cmd.Flags().IntVar(&options.Rate, "rate", 0, "the most rows and messages to read in a second; 0 is no limit")
	cmd.Flags().BoolVar(&options.Repair, "repair", false, "have the relay send the rows that differ, or their deletes, and compare again")
	target := cmd.Flags().Bool("target", false, "compare the copy that apply keeps, in place of the topics")
	cmd.MarkFlagsMutuallyExclusive("repair", "target")
	asJSON, loadOne := jsonFlag(cmd), onePipeline(cmd, load)
	cmd.RunE = func(cmd *cobra.Command, tables []string) error {
		var size config.Size
		if err := size.UnmarshalText([]byte(*memory)); err != nil || size < 4<<10 || size > 1<<30 {
			return errors.New("--memory must be a size from 4KiB to 1024MiB")
		}
		if options.Rate < 0 {
			return errors.New("--rate is negative; give the rows a second, or 0 for no limit")
		}
		options.Tables, options.Memory = tables, int(size)
		pipeline, err := loadOne()
		if err != nil {
			return err
		}
		if *target {
			applier, err := apply.New(pipeline, apply.Source{}, newLogger(cmd))
			if err != nil {
				return err
			}
			defer applier.Close()
			options.Copy = applier.Copy()
		}
		verifier, err := supervisor.NewVerifier(pipeline, options)
		if err != nil {
			return err
		}
		defer verifier.Close()
		return runVerifier(cmd, verifier, *asJSON)
	}
	return cmd
}

func runVerifier(cmd *cobra.Command, verifier *verify.Verifier, asJSON bool) error {
	var reports []verify.Report
	err := verifier.Run(cmd.Context(), func(report verify.Report) {
		reports = append(reports, report)
		if !asJSON {
			printVerified(cmd.OutOrStdout(), report)
		}
	})
	if cmd.Context().Err() != nil {
		return errNoVerdict
	}
	if errors.Is(err, verify.ErrNoTable) {
		return err
	}
	if err == nil && asJSON {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(reports)
	}
	if err != nil {
		return failed(err)
	}
	return verifyOutcome(reports)
}

func verifyOutcome(reports []verify.Report) error {
	if slices.ContainsFunc(reports, func(r verify.Report) bool { return r.Verdict == verify.Differs }) {
		return errFound
	}
	if slices.ContainsFunc(reports, func(r verify.Report) bool { return r.Verdict == verify.Unknown }) {
		return failed(errors.New("there is no verdict on some tables; their notes say why"))
	}
	return nil
}

func printVerified(out io.Writer, r verify.Report) {
	name, findings := r.String(), r.Findings
	if len(r.Sources) > 0 {
		name += " in the target"
	}
	if r.Repaired != nil && r.Verdict == verify.Equal {
		findings = r.Repaired.Findings
	}
	fmt.Fprintf(out, "%s: %s\n", printable(name), r.Summary())
	for _, found := range findings {
		var parts []string
		for _, column := range r.KeyColumns {
			parts = append(parts, printable(column)+"="+printable(found.Key[column]))
		}
		if len(found.Columns) > 0 {
			parts = append(parts, " in "+printable(strings.Join(found.Columns, ", ")))
		}
		if found.Rows > 1 {
			parts = append(parts, fmt.Sprintf(" %d times", found.Rows))
		}
		fmt.Fprintf(out, "  %-9s  %s\n", found.Kind, strings.Join(parts, " "))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(out, "  note: %s\n", printable(note))
	}
}
