// Package peers runs the programs that binrelay replaces, so that tests and
// benchmarks can compare it with them. Each is the newest that Maven Central has whole.
package peers

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
	"binrelay/tests/rig/process"
)

// The account that peers use. Unlike binrelay's, it may write and lock.
const (
	User     = "peer"
	Password = "peer_password"
)

// patience bounds the wait for a JVM on a loaded machine.
const patience = 5 * time.Minute

// StartMySQL starts the newest server that all peers can read, with their account.
// Canal and Maxwell ask for SHOW MASTER STATUS, which 8.4 lacks.
func StartMySQL(tb testing.TB, flags ...string) *rig.MySQL {
	tb.Helper()
	mysql := rig.StartMySQL(tb, rig.MySQL80, flags...)
	root := mysql.Session(tb)
	defer root.Close()
	root.Exec("SET sql_log_bin = 0")
	root.Exec(fmt.Sprintf("CREATE USER %s IDENTIFIED WITH mysql_native_password BY '%s'", User, Password))
	root.Exec("GRANT ALL ON *.* TO " + User)
	return mysql
}

// Installer is for rig.MainIsolated, under which nothing can be downloaded. It installs the peers' MySQL, and the jars of these lock files.
func Installer(locks ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := install.MySQL(ctx, string(rig.MySQL80))
		for _, lock := range locks {
			if err == nil {
				_, err = install.Jars(ctx, lock)
			}
		}
		return err
	}
}

// Settings are a peer's own properties.
type Settings map[string]string

// With returns a copy in which others overrule.
func (s Settings) With(others Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, others)
	return merged
}

// Write saves the settings as a properties file, and makes its folder.
func (s Settings) Write(tb testing.TB, path string) {
	tb.Helper()
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(s)) {
		text = fmt.Appendf(text, "%s=%s\n", key, strings.ReplaceAll(s[key], `\`, `\\`))
	}
	assert.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o750))
	assert.NoError(tb, os.WriteFile(path, text, 0o600))
}

// JVM holds the options of the peers started from now on. These favour a quick start over speed.
var JVM = []string{"-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}

// Peer is a running program. It is killed when the test ends, and a failed test shows its log.
type Peer struct {
	*process.Process
	tb testing.TB
}

// start returns once the program has logged that it reads the binlog.
func start(tb testing.TB, java install.Program, reading string, args ...string) *Peer {
	tb.Helper()
	dir := tb.TempDir()
	options := []string{"-XX:-UsePerfData", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=" + dir, "-Duser.home=" + dir}
	cmd := java.Command(tb.Context(), slices.Concat(JVM, options, args)...)
	cmd.Dir = dir
	started, err := process.Start(cmd, filepath.Join(dir, "log"))
	assert.NoError(tb, err)
	p := &Peer{started, tb}
	tb.Cleanup(func() {
		p.Kill()
		if log := p.Log(); tb.Failed() {
			tb.Logf("a peer's log ends:\n%s", log[max(0, len(log)-6000):])
		}
	})
	p.WaitFor("its reading the binlog", func() bool { return strings.Contains(p.Log(), reading) })
	return p
}

// WaitFor is rig.WaitFor with more patience, and fails at once if the peer ends.
func (p *Peer) WaitFor(what string, condition func() bool) {
	p.tb.Helper()
	assert.NoError(p.tb, p.Await(patience, func() error {
		if !condition() {
			return fmt.Errorf("waited in vain for %s", what)
		}
		return nil
	}))
}

// Stop sends SIGTERM and waits for the end.
func (p *Peer) Stop() {
	p.tb.Helper()
	_, err := p.Process.Stop(patience)
	assert.NoError(p.tb, err)
}

func jars(tb testing.TB, name string) install.Program {
	tb.Helper()
	java, err := install.Jars(tb.Context(), name)
	assert.NoError(tb, err)
	return java
}
