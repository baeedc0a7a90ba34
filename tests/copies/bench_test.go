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

// BenchmarkMillionRows verifies, applies and repairs a table of a million rows. A run counts only if it ends with every row.
func BenchmarkMillionRows(b *testing.B) {
	s := newCopied(b, rig.MySQL84, "topics: {partitions: 6}").withTarget(quickRepairs)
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
	// Each round leaves 400 rows different, 300 extra and 300 missing. Verify scans such a table twice, with or without a repair.
	round := 0
	spoil := func(b *testing.B) {
		b.StopTimer()
		defer b.StartTimer()
		round++
		s.unlogged(fmt.Sprintf("UPDATE t SET k = -1 WHERE id %% 2500 = %d AND id >= 0", round),
			fmt.Sprintf("UPDATE t SET id = -id WHERE id %% 2500 = %d AND id > 0 LIMIT 300", 1000+round))
	}
	b.Run("repair", func(b *testing.B) {
		for b.Loop() {
			spoil(b)
			began := time.Now()
			finding := s.Launch("verify", s.DB+".t")
			_, cpu := watch(finding)
			s.WantText(finding.Log(), "300 missing, 300 extra, 400 different")
			b.ReportMetric(cpu, "verify-cpu-s")
			b.ReportMetric(time.Since(began).Seconds(), "verify-s")
			began = time.Now()
			s.WantText(measure(b, s.Launch("verify", "--repair", s.DB+".t")), "equal (1000000 rows in MySQL), after a repair: 300 inserted, 400 updated, 300 deleted")
			b.ReportMetric(time.Since(began).Seconds(), "repair-s")
			megabytes, _ := usage(s.Relay)
			b.ReportMetric(megabytes, "relay-peak-MB")
		}
	})
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// usage returns a running process's peak memory and CPU time so far, or zeros. Only Linux tells.
func usage(process *rig.Process) (megabytes, cpuSeconds float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.PID()))
	found, fields := peakResident.FindSubmatch(status), strings.Fields(string(stat))
	const user, system, ticksPerSecond = 13, 14, 100
	if found == nil || len(fields) <= system {
		return 0, 0
	}
	number := func(text string) float64 {
		value, _ := strconv.ParseFloat(text, 64)
		return value
	}
	return number(string(found[1])) * 1024 / 1e6, (number(fields[user]) + number(fields[system])) / ticksPerSecond
}

// watch waits for the process to end, and returns its last usage.
func watch(process *rig.Process) (megabytes, cpuSeconds float64) {
	for ; process.Running(); time.Sleep(20 * time.Millisecond) {
		memory, cpu := usage(process)
		megabytes, cpuSeconds = max(megabytes, memory), max(cpuSeconds, cpu)
	}
	process.Wait()
	return megabytes, cpuSeconds
}

// measure waits for the process to end well, and returns what it printed.
func measure(b *testing.B, process *rig.Process) string {
	began := time.Now()
	megabytes, cpuSeconds := watch(process)
	if process.Wait() != 0 {
		b.Fatal(process.Log())
	}
	b.ReportMetric(millionRows/time.Since(began).Seconds(), "rows/s")
	if megabytes > 0 {
		b.ReportMetric(megabytes, "peak-MB")
		b.ReportMetric(cpuSeconds, "cpu-s")
	}
	return process.Log()
}
