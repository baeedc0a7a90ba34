package text_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"binrelay/jobs/relay/zone"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// Each zone needs a server start, so the zones are dealt out among the servers.
func TestASystemZoneIsLearnt(t *testing.T) {
	names := []string{
		"America/Chicago",     // CST
		"Asia/Shanghai",       // CST too, with summer time until 1991
		"Europe/Dublin",       // IST in summer, like India and Israel
		"Australia/Lord_Howe", // +1030 or +11
		"Africa/Casablanca",   // +01, except in Ramadan
	}
	versions := rig.Versions()
	for i := range max(len(names), len(versions)) {
		name, version := names[i%len(names)], versions[i%len(versions)]
		t.Run(fmt.Sprint(name, " on ", version), func(t *testing.T) {
			want := useSystemZone(t, name)
			checkZone(t, rig.StartMySQL(t, version), want)
		})
	}
}

// useSystemZone gives the servers that the test starts a zone from Go's own
// data. The rig starts them with TZ=UTC, which libc takes as a file in TZDIR.
func useSystemZone(t *testing.T, name string) *time.Location {
	data := zoneFile(t, name)
	dir := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "UTC"), data, 0o600))
	t.Setenv("TZDIR", dir)
	location, err := time.LoadLocationFromTZData(name, data)
	assert.NoError(t, err)
	return location
}

func zoneFile(t *testing.T, name string) []byte {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	assert.NoError(t, err)
	files, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	assert.NoError(t, err)
	defer files.Close()
	data, err := fs.ReadFile(files, name)
	assert.NoError(t, err)
	return data
}

func TestAZoneWithoutChangesIsFixed(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *rig.MySQL) {
		for name, offset := range map[string]int{"SYSTEM": 0, "+00:00": 0, "+05:45": 20700, "-00:30": -1800, "-12:59": -46740} {
			t.Run(name, func(t *testing.T) {
				setGlobal(t, server, "time_zone", "'"+name+"'")
				got := checkZone(t, server, time.FixedZone(name, offset))
				if start, end := time.Unix(1, 0).In(got).ZoneBounds(); !start.IsZero() || !end.IsZero() {
					t.Errorf("the offset holds only from %v to %v", start, end)
				}
			})
		}
	})
}

// The server's tables call it Berlin, but hold the rules of Cairo: zone data
// that differs from ours, as it does when either side is out of date.
func TestANamedZoneFollowsTheServersTables(t *testing.T) {
	cairo, err := zone.Parse("Africa/Cairo")
	assert.NoError(t, err)
	onEachServer(t, func(t *testing.T, server *rig.MySQL) {
		loadZone(server.Session(t), "Europe/Berlin", cairo)
		setGlobal(t, server, "time_zone", "'Europe/Berlin'")
		checkZone(t, server, cairo)

		t.Run("under restrictive settings", func(t *testing.T) {
			setGlobal(t, server, "sql_select_limit", "1")
			setGlobal(t, server, "sql_mode", "'ANSI,TRADITIONAL'")
			checkZone(t, server, cairo)
		})
	})
}

// loadZone fills the server's tables with a zone that is at +02:00 or +03:00.
func loadZone(session *rig.Session, name string, rules *time.Location) {
	var transitions []string
	for _, second := range changesOf(rules) {
		_, offset := time.Unix(second, 0).In(rules).Zone()
		transitions = append(transitions, fmt.Sprintf("(1, %d, %d)", second, offset/3600-2))
	}
	session.Exec("REPLACE INTO mysql.time_zone VALUES (1, 'N')")
	session.Exec("REPLACE INTO mysql.time_zone_name VALUES ('" + name + "', 1)")
	session.Exec("REPLACE INTO mysql.time_zone_transition_type VALUES (1, 0, 7200, 0, 'EET'), (1, 1, 10800, 1, 'EEST')")
	session.Exec("REPLACE INTO mysql.time_zone_transition VALUES " + strings.Join(transitions, ", "))
}

func setGlobal(t *testing.T, server *rig.MySQL, variable, value string) {
	session := server.Session(t)
	session.Exec("SET @before = @@global." + variable)
	session.Exec("SET GLOBAL " + variable + " = " + value)
	t.Cleanup(func() { session.Exec("SET GLOBAL " + variable + " = @before") })
}

// checkZone learns the server's zone, and compares how it shows TIMESTAMP values
// with both the server and the zone that the server was given.
func checkZone(t *testing.T, server *rig.MySQL, want *time.Location) *time.Location {
	query := queryAsRelay(t, server)
	began := time.Now()
	got, err := zone.OfServer(query)
	assert.NoError(t, err)
	t.Logf("learnt %s in %v", got, time.Since(began))

	seconds := []int64{math.MaxInt32}
	for second := int64(1); second < math.MaxInt32; second += 2_000_003 {
		seconds = append(seconds, second)
	}
	for _, second := range append(changesOf(want), changesOf(got)...) {
		seconds = append(seconds, second-1, second)
	}
	columns := make([]string, len(seconds))
	for i, second := range seconds {
		columns[i] = fmt.Sprintf("FROM_UNIXTIME(%d)", second)
	}
	for i, shown := range server.Session(t).Query("SELECT " + strings.Join(columns, ", "))[0] {
		for _, location := range []*time.Location{want, got} {
			if text := time.Unix(seconds[i], 0).In(location).Format(time.DateTime); text != shown.String {
				t.Fatalf("%d is %s in %s, but the server shows %s", seconds[i], text, location, shown.String)
			}
		}
	}
	return got
}

// changesOf lists the seconds up to 2038 at which a zone's offset may change.
func changesOf(location *time.Location) (seconds []int64) {
	for at := time.Unix(1, 0).In(location); ; {
		// Without the extra day, ZoneBounds gets stuck on the last day of a leap year.
		if _, at = at.Add(24 * time.Hour).ZoneBounds(); at.IsZero() || at.Unix() > math.MaxInt32 {
			return seconds
		}
		seconds = append(seconds, at.Unix())
	}
}

// queryAsRelay has only the relay's own privileges.
func queryAsRelay(t *testing.T, server *rig.MySQL) zone.Query {
	conn, err := client.Connect(server.Addr, rig.User, rig.Password, "", func(c *client.Conn) error {
		return c.SetCollation("utf8mb4_general_ci")
	})
	assert.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return func(sql string) ([][]string, error) {
		result, err := conn.Execute(sql)
		if err != nil {
			return nil, err
		}
		rows := make([][]string, result.RowNumber())
		for i := range rows {
			rows[i] = make([]string, result.ColumnNumber())
			for j := range rows[i] {
				if rows[i][j], err = result.GetString(i, j); err != nil {
					return nil, err
				}
			}
		}
		return rows, nil
	}
}
