package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

const installedBinary = "/usr/local/bin/binrelay"

func units(t *testing.T, pattern string) (names []string) {
	t.Helper()
	paths, err := filepath.Glob(inInfra("systemd/" + pattern))
	assert.NoError(t, err)
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("systemd-analyze"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("systemd-analyze is not installed")
	}
	dir, args := t.TempDir(), []string{"verify", "--man=no", "--generators=no"}
	for _, name := range append(units(t, "*.service"), units(t, "*.timer")...) {
		text := strings.ReplaceAll(read(t, "systemd/"+name), installedBinary, rig.Binary(t))
		assert.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		args = append(args, filepath.Join(dir, name))
	}
	// It only warns of an unknown key, and may also warn of the machine's own units.
	if output, err := exec.Command("systemd-analyze", args...).CombinedOutput(); err != nil || strings.Contains(string(output), "binrelay") {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestSystemd(t *testing.T) {
	t.Parallel()
	var programs []program
	for _, name := range units(t, "*.service") {
		p := program{files: map[string]string{"/etc/binrelay/binrelay.yaml": read(t, "systemd/binrelay.yaml")}}
		for line := range strings.Lines(read(t, "systemd/"+name)) {
			switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
			case "ExecStart":
				p.args = strings.Fields(strings.TrimPrefix(value, installedBinary))
			case "EnvironmentFile":
				p.env = append(p.env, "BINRELAY_MYSQL_PASSWORD="+secret)
			case "Environment":
				p.env = append(p.env, value)
				if port, is := strings.CutPrefix(value, "PORT="); is {
					p.port, p.addresses = port, []string{"127.0.0.1:" + port}
				}
			}
		}
		programs = append(programs, p)
	}
	s := newStack(t)
	s.run(programs)
	s.wantAuditSucceedsWithFindings(programs)
}
