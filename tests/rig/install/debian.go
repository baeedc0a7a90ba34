package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// fromDebian unpacks packages of a Debian or Ubuntu machine's own release, with
// the libraries that the machine lacks. Nothing is installed and no service starts.
func fromDebian(ctx context.Context, executable string, packages ...string) (Program, error) {
	name := filepath.Base(executable)
	apt, ok := installed("apt-get")
	if !ok {
		return Program{}, fmt.Errorf("%s is not on the PATH, and there is no apt-get to fetch it: install it", name)
	}
	release, err := os.ReadFile("/etc/os-release")
	if err != nil {
		return Program{}, err
	}
	dir, err := Cached(name, fmt.Sprint(packages, string(release)), func(dir string) error {
		return unpackDebs(ctx, apt, dir, packages, nil)
	})
	if err != nil {
		return Program{}, err
	}
	libraries := slices.Concat(glob(dir, "usr/lib/*-linux-*"), glob(dir, "lib/*-linux-*"))
	return Program{
		Path: filepath.Join(dir, executable),
		env:  []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")},
	}, nil
}

var wouldInstall = regexp.MustCompile(`(?m)^Inst (\S+)`)

func unpackDebs(ctx context.Context, apt Program, dir string, packages, options []string) error {
	work := filepath.Join(dir, "apt")
	if err := os.MkdirAll(filepath.Join(work, "lists", "partial"), 0o750); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	// Package lists of our own: the machine's may be stale, and only root can refresh them.
	own := []string{"-o", "Dir::State::Lists=" + filepath.Join(work, "lists"), "-o", "Dir::Cache=" + work}
	run := func(args ...string) (string, error) {
		cmd := apt.Command(ctx, slices.Concat(own, options, args)...)
		cmd.Dir = work
		return output(cmd)
	}

	if _, err := run("update"); err != nil {
		return err
	}
	plan, err := run(append([]string{"install", "--simulate", "--no-install-recommends"}, packages...)...)
	if err != nil {
		return err
	}
	wanted := slices.Clone(packages)
	for _, match := range wouldInstall.FindAllStringSubmatch(plan, -1) {
		wanted = append(wanted, match[1])
	}
	if _, err := run(append([]string{"download"}, wanted...)...); err != nil {
		return err
	}
	for _, deb := range glob(work, "*.deb") {
		if _, err := (Program{Path: "dpkg-deb"}).Run(ctx, "--extract", deb, dir); err != nil {
			return err
		}
	}
	return nil
}

func glob(dir, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, pattern)) // fails only on a malformed pattern
	return paths
}
