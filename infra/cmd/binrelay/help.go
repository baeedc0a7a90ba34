package main

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"binrelay/jobs/relay"
	"binrelay/shared/config"
)

// addHelp gives the finished tree of commands its own examples, and completion for values.
func addHelp(root *cobra.Command, load loader) {
	root.Example = "  binrelay dev --mysql 127.0.0.1:3306 --user canal\n  binrelay run -c binrelay.yaml\n  binrelay status -c binrelay.yaml"
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml", "properties") // the flag exists
	addCompletion(root, load)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(binrelay completion bash)"
}

func addCompletion(cmd *cobra.Command, load loader) {
	kinds := []string{"true", "false"}
	for _, kind := range config.FindingKinds() {
		kinds = append(kinds, string(kind))
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"pipeline": completePipelines(load),
		"apply":    cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp),
		"since":    cobra.FixedCompletions([]string{"10m", "1h", "1d", "earliest"}, cobra.ShellCompDirectiveNoFileComp),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // most commands lack the flag
	}
	if strings.Contains(cmd.Use, "TABLE") && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = completeTables(load)
	}
	for _, child := range cmd.Commands() {
		addCompletion(child, load)
	}
}

func completePipelines(load loader) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		settings, _ := load() // the command itself will say what is wrong
		for _, pipeline := range settings.Pipelines {
			names = append(names, pipeline.Name)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// plainName leaves out what a shell's completion script might not take for text.
var plainName = regexp.MustCompile(`^[\pL\pN_.-]+$`)

// completeTables asks MySQL only once -c has said which.
func completeTables(load loader) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if !cmd.Flags().Changed("config") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		settings, _ := load() // the command itself will say what is wrong
		for _, pipeline := range settings.Pipelines {
			tables, _ := relay.CapturedTables(ctx, pipeline)
			for _, table := range tables {
				if name := table.Name.String(); plainName.MatchString(name) {
					names = append(names, name)
				}
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
