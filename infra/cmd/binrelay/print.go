package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// show prints a command's result as JSON, or else for people.
func show[T any](cmd *cobra.Command, asJSON bool, result T, forPeople func(io.Writer, T) error) error {
	if asJSON {
		return failed(json.NewEncoder(cmd.OutOrStdout()).Encode(result))
	}
	return failed(forPeople(cmd.OutOrStdout(), result))
}

// printable quotes a name that holds control characters, which would steer the terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

func quantity(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
