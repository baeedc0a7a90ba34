package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"binrelay/jobs/relay"
	"binrelay/jobs/relay/reposition"
	"binrelay/jobs/relay/schema/plain"
	"binrelay/jobs/verify"
	"binrelay/shared/config"
)

func verifyCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verify [TABLE...]",
		Short:   "Replay the tables' topics and compare them with MySQL, while writes go on",
		Example: "  binrelay verify -c binrelay.yaml shop.orders 'shop\\.item_\\d+'",
	}
	var options verify.Options
	cmd.Flags().DurationVar(&options.Wait, "wait", time.Minute, "how long the relay may take to send what was read")
	cmd.Flags().IntVar(&options.Limit, "limit", 100, "the most keys to print for a table")
	memory := cmd.Flags().String("memory", "16MiB", "how much to sort in memory before it goes to TMPDIR")
	asJSON, loadOne := jsonFlag(cmd), onePipeline(cmd, load)
	cmd.RunE = func(cmd *cobra.Command, tables []string) error {
		var size config.Size
		if err := size.UnmarshalText([]byte(*memory)); err != nil || size < 4<<10 || size > 1<<30 {
			return errors.New("--memory must be a size from 4KiB to 1024MiB")
		}
		options.Tables, options.Memory = tables, int(size)
		pipeline, err := loadOne()
		if err != nil {
			return err
		}
		options.Bridge = reposition.Bridge(pipeline)
		verifier, err := verify.New(pipeline, options, relay.Inspector{Pipeline: pipeline}, plain.Read)
		if err != nil {
			return err
		}
		defer verifier.Close()
		var reports []verify.Report
		err = verifier.Run(cmd.Context(), func(report verify.Report) {
			reports = append(reports, report)
			if !*asJSON {
				printVerified(cmd.OutOrStdout(), report)
			}
		})
		if cmd.Context().Err() != nil {
			return errNoVerdict
		}
		if errors.Is(err, verify.ErrNoTable) {
			return err
		}
		if err == nil && *asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(reports)
		}
		if err != nil {
			return failed(err)
		}
		return verifyOutcome(reports)
	}
	return cmd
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
	summary := "equal"
	switch r.Verdict {
	case verify.Differs:
		summary = fmt.Sprintf("%d missing, %d extra, %d different", r.Missing, r.Extra, r.Different)
	case verify.Unknown:
		summary = "no verdict"
	case verify.Equal:
	}
	if r.Unproven > 0 {
		summary += fmt.Sprintf(", %d unproven", r.Unproven)
	}
	fmt.Fprintf(out, "%s: %s (%d rows in MySQL)\n", printable(r.String()), summary, r.Rows)
	for _, found := range r.Findings {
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
