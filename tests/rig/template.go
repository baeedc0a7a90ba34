package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"binrelay/tests/rig/install"
)

// fixedAtBirth matches the flags that a data folder must be initialised with.
var fixedAtBirth = regexp.MustCompile(`lower.case.table.names|innodb.page.size`)

// versionLine leaves out the rest of a banner. In a network namespace MariaDB adds a warning that begins with the time.
var versionLine = regexp.MustCompile(`.* Ver .*\n?`)

// copyTemplate gives the server a copy of a cached, freshly initialised data
// folder. Initialising takes several times as long as starting.
func (m *MySQL) copyTemplate(ctx context.Context, flags []string) error {
	flags = slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !fixedAtBirth.MatchString(flag) })
	banner, err := m.program.Run(ctx, "--version")
	if err != nil {
		return err
	}
	template, err := install.Cached("data-"+string(m.Version), fmt.Sprint(versionLine.FindString(banner), flags), func(dir string) error {
		return m.initialise(ctx, dir, flags)
	})
	if err != nil {
		return err
	}
	return os.CopyFS(m.dataDir(), os.DirFS(template))
}

func (m *MySQL) initialise(ctx context.Context, dir string, flags []string) error {
	args := slices.Concat(m.storageFlags(dir), flags)
	if m.Version.IsMariaDB() {
		args = append(args, "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve", "--force")
		_, err := m.program.Sibling("mariadb-install-db").Run(ctx, args...)
		return err
	}
	if _, err := m.program.Run(ctx, append(args, "--initialize-insecure")...); err != nil {
		return err
	}
	// Without this file each copy makes up its own server UUID.
	return os.Remove(filepath.Join(dir, "auto.cnf"))
}
