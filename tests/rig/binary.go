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

// binary is the path of a built binrelay, alone in a scratch folder.
type binary string

func (b binary) Close() { removeScratch(filepath.Dir(string(b))) }

var binaries shared[binary]

// Binary returns the path of binrelay, built once for the test binary. It has the
// race detector if the tests do.
func Binary(tb testing.TB) string {
	tb.Helper()
	info, ok := debug.ReadBuildInfo()
	return built(tb, ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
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
	return string(binaries.get(tb, strconv.FormatBool(race), func() (binary, error) { return build(tb.Context(), race) }))
}

func build(ctx context.Context, race bool) (binary, error) {
	goTool := install.Program{Path: "go"}
	root, err := goTool.Run(ctx, "list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}
	if err := dependOnSources(strings.TrimSpace(root)); err != nil {
		return "", err
	}
	dir, err := newScratch()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "binrelay")
	_, err = goTool.Run(ctx, "build", fmt.Sprintf("-race=%t", race), "-buildvcs=false", "-o", path, "binrelay/infra/cmd/binrelay")
	return binary(path), err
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
