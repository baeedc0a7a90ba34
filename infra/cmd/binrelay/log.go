package main

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"binrelay/shared/config"
)

// The process has one log. Its format is that of the first configuration that loads.
var (
	logFormat config.LogFormat
	logLevel  slog.LevelVar
)

// withLogSettings makes a loader also put log.format and log.level into force.
func withLogSettings(load loader) loader {
	return func() (config.Config, error) {
		settings, err := load()
		if err != nil {
			return settings, err
		}
		logFormat = cmp.Or(logFormat, settings.Log.Format)
		_ = logLevel.UnmarshalText([]byte(settings.Log.Level)) // checked when it was read
		return settings, nil
	}
}

// newLogger must be called after the configuration has loaded.
func newLogger(cmd *cobra.Command) *slog.Logger {
	options := &slog.HandlerOptions{Level: &logLevel}
	if logFormat == config.JSONLog {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
}

// printFailure writes the process's last line, which a collector of JSON must be able to read too.
func printFailure(out io.Writer, err error) {
	if logFormat == config.JSONLog {
		slog.New(slog.NewJSONHandler(out, nil)).Error("exiting", "error", err)
		return
	}
	fmt.Fprintln(out, "binrelay:", err)
}
