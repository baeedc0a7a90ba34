package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"binrelay/infra/internal/supervisor"
	"binrelay/jobs/relay/reposition"
	"binrelay/shared/config"
)

func pauseCommand(load loader) *cobra.Command {
	return switchCommand(load, true, &cobra.Command{
		Use:     "pause",
		Short:   "Send nothing until resume, also after a restart or a takeover",
		Example: "  binrelay pause -c binrelay.yaml",
		Args:    cobra.NoArgs,
	})
}

func resumeCommand(load loader) *cobra.Command {
	return switchCommand(load, false, &cobra.Command{
		Use:     "resume",
		Short:   "Go on from where the pipeline was paused",
		Example: "  binrelay resume -c binrelay.yaml",
		Args:    cobra.NoArgs,
	})
}

// switched is what pause and resume print as JSON.
type switched struct {
	Pipeline string `json:"pipeline"`
	Paused   bool   `json:"paused"`
	// Changed is false if the pipeline was in that state already.
	Changed bool `json:"changed"`
	// Running says that a relay leads the pipeline.
	Running bool `json:"running"`

	since time.Time
}

func switchCommand(load loader, paused bool, cmd *cobra.Command) *cobra.Command {
	asJSON, choose := jsonFlag(cmd), onePipeline(cmd, load)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withMover(choose, func(pipeline config.Pipeline, mover *reposition.Mover) error {
			router, err := supervisor.NewRouter(pipeline)
			if err != nil {
				return err
			}
			defer router.Close()
			before, err := mover.SetPaused(cmd.Context(), paused, router)
			if err != nil && cmd.Context().Err() != nil {
				return unfinishedError{errors.New("interrupted; run the command again")}
			} else if err != nil {
				return failed(err)
			}
			return show(cmd, *asJSON, switched{pipeline.Name, paused, paused == before.PausedAt.IsZero(), before.Running, before.PausedAt}, printSwitched)
		})
	}
	return cmd
}

func printSwitched(out io.Writer, s switched) error {
	var news string
	switch {
	case s.Paused && s.Changed:
		news = "is paused. Run `binrelay resume` before the source purges what is unread."
	case s.Paused:
		news = "has been paused since " + s.since.Format(time.RFC3339) + "."
	case !s.Changed:
		news = "is not paused."
	case s.Running:
		news = "goes on."
	default:
		news = "is no longer paused. No relay is leading; start it with `binrelay run`."
	}
	_, err := fmt.Fprintln(out, "Pipeline", s.Pipeline, news)
	return err
}
