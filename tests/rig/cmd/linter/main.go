// Command linter installs golangci-lint, and prints its path. To compile the linter would take minutes.
package main

import (
	"context"
	"fmt"
	"os"

	"binrelay/tests/rig/install"
)

func main() {
	linter, err := install.Linter(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		os.Exit(1)
	}
	fmt.Println(linter.Path)
}
