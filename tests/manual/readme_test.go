// Package manual_test holds the README and the pages to the product.
package manual_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const root = "../.."

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, page))
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// submatches returns the first group of each match.
func submatches(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// The commands run in a shell as they are written, but for the addresses and the password.
func TestTheReadmesCommandsWork(t *testing.T) {
	const oldRow, newRow = "was already there", "came later"
	// Whether a command stays running, and what it must print.
	expectations := map[string]struct {
		stays  bool
		prints string
	}{
		"dev": {true, newRow}, "doctor": {false, "Kafka"}, "explain": {false, "shop.orders"}, "run": {true, "leading"},
		"snapshot": {false, "shop.orders"}, "tail": {true, oldRow}, "verify": {false, "shop.orders"}, "status": {false, "shop"},
	}
	mysql := rig.StartMySQL(t, rig.MySQL84, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	session := mysql.Session(t)
	session.Exec("CREATE DATABASE shop")
	session.Exec("CREATE TABLE shop.orders (id int PRIMARY KEY, note text)")
	session.Exec("INSERT INTO shop.orders VALUES (1, '" + oldRow + "')")
	readme := strings.NewReplacer("127.0.0.1:3306", mysql.Addr, "127.0.0.1:9092", rig.SharedKafka(t).Brokers[0],
		"127.0.0.1:6379", rig.SharedRedis(t).Addr, "=secret", "="+rig.Password).Replace(read(t, "README.md"))
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "binrelay.yaml"), []byte(submatches("(?s)```yaml\n(.*?)```", readme)[0]), 0o600))
	must(t, os.Mkdir(filepath.Join(dir, "bin"), 0o750))
	must(t, os.Symlink(rig.Binary(t), filepath.Join(dir, "bin", "binrelay")))

	for line := range strings.Lines(strings.Join(submatches("(?s)```sh\n(.*?)```", readme), "")) {
		if strings.HasPrefix(line, "make ") {
			continue
		}
		name, addr := submatches(`bin/binrelay (\w+)`, line)[0], rig.FreeAddr(t)
		want, expected := expectations[name]
		if delete(expectations, name); !expected {
			t.Fatalf("nothing is expected of %q", line)
		}
		process := rig.Command{
			Binary: "sh", Args: []string{"-c", `cd "$0" && exec env ` + line, dir},
			Env: []string{"MYSQL_PASSWORD=" + rig.Password, "BINRELAY_HTTP_LISTEN=" + addr},
		}.Launch(t, addr)
		if name == "dev" {
			must(t, process.AwaitReady())
			session.Exec("INSERT INTO shop.orders VALUES (2, '" + newRow + "')")
		}
		if !want.stays && process.Wait() != 0 {
			t.Fatalf("%q failed", line)
		}
		rig.WaitFor(t, name+" to print "+want.prints, func() bool { return strings.Contains(process.Log(), want.prints) })
		if name == "dev" {
			process.Stop()
		}
	}
	if len(expectations) > 0 {
		t.Errorf("the README no longer shows %v", expectations)
	}
}

func TestEveryMakeTargetInTheManualExists(t *testing.T) {
	var targets []string
	for _, page := range pages(t) {
		targets = append(targets, submatches("(?m)(?:`|^)make ([a-z-]+)", read(t, page))...)
	}
	slices.Sort(targets)
	if !slices.Contains(targets, "build") {
		t.Fatalf("found only %v", targets)
	}
	for _, target := range slices.Compact(targets) {
		if out, err := exec.Command("make", "--dry-run", "--directory", root, target).CombinedOutput(); err != nil {
			t.Errorf("make %s: %v\n%s", target, err, out)
		}
	}
}
