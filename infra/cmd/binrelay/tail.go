package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"binrelay/infra/tail"
	"binrelay/shared/config"
)

func tailCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail DATABASE.TABLE",
		Short: "Print a table's changes as they reach the queue",
		Example: "  binrelay tail shop.orders -c binrelay.yaml\n  binrelay tail shop.orders --last 20 -c binrelay.yaml\n" +
			"  binrelay tail shop.orders --since 2h --follow=false --json -c binrelay.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one table, as in: binrelay tail shop.orders")
			}
			return nil
		},
	}
	var options tail.Options
	asJSON, choose, flags := jsonFlag(cmd), onePipeline(cmd, load), cmd.Flags()
	since := flags.String("since", "", "begin with what the queue got since this `time`: 10m, 2d, 2026-01-31T00:00:00Z or earliest")
	flags.IntVarP(&options.Last, "last", "n", 0, "begin with this many earlier changes")
	flags.IntVar(&options.Count, "count", 0, "end after this many changes")
	flags.BoolVarP(&options.Follow, "follow", "f", true, "wait for new changes; --follow=false ends where the topic does")
	cmd.MarkFlagsMutuallyExclusive("since", "last")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Last < 0 || options.Count < 0 {
			return errors.New("--last and --count cannot be negative")
		}
		if options.Since, err = parseSince(*since); err != nil {
			return err
		}
		pipeline, err := choose()
		if err != nil {
			return err
		}
		topic, err := tail.Open(cmd.Context(), pipeline, args[0])
		if errors.Is(err, tail.ErrNoTopic) {
			return err
		} else if err != nil {
			return failed(err)
		}
		defer topic.Close()
		options.Ready = func() { fmt.Fprintf(cmd.ErrOrStderr(), "Reading %s from topic %s.\n", printable(args[0]), topic.Topic) }
		options.Retrying = func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), "Retrying:", err) }
		lines := json.NewEncoder(cmd.OutOrStdout())
		return failed(topic.Read(cmd.Context(), options, func(change tail.Change) error {
			if *asJSON {
				return lines.Encode(change)
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), change)
			return err
		}))
	}
	return cmd
}

func parseSince(text string) (time.Time, error) {
	var ago config.Duration
	switch instant, err := time.Parse(time.RFC3339, text); {
	case text == "":
		return time.Time{}, nil
	case text == "earliest":
		return time.Unix(0, 0), nil
	case err == nil:
		return instant, nil
	case ago.UnmarshalText([]byte(text)) == nil:
		return time.Now().Add(-time.Duration(ago)), nil
	}
	return time.Time{}, fmt.Errorf("--since %q is none of a duration (10m, 2d), a time with a zone (2026-01-31T00:00:00Z) or earliest", text)
}
