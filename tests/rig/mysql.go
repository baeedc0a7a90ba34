package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
)

// The account that binrelay uses. It may only read and replicate.
const (
	User     = "canal"
	Password = "canal_password"
)

// MySQL is a MySQL or MariaDB server with a row binlog, utf8mb4, the zone UTC,
// the account [User], and root without a password. Its binlog starts empty.
type MySQL struct {
	server

	Addr    string
	Version Version
}

var sharedMySQL shared[*MySQL]

// StartMySQL starts a server that ends with the test. The flags override the
// rig's own; one that this version does not know is ignored.
func StartMySQL(tb testing.TB, v Version, flags ...string) *MySQL {
	tb.Helper()
	m, err := LaunchMySQL(tb.Context(), v, flags...)
	assert.NoError(tb, err)
	tb.Cleanup(m.Close)
	return m
}

// SharedMySQL returns the test binary's one server with this version and flags.
func SharedMySQL(tb testing.TB, v Version, flags ...string) *MySQL {
	tb.Helper()
	return sharedMySQL.get(tb, fmt.Sprint(v, flags), func() (*MySQL, error) {
		return LaunchMySQL(tb.Context(), v, flags...)
	})
}

// LaunchMySQL is StartMySQL outside a test: the caller closes the server. The
// context bounds only the installation.
func LaunchMySQL(ctx context.Context, v Version, flags ...string) (*MySQL, error) {
	m := &MySQL{Version: v}
	if err := m.launch(ctx, loosen(flags)); err != nil {
		m.Close()
		return nil, fmt.Errorf("start MySQL %s: %w", v, err)
	}
	return m, nil
}

func (m *MySQL) launch(ctx context.Context, flags []string) (err error) {
	if m.program, err = m.Version.install(ctx); err != nil {
		return err
	}
	if m.Addr, err = ReserveAddr(); err != nil {
		return err
	}
	if m.dir, err = newScratch(); err != nil {
		return err
	}
	if err := m.copyTemplate(ctx, flags); err != nil {
		return err
	}
	m.args = slices.Concat(m.storageFlags(m.dataDir()), m.serviceFlags(), flags)
	m.probe = func() error { return m.execute() }
	if err := m.start(); err != nil {
		return err
	}
	return m.execute(
		"SET sql_log_bin = 0 /*M!, wsrep_on = OFF */",
		fmt.Sprintf("CREATE USER IF NOT EXISTS '%s'@'%%' IDENTIFIED BY '%s'", User, Password),
		fmt.Sprintf("GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '%s'@'%%'", User),
	)
}

// BinlogDir is the folder that holds the files mysql-bin.000001 and onwards.
func (m *MySQL) BinlogDir() string { return m.dataDir() }

func (m *MySQL) dataDir() string { return filepath.Join(m.dir, "data") }

// storageFlags are those that initialising and serving must agree on.
func (m *MySQL) storageFlags(dataDir string) []string {
	flags := []string{
		"--no-defaults",
		"--basedir=" + m.program.Prefix(),
		"--datadir=" + dataDir,
		"--tmpdir=" + m.dir, // a starting server clears its tmpdir, so none may share one
		"--innodb-buffer-pool-size=64M",
		"--innodb-use-native-aio=OFF", // the kernel has few contexts, and there may be many servers
		"--loose-innodb-log-file-size=16M",
		"--loose-innodb-redo-log-capacity=32M",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return flags
}

func (m *MySQL) serviceFlags() []string {
	return []string{
		"--bind-address=" + loopback,
		"--port=" + portOf(m.Addr),
		"--socket=" + filepath.Join(m.dir, "socket"),
		"--loose-mysqlx=OFF",
		"--server-id=" + portOf(m.Addr),
		"--log-bin=mysql-bin",
		"--binlog-format=ROW",
		"--character-set-server=utf8mb4",
		"--max-allowed-packet=64M",
		"--secure-file-priv=" + m.dir,
		// For speed. What the server has written still survives its being killed.
		"--sync-binlog=0",
		"--innodb-flush-log-at-trx-commit=2",
		"--innodb-doublewrite=OFF",
		"--performance-schema=OFF",
	}
}

// loosen marks flags as ones that a server may ignore if it does not know them.
func loosen(flags []string) []string {
	loose := make([]string, len(flags))
	for i, flag := range flags {
		loose[i] = "--loose-" + strings.TrimPrefix(strings.TrimPrefix(flag, "--"), "loose-")
	}
	return loose
}

func (m *MySQL) execute(statements ...string) error {
	conn, err := m.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, statement := range statements {
		if _, err := conn.Run(statement); err != nil {
			return err
		}
	}
	return nil
}
