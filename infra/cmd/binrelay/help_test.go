package main

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-shellwords"
	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s needs a summary, and an example of itself", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			if err := parseExample(line); err != nil {
				t.Errorf("the example %q: %v", strings.TrimSpace(line), err)
			}
		}
		// The help of each shell's completion is all examples.
		if cmd.Name() != "completion" {
			for _, child := range cmd.Commands() {
				visit(child)
			}
		}
	}
	visit(rootCommand())
	for _, wrong := range []string{"binrelay stats", "binrelay status --jsno", "binrelay status --max-lag soon", "binrelay serve both"} {
		if parseExample(wrong) == nil {
			t.Errorf("%q passes for an example", wrong)
		}
	}
}

// parseExample checks a line as a call would be, and runs nothing.
func parseExample(line string) error {
	words, err := shellwords.Parse(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "source <("), ")"))
	if err != nil {
		return err
	}
	start := slices.Index(words, "binrelay")
	if start < 0 {
		return errors.New("it does not call binrelay")
	}
	cmd, rest, err := rootCommand().Find(words[start+1:])
	if err != nil {
		return err
	}
	return errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}
