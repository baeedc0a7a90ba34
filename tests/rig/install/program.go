package install

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Program is an executable that is ready to run.
type Program struct {
	Path string
	env  []string // what it needs to find its libraries
}

// Command prepares a run of the program, which is killed when ctx ends.
func (p Program) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Path, args...)
	cmd.Env = append(os.Environ(), p.env...)
	return cmd
}

// Run runs the program to its end and returns all that it printed. An error
// quotes the end of that.
func (p Program) Run(ctx context.Context, args ...string) (string, error) {
	return output(p.Command(ctx, args...))
}

// Prefix is the folder that holds the program's bin and share folders.
func (p Program) Prefix() string {
	return filepath.Dir(filepath.Dir(p.Path))
}

// Sibling is another program of the same installation.
func (p Program) Sibling(name string) Program {
	return Program{Path: filepath.Join(p.Prefix(), "bin", name), env: p.env}
}

// MySQL returns the mysqld of a release series: 5.7, 8.0, 8.4 or 9.6.
func MySQL(ctx context.Context, series string) (Program, error) {
	spec, known := map[string]string{
		"5.7": "mysql=5.7.20",
		"8.0": "mysql-server=8.0.33",
		"8.4": "mysql-server=8.4.2",
		"9.6": "mysql-server=9.6.0",
	}[series]
	if !known {
		return Program{}, fmt.Errorf("no MySQL %q: choose 5.7, 8.0, 8.4, 9.6, mariadb or mariadb-11.8", series)
	}
	if p, ok := installed("mysqld"); ok {
		if banner, err := p.Run(ctx, "--version"); err == nil && strings.Contains(banner, "Ver "+series+".") {
			return p, nil
		}
	}
	return fromConda(ctx, "mysql-"+series, spec, "mysqld")
}

// MariaDB returns the installed mariadbd, or else the distribution's.
func MariaDB(ctx context.Context) (Program, error) {
	if p, ok := installed("mariadbd"); ok {
		return p, nil
	}
	return fromDebian(ctx, "usr/sbin/mariadbd", "mariadb-server-core", "mariadb-client-core")
}

// Galera returns the path of the installed Galera library, or else of the distribution's.
func Galera(ctx context.Context) (string, error) {
	if found := glob("/usr", "lib*/galera*/libgalera_smm.so"); len(found) > 0 {
		return found[0], nil
	}
	library, err := fromDebian(ctx, "usr/lib/galera/libgalera_smm.so", "galera-4")
	return library.Path, err
}

// Redis returns the installed redis-server, or else conda-forge's.
func Redis(ctx context.Context) (Program, error) {
	if p, ok := installed("redis-server"); ok {
		return p, nil
	}
	return fromConda(ctx, "redis", "redis-server=8.8.0", "redis-server")
}

// Valkey returns the installed valkey-server, or else conda-forge's.
func Valkey(ctx context.Context) (Program, error) {
	if p, ok := installed("valkey-server"); ok {
		return p, nil
	}
	return fromConda(ctx, "valkey", "valkey-server=9.1.0", "valkey-server")
}

// Kcat returns the installed kcat, or else the distribution's.
func Kcat(ctx context.Context) (Program, error) {
	if p, ok := installed("kcat"); ok {
		return p, nil
	}
	return fromDebian(ctx, "usr/bin/kcat", "kcat")
}

// Linter returns conda-forge's golangci-lint. An installed one is passed over, since each release finds other things.
func Linter(ctx context.Context) (Program, error) {
	return fromConda(ctx, "golangci-lint", "golangci-lint=2.12.2", "golangci-lint")
}

// installed returns the first of the named programs that the machine has.
func installed(names ...string) (Program, bool) {
	for _, name := range names {
		// Debian keeps servers in /usr/sbin, which only root has on its PATH.
		for _, candidate := range []string{name, "/usr/sbin/" + name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return Program{Path: path}, true
			}
		}
	}
	return Program{}, false
}

func output(cmd *exec.Cmd) (string, error) {
	const quoted = 2000
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("run %s: %w\n%s", filepath.Base(cmd.Path), err, out[max(0, len(out)-quoted):])
	}
	return string(out), err
}
