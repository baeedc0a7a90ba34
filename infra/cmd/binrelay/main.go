// Command binrelay sends each MySQL table's changes to its own Kafka topic.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"

	"binrelay/shared/config"
)

// version is set by the build.
var version = "dev"

const (
	exitFailed  = 1
	exitBadCall = 2
	exitFound   = 3
)

// errFound says that a check has found something, and has printed it.
var errFound = errors.New("a check found something")

// failedError is a command's failure at its work. Any other error is a bad call or configuration.
type failedError struct{ error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failedError{err}
}

// unfinishedError is the one failure that a signal does not excuse, since 0 would pass for the command's answer.
type unfinishedError struct{ error }

var errNoVerdict = unfinishedError{errors.New("interrupted, so there is no verdict")}

func main() {
	// The heap is mostly batch buffers, which are cheap to scan, so collecting early saves memory at little cost.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	logging.Disable() // go-redis would print errors that it also returns
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(execute(ctx, rootCommand()))
}

// execute returns the exit status. ctx ends at a signal.
func execute(ctx context.Context, root *cobra.Command) int {
	err := root.ExecuteContext(ctx)
	unfinished := errors.As(err, new(unfinishedError))
	switch {
	case err == nil || ctx.Err() != nil && !unfinished:
		return 0
	case errors.Is(err, errFound):
		return exitFound
	}
	printFailure(root.ErrOrStderr(), err)
	if unfinished || errors.As(err, new(failedError)) {
		return exitFailed
	}
	return exitBadCall
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "binrelay",
		Short:         "Send each MySQL table's changes to its own topic in Kafka or RocketMQ",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	path := root.PersistentFlags().StringP("config", "c", "", "the YAML configuration, Canal's conf folder or Maxwell's config.properties; BINRELAY_<SECTION>_<KEY> overrides it")
	without := func(unused []string) loader {
		return withNotices(withLogSettings(func() (config.Config, error) { return config.LoadWithout(*path, os.Environ(), unused) }), os.Stderr)
	}
	load := without(nil)
	addGroup(root, "Send changes:", devCommand(load), runCommand(load), dispatchCommand(load), snapshotCommand(load), applyCommand(load))
	addGroup(root, "Look, and change nothing:",
		configCommand(load), doctorCommand(load), explainCommand(load), statusCommand(load), tailCommand(load), verifyCommand(load))
	addGroup(root, "Look after the topics and the position:", provisionCommand(load), auditCommand(load), checkpointCommand(load),
		pauseCommand(load), resumeCommand(load), destroyCommand(load))
	addGroup(root, "Run the handlers apart:", serveCommand(without), lambdaCommand(without))
	root.AddCommand(versionCommand())
	addHelp(root, load)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// loader reads the configuration once the flags are parsed.
type loader func() (config.Config, error)

// partLoader gives a loader that leaves some sections or keys unread.
type partLoader func(unused []string) loader

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  binrelay version --json", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return failed(json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]string{"version": version}))
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "binrelay", version)
		return failed(err)
	}
	return cmd
}
