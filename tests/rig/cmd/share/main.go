// Command share installs the servers, and then runs its arguments, a call of go test,
// with one Kafka for all packages that can share it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"binrelay/tests/rig"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: share go test PACKAGE...")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := rig.Share(ctx, os.Args[1], os.Args[2:]...)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		os.Exit(1)
	}
}
