package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"binrelay/functions/ddl"
	"binrelay/functions/route"
	"binrelay/infra/internal/supervisor"
	"binrelay/jobs/relay/reposition"
	"binrelay/shared/change"
	"binrelay/shared/config"
)

func checkpointCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Show the position, set it, or step over what stopped the relay",
		Example: "  binrelay checkpoint -c binrelay.yaml\n  binrelay checkpoint set mysql-bin.000042:1234 -c binrelay.yaml\n" +
			"  binrelay checkpoint skip -c binrelay.yaml",
		Args: cobra.NoArgs,
	}
	asJSON, choose := jsonFlag(cmd), onePipeline(cmd, load)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withMover(choose, func(_ config.Pipeline, mover *reposition.Mover) error {
			state, err := mover.Look(cmd.Context())
			if err != nil {
				return failed(err)
			}
			return show(cmd, *asJSON, state, printCheckpoint)
		})
	}
	cmd.AddCommand(checkpointSetCommand(load), checkpointSkipCommand(load))
	return cmd
}

func checkpointSetCommand(load loader) *cobra.Command {
	var position config.Start
	return moveCommand(load, &cobra.Command{
		Use:   "set POSITION",
		Short: "Go on from a file and offset, a GTID set, a time, earliest or latest",
		Example: "  binrelay checkpoint set mysql-bin.000042:1234 -c binrelay.yaml\n" +
			"  binrelay checkpoint set 3e11fa47-71ca-11e1-9e33-c80aa9429562:1-500 -c binrelay.yaml\n" +
			"  binrelay checkpoint set 2026-01-31T08:00:00+08:00 --yes -c binrelay.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one position: a file and offset, a GTID set, a time, earliest or latest")
			}
			return position.UnmarshalText([]byte(args[0]))
		},
	}, func(ctx context.Context, _ config.Pipeline, mover *reposition.Mover) (reposition.Plan, error) {
		return mover.PlanSet(ctx, position)
	})
}

func checkpointSkipCommand(load loader) *cobra.Command {
	return moveCommand(load, &cobra.Command{
		Use:     "skip",
		Short:   "Step over the event or transaction that stopped the relay",
		Example: "  binrelay checkpoint skip -c binrelay.yaml",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, pipeline config.Pipeline, mover *reposition.Mover) (reposition.Plan, error) {
		provisioner, err := ddl.New(pipeline)
		if err != nil {
			return reposition.Plan{}, err
		}
		defer provisioner.Close()
		encoder := route.NewEncoder(pipeline.Messages)
		return mover.PlanSkip(ctx, reposition.Handlers{Provision: provisioner.Preview, Encode: func(batch *change.Batch) error {
			_, err := encoder.Encode(batch, 0, time.Now())
			return err
		}})
	})
}

// moved is what a move prints as JSON.
type moved struct {
	reposition.Plan
	Committed bool `json:"committed"`
}

// moveCommand makes a command show its plan, ask, and commit it.
func moveCommand(load loader, cmd *cobra.Command, makePlan func(context.Context, config.Pipeline, *reposition.Mover) (reposition.Plan, error)) *cobra.Command {
	asJSON, choose := jsonFlag(cmd), onePipeline(cmd, load)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		err := withMover(choose, func(pipeline config.Pipeline, mover *reposition.Mover) (err error) {
			var result moved
			if result.Plan, err = makePlan(cmd.Context(), pipeline, mover); err != nil {
				return failed(err)
			}
			out := cmd.OutOrStdout()
			if *asJSON {
				out = cmd.ErrOrStderr()
				defer func() { err = errors.Join(err, failed(json.NewEncoder(cmd.OutOrStdout()).Encode(result))) }()
			}
			if err := printPlan(out, result.Plan); err != nil || result.Effect == reposition.Nothing {
				return failed(err)
			}
			if !*yes {
				if err := confirm(cmd); err != nil {
					return err
				}
			}
			err = commitMove(cmd.Context(), out, pipeline, mover, result.Plan)
			result.Committed = err == nil
			return failed(err)
		})
		if err != nil && cmd.Context().Err() != nil {
			return unfinishedError{errors.New("interrupted; see whether the position has moved with `binrelay checkpoint`")}
		}
		return err
	}
	return cmd
}

func withMover(choose func() (config.Pipeline, error), use func(config.Pipeline, *reposition.Mover) error) error {
	pipeline, err := choose()
	if err != nil {
		return err
	}
	mover, err := reposition.New(pipeline)
	if err != nil {
		return err
	}
	defer mover.Close()
	return use(pipeline, mover)
}

func confirm(cmd *cobra.Command) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("nothing was changed, since there is no terminal to ask on; add --yes to go ahead")
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	// Nothing can interrupt a read of the terminal, so after a signal this goroutine ends with the process.
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // its end is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return failed(errors.New("nothing was changed"))
}

func commitMove(ctx context.Context, out io.Writer, pipeline config.Pipeline, mover *reposition.Mover, plan reposition.Plan) error {
	router, err := supervisor.NewRouter(pipeline)
	if err != nil {
		return err
	}
	defer router.Close()
	running, err := mover.Commit(ctx, plan, router)
	if err != nil {
		return err
	}
	state, _ := mover.Look(ctx) // it only chooses the words
	switch {
	case !state.PausedAt.IsZero():
		fmt.Fprintln(out, "Done. The pipeline is paused, and goes on from there after `binrelay resume`.")
	case running:
		fmt.Fprintln(out, "Done. The running relay goes on from there.")
	default:
		fmt.Fprintln(out, "Done. No relay is leading; start it with `binrelay run`. One that has stayed up goes on by itself.")
	}
	return nil
}
