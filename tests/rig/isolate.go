package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
)

// isolatedVariable is set in the process that runs inside the namespace.
const isolatedVariable = "BINRELAY_TEST_ISOLATED"

// errNoNamespace says why RocketMQ cannot be started in this process.
var errNoNamespace = errors.New("the package's TestMain must call rig.MainIsolated")

// MainIsolated is Main for a package that starts RocketMQ, whose brokers listen on every interface.
// The test binary runs itself again in a network namespace that has only loopback, with all its servers.
// Nothing can be downloaded there, so the rig's servers and whatever the functions install are installed first.
// Where no namespace can be made, the tests that need RocketMQ are skipped, or with CI=true fail.
func MainIsolated(m *testing.M, installers ...func(context.Context) error) {
	if os.Getenv(isolatedVariable) != "" {
		errNoNamespace = raiseLoopback()
		Main(m)
	}
	ctx := context.Background()
	err := Prepare(ctx)
	if err == nil && os.Getenv("BINRELAY_TEST_BINARY") == "" {
		_, err = build(ctx, hasRace()) // for the modules that it downloads
	}
	for _, installer := range installers {
		err = errors.Join(err, installer(ctx))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		os.Exit(1)
	}
	code, err := runIsolated([]string{isolatedVariable + "=true"})
	if err == nil {
		os.Exit(code)
	}
	errNoNamespace = fmt.Errorf("this machine allows no network namespace: %w", err)
	mayLackNamespace = os.Getenv("CI") != "true"
	Main(m)
}

var mayLackNamespace bool

// needIsolation ends the test unless loopback is the only interface that is up.
func needIsolation(tb testing.TB) {
	tb.Helper()
	interfaces, err := net.Interfaces()
	for _, found := range interfaces {
		if found.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			err = fmt.Errorf("interface %s is up", found.Name)
		}
	}
	switch err = errors.Join(errNoNamespace, err); {
	case err != nil && mayLackNamespace:
		tb.Skipf("RocketMQ is started only where loopback is the only interface: %v", err)
	case err != nil:
		tb.Fatalf("RocketMQ is started only where loopback is the only interface: %v", err)
	}
}
