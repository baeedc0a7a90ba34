package rig

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"binrelay/tests/rig/install"
)

var binaries shared[string]

// Binary returns the path of binrelay, built from the present sources. It has the
// race detector if the tests do.
func Binary(tb testing.TB) string {
	tb.Helper()
	return built(tb, hasRace())
}

func hasRace() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// ReleaseBinary is Binary without the race detector, for measurements and for tests that start it very often.
func ReleaseBinary(tb testing.TB) string {
	tb.Helper()
	return built(tb, false)
}

func built(tb testing.TB, race bool) string {
	tb.Helper()
	if given := os.Getenv("BINRELAY_TEST_BINARY"); given != "" {
		return given
	}
	return binaries.get(tb, strconv.FormatBool(race), func() (string, error) { return build(tb.Context(), race) })
}

// build keeps the binary in the cache. go build leaves one that is up to date alone, so a run links it once.
func build(ctx context.Context, race bool) (string, error) {
	goTool := install.Program{Path: "go"}
	root, err := goTool.Run(ctx, "list", "-m", "-f", "{{.Dir}}", "binrelay")
	if err != nil {
		return "", err
	}
	root = strings.TrimSpace(root)
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	var own string
	_, err = install.Refreshed("binary", fmt.Sprint(root, race, os.Getenv("GOFLAGS")), func(dir string) error {
		latest := filepath.Join(dir, "binrelay")
		_, err := goTool.Run(ctx, "build", "-C", root, fmt.Sprintf("-race=%t", race), "-buildvcs=false", "-o", latest, "./infra/cmd/binrelay")
		if err != nil {
			return err
		}
		// A link of its own keeps this process's binary when an edit makes another process build anew.
		scratch, err := newScratchIn(dir)
		if err != nil {
			return err
		}
		own = filepath.Join(scratch, "binrelay")
		return os.Link(latest, own)
	})
	return own, err
}

// dependOnSources lists the product's folders. go test notes what a test reads,
// and so will not reuse a cached result after the product has changed.
func dependOnSources(root string) error {
	for _, folder := range []string{"functions", "infra", "jobs", "shared"} {
		err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}
