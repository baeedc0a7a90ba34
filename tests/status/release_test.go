package status_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// The clone has what is committed, so this also finds a file that was never added.
func TestArchiveAndInstallRelayARow(t *testing.T) {
	rig.Thorough(t)
	const platform = runtime.GOOS + "-" + runtime.GOARCH
	repository, err := filepath.Abs("../..")
	assert.NoError(t, err)
	work := t.TempDir()
	clone, dist, prefix := filepath.Join(work, "clone"), filepath.Join(work, "dist"), filepath.Join(work, "my programs")
	run(t, work, "git", "clone", "--quiet", "file://"+repository, clone)
	version := strings.TrimSpace(run(t, clone, "git", "describe", "--tags", "--always"))
	run(t, clone, "make", "install", "PREFIX="+prefix)
	run(t, clone, "make", "dist", "PLATFORMS="+platform, "LAMBDA_ARCH="+runtime.GOARCH, "DIST="+dist)
	assert.NoError(t, os.RemoveAll(clone))

	name := "binrelay-" + version + "-" + platform
	sums := string(read(t, filepath.Join(dist, "SHA256SUMS")))
	for _, file := range []string{name + ".tar.gz", "binrelay-" + platform, "lambda-route.zip", "lambda-ddl.zip", "lambda-audit.zip"} {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, filepath.Join(dist, file))), file); !strings.Contains(sums, line) {
			t.Errorf("no %q in:\n%s", line, sums)
		}
	}
	run(t, work, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
	for file, want := range map[string]string{
		name + "/VERSION":                                        version,
		name + "/docs/monitoring.md":                             "binrelay status",
		name + "/infra/monitoring/alerts.yaml":                   "binrelay_lag_seconds",
		"my programs/share/bash-completion/completions/binrelay": "__start_binrelay",
	} {
		if !strings.Contains(string(read(t, filepath.Join(work, file))), want) {
			t.Errorf("%s lacks %q", file, want)
		}
	}

	t.Chdir(t.TempDir())
	mysql := rig.SharedMySQL(t, rig.MySQL84)
	for _, binary := range []string{filepath.Join(work, name, "binrelay"), filepath.Join(prefix, "bin", "binrelay")} {
		if got := run(t, work, binary, "version"); got != "binrelay "+version+"\n" {
			t.Errorf("%s says %q, want the version %s", binary, got, version)
		}
		p, database := rig.NewPipeline(t, mysql, rig.SharedKafka(t), rig.SharedRedis(t)), rig.Unique("db")
		p.Binary = binary
		relay, session := p.Start(), mysql.Session(t)
		session.Exec("CREATE DATABASE " + database)
		session.Exec("CREATE TABLE " + database + ".orders (id int PRIMARY KEY, item text)")
		session.Exec("INSERT INTO " + database + ".orders VALUES (1, 'tea')")
		p.CatchUp(relay)
		if records := values(p.Records()); strings.Count(records, `"item":"tea"`) != 1 {
			t.Errorf("%s sent %s, want the row once", binary, records)
		}
		if _, page := relay.Get("/"); !strings.Contains(page, database+".orders") {
			t.Errorf("the page of %s lacks the table:\n%s", binary, page)
		}
		relay.Stop()
	}
}

func values(records []rig.Record) (all string) {
	for _, record := range records {
		all += string(record.Value)
	}
	return all
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	// A make that runs the tests must not pass its variables on.
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(rig.CleanEnv(), "MAKEFLAGS="), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%s", program, args, err, output, &stderr)
	}
	return string(output)
}

// completeInBash presses Tab after its arguments. It stands in for the one helper of the bash-completion package that the script needs.
const completeInBash = `
_get_comp_words_by_ref() { words=("${COMP_WORDS[@]}"); cword=$COMP_CWORD; cur=${words[cword]}; prev=${words[cword-1]}; }
eval "$("$1" completion bash)"
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
__start_binrelay
printf '%s\n' "${COMPREPLY[@]%% *}"`

func TestBashCompletes(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE TABLE `a $(id)` LIKE a")
	dir, mysql := t.TempDir(), rig.SharedMySQL(t, rig.MySQL84)
	settings := fmt.Sprintf(`{mysql: {address: %q, user: %s, password: %s}, tables: {include: ['DB\.a.*']}, pipelines: [{name: shop}]}`, mysql.Addr, rig.User, rig.Password)
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "my.yaml"), []byte(f.Expand(settings)), 0o600))
	for typed, want := range map[string]string{
		"stat":                            "status",
		"status --max":                    "--max-lag",
		"serve r":                         "route",
		"audit --apply=und":               "undersized",
		"snapshot -c my.yaml --pipeline ": "shop",
		"snapshot -c my.yaml ":            f.Expand("DB.a"),
	} {
		args := append([]string{"-c", completeInBash, "bash", rig.Binary(t)}, strings.Split(typed, " ")...)
		if got := strings.TrimSpace(run(t, dir, "bash", args...)); got != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}
