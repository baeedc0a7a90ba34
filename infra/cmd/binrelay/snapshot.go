package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"binrelay/jobs/relay"
	"binrelay/jobs/snapshot"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/transform/condition"
)

type snapshotCall struct {
	all, cancel, list, detach, json, replace bool
	where                                    string
	rate                                     int
}

func snapshotCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot TABLE...",
		Short: "Have the running relay send the rows that tables already have",
		Example: "  binrelay snapshot shop.orders shop.customers\n  binrelay snapshot --all --rate 5000 --detach\n" +
			"  binrelay snapshot 'shop\\.item_\\d+' --where \"created >= '2025-01-01'\"\n" +
			"  binrelay snapshot --cancel shop.orders\n  binrelay snapshot --list",
	}
	var call snapshotCall
	flags, pipeline := cmd.Flags(), onePipeline(cmd, load)
	flags.BoolVar(&call.all, "all", false, "every captured table; with --cancel, every unfinished snapshot")
	flags.IntVar(&call.rate, "rate", 0, "the most rows a second, also for a snapshot that runs; 0 is no limit (default snapshot.rate)")
	flags.BoolVar(&call.detach, "detach", false, "return once the relay has accepted the request")
	flags.BoolVar(&call.cancel, "cancel", false, "end the tables' snapshots")
	flags.BoolVar(&call.list, "list", false, "show each table's latest snapshot, and start none")
	flags.BoolVar(&call.json, "json", false, "print the result as JSON")
	flags.StringVar(&call.where, "where", "", "send only the rows that meet this condition, written as in transforms")
	flags.BoolVar(&call.replace, "replace", false, "for a table without a key: send a delete for each row, and then the rows")
	cmd.MarkFlagsMutuallyExclusive("list", "cancel", "rate")
	cmd.MarkFlagsMutuallyExclusive("list", "cancel", "where", "replace")
	cmd.RunE = func(cmd *cobra.Command, typed []string) error {
		switch {
		case len(typed) > 0 == (call.all || call.list):
			return errors.New("give either tables, as database.table or patterns, or --all, or --list")
		case call.rate < 0:
			return errors.New("--rate must be a number of rows a second, or 0 for no limit")
		case flags.Changed("where"):
			if err := new(condition.Condition).UnmarshalText([]byte(call.where)); err != nil {
				return fmt.Errorf("--where: %w", err)
			}
		}
		settings, err := pipeline()
		if err != nil {
			return err
		}
		client, err := snapshot.NewClient(settings)
		if err != nil {
			return err
		}
		defer client.Close()
		if call.list || call.cancel {
			return call.manage(cmd, client, typed)
		}
		return call.start(cmd, client, settings, typed)
	}
	return cmd
}

func (call snapshotCall) manage(cmd *cobra.Command, client *snapshot.Client, typed []string) error {
	list, err := client.List(cmd.Context())
	if err != nil || call.list {
		return call.print(cmd, list, err)
	}
	var tables []change.TableName
	for _, status := range list {
		if !status.State.Ended() {
			tables = append(tables, status.TableName)
		}
	}
	if !call.all {
		if tables, err = snapshot.Choose(typed, tables, "table with an unfinished snapshot"); err != nil {
			return err
		}
	}
	list = list[:0]
	if len(tables) > 0 {
		list, err = client.Cancel(cmd.Context(), tables)
	}
	return call.print(cmd, list, err)
}

func (call snapshotCall) start(cmd *cobra.Command, client *snapshot.Client, settings config.Pipeline, typed []string) error {
	tables, err := call.captured(cmd.Context(), client, settings, typed)
	if err != nil {
		return err
	}
	var limit *int
	if cmd.Flags().Changed("rate") {
		limit = &call.rate
	}
	list, err := client.Ask(cmd.Context(), control.Snapshot{Tables: tables, Limit: limit, Where: call.where, Replace: call.replace})
	if err != nil || call.detach {
		return call.print(cmd, list, err)
	}
	display := snapshot.Display{Results: cmd.OutOrStdout(), Progress: cmd.ErrOrStderr()}
	display.Width, _, _ = term.GetSize(int(os.Stderr.Fd())) // 0 unless it is a terminal
	if call.json {
		display.Results = io.Discard
	}
	list, err = client.Follow(cmd.Context(), list, display.Show)
	display.Clear()
	if cmd.Context().Err() != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "the snapshot goes on; binrelay snapshot --cancel ends it")
	}
	if err == nil && call.json {
		err = call.print(cmd, list, nil)
	}
	if undone := slices.DeleteFunc(list, func(s snapshot.Status) bool { return s.State == catalog.SnapshotDone }); err == nil && len(undone) > 0 {
		err = fmt.Errorf("%d of %d snapshots did not finish", len(undone), len(tables))
	}
	return failed(err)
}

func (call snapshotCall) captured(ctx context.Context, client *snapshot.Client, settings config.Pipeline, typed []string) (_ []change.TableName, err error) {
	var definitions change.Entries
	if call.where != "" {
		if definitions, err = client.Catalog(ctx); err != nil {
			return nil, failed(err)
		}
	}
	captured, err := relay.Inspector{Pipeline: settings}.Tables(ctx, change.Mark{}, definitions)
	if err != nil {
		return nil, failed(err)
	}
	var names []change.TableName
	for _, table := range captured {
		names = append(names, table.Name)
	}
	switch {
	case !call.all:
		names, err = snapshot.Choose(typed, names, "captured table")
	case len(names) == 0:
		err = errors.New("no table is captured; check tables.include and tables.exclude")
	}
	for _, table := range captured {
		if err == nil && call.where != "" && slices.Contains(names, table.Name) {
			err = snapshot.CheckWhere(call.where, table)
		}
	}
	return names, err
}

func (call snapshotCall) print(cmd *cobra.Command, list []snapshot.Status, err error) error {
	switch {
	case err != nil:
		return failed(err)
	case call.json:
		return failed(json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
			Snapshots []snapshot.Status `json:"snapshots"`
		}{list}))
	case len(list) == 0:
		fmt.Fprintln(cmd.OutOrStdout(), "no snapshots")
	}
	for _, status := range list {
		fmt.Fprintln(cmd.OutOrStdout(), status)
	}
	return nil
}
