package rig

import (
	"context"
	"os"
	"strings"

	"binrelay/tests/rig/install"
)

// Version names a MySQL release series, or MariaDB.
type Version string

// The servers that binrelay is tested on.
const (
	MySQL57 Version = "5.7"
	MySQL80 Version = "8.0"
	MySQL84 Version = "8.4"
	MySQL96 Version = "9.6"
	// MariaDB is the distribution's, which is 10.11 on Debian 12.
	MariaDB    Version = "mariadb"
	MariaDB118 Version = "mariadb-11.8"
)

// IsMariaDB tells every MariaDB from MySQL.
func (v Version) IsMariaDB() bool { return v == MariaDB || v == MariaDB118 }

// Versions returns the servers that BINRELAY_TEST_MYSQL asks for. Starting one
// that is misspelled fails the test.
func Versions() []Version {
	switch asked := os.Getenv("BINRELAY_TEST_MYSQL"); asked {
	case "":
		return []Version{MySQL84, MariaDB}
	case "all":
		return []Version{MySQL57, MySQL80, MySQL84, MySQL96, MariaDB, MariaDB118}
	default:
		var versions []Version
		for name := range strings.SplitSeq(asked, ",") {
			versions = append(versions, Version(strings.TrimSpace(name)))
		}
		return versions
	}
}

// Install is for [MainIsolated], in a package that needs the server whatever BINRELAY_TEST_MYSQL says.
func (v Version) Install(ctx context.Context) error { return second(v.install(ctx)) }

func (v Version) install(ctx context.Context) (install.Program, error) {
	switch v {
	case MariaDB:
		return install.MariaDB(ctx)
	case MariaDB118:
		return install.MariaDB118(ctx)
	default:
		return install.MySQL(ctx, string(v))
	}
}
