package copies_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"binrelay/tests/rig"
)

const millionRows = 1_000_000

// BenchmarkMillionRows verifies and applies a table of a million rows. A run counts only if it ends with every row.
func BenchmarkMillionRows(b *testing.B) {
	s := newCopied(b, rig.MySQL84, "topics: {partitions: 6}").withTarget("")
	s.Binary = rig.ReleaseBinary(b)
	s.start().Exec("CREATE TABLE t (id int PRIMARY KEY, k int, c char(120), pad char(60), amount decimal(12,2), at timestamp NULL)")
	for from := 0; from < millionRows; from += 1000 {
		s.Exec(fmt.Sprintf(`INSERT INTO t WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
			SELECT i, i %% 977, LEFT(SHA2(i, 512), 120), SHA2(-i, 224), i / 100, NOW() FROM n`, from, from+1000))
	}
	s.CatchUp(s.Relay)

	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			if log := measure(b, s.Launch("verify", s.DB+".t")); !strings.Contains(log, "equal (1000000 rows") {
				b.Fatal(log)
			}
		}
	})
	b.Run("apply", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			s.target.Exec("DROP TABLE IF EXISTS t")
			s.Configure("apply: {state_database: " + rig.Unique("state") + "}")
			b.StartTimer()
			measure(b, s.Launch("apply", "--once"))
			b.StopTimer()
			s.wantInTarget("SELECT COUNT(*) FROM t", "1000000")
			b.StartTimer()
		}
	})
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// measure waits for the process to end well, and returns what it printed.
func measure(b *testing.B, process *rig.Process) string {
	began, kibibytes := time.Now(), 0.0
	for ; process.Running(); time.Sleep(20 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
		if found := peakResident.FindSubmatch(status); found != nil {
			kibibytes, _ = strconv.ParseFloat(string(found[1]), 64)
		}
	}
	if process.Wait() != 0 {
		b.Fatal(process.Log())
	}
	b.ReportMetric(millionRows/time.Since(began).Seconds(), "rows/s")
	if kibibytes > 0 { // only Linux tells
		b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
	}
	return process.Log()
}
