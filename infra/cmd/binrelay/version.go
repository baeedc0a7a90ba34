package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"
)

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
