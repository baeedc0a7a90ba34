package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

const (
	tablesOfAShard = 5
	idleTime       = 15 * time.Second
)

// fleet is pipelines in one configuration, each with a database of its own. Their tables share five topics.
type fleet struct {
	b        *testing.B
	size     int
	name     string
	file     string
	mysql    *rig.MySQL
	kafka    *rig.Kafka
	redis    *rig.Redis
	sql      *rig.Session
	consumer *kgo.Client
}

// BenchmarkFleet measures a process that leads all pipelines of a fleet, and one that stands by. It needs Linux.
func BenchmarkFleet(b *testing.B) {
	rig.RequireApacheKafka(b)
	for _, size := range []int{1, 50} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			for b.Loop() {
				newFleet(b, size).measure()
			}
		})
	}
}

// BenchmarkFleetAudit audits 50 pipelines in turn, and then has them grow the topics that they share.
func BenchmarkFleetAudit(b *testing.B) {
	rig.RequireApacheKafka(b)
	for b.Loop() {
		f := newFleet(b, 50)
		f.start()
		f.timed("audit-all-s", func() { f.audit("BINRELAY_TOPICS_PARTITIONS=6") })
		f.timed("grow-s", func() { f.audit("BINRELAY_TOPICS_PARTITIONS=12", "--apply=undersized") })
		f.relayRows()
	}
}

func newFleet(b *testing.B, size int) *fleet {
	f := &fleet{
		b: b, size: size, name: rig.Unique("f"), file: filepath.Join(b.TempDir(), "binrelay.yaml"),
		mysql: rig.SharedMySQL(b, rig.MySQL84, "--max-connections=1000"), kafka: rig.SharedKafka(b), redis: rig.StartRedis(b),
	}
	b.Cleanup(func() {
		f.kafka.DeleteTopics(b, f.name)
		f.kafka.DeleteTopics(b, "_binrelay."+f.name)
	})
	f.sql = f.mysql.Session(b)
	settings := fmt.Appendf(nil, `
mysql: {address: %q, user: %s, password: %s}
kafka: {brokers: [%q]}
redis: {url: %q}
audit: {schedule: "off", hold: 2m}
topics: {prefix: %s., rules: [{tables: '.*', topic: '{table}'}]}
pipelines:
`, f.mysql.Addr, rig.User, rig.Password, f.kafka.Brokers[0], f.redis.URL, f.name)
	for shard := range size {
		f.sql.Exec(fmt.Sprintf("CREATE DATABASE %s_%d", f.name, shard))
		for table := range tablesOfAShard {
			f.sql.Exec(fmt.Sprintf("CREATE TABLE %s_%d.t%d (id int AUTO_INCREMENT PRIMARY KEY, note varchar(32)) ENGINE=MEMORY", f.name, shard, table))
		}
		settings = fmt.Appendf(settings, "  - {name: %[1]s_%[2]d, tables: {include: ['%[1]s_%[2]d\\..*']}}\n", f.name, shard)
	}
	assert.NoError(b, os.WriteFile(f.file, settings, 0o600))
	return f
}

func (f *fleet) command(env string, args ...string) rig.Command {
	return rig.Command{Binary: rig.ReleaseBinary(f.b), Args: append(args, "-c", f.file), Env: []string{env}}
}

func (f *fleet) start() *rig.Process {
	address := rig.FreeAddr(f.b)
	process := f.command("BINRELAY_HTTP_LISTEN="+address, "run").Launch(f.b, address)
	assert.NoError(f.b, process.AwaitReady())
	return process
}

// timed reports how long something takes.
func (f *fleet) timed(unit string, do func()) {
	began := time.Now()
	do()
	f.b.ReportMetric(time.Since(began).Seconds(), unit)
}

// relayRows writes a row to every shard, and returns once a consumer has them all.
func (f *fleet) relayRows() {
	if f.consumer == nil {
		f.consumer = f.kafka.Client(f.b, kgo.ConsumeTopics(f.name+".t0"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	note := rig.Unique("n")
	for shard := range f.size {
		f.sql.Exec(fmt.Sprintf("INSERT INTO %s_%d.t0 (note) VALUES ('%s')", f.name, shard, note))
	}
	missing := f.size
	rig.WaitFor(f.b, "a row of every shard", func() bool {
		f.consumer.PollFetches(nil).EachRecord(func(r *kgo.Record) { missing -= strings.Count(string(r.Value), note) }) //nolint:staticcheck // nil asks not to wait
		return missing == 0
	})
}

func (f *fleet) measure() {
	var leader *rig.Process
	rig.ReleaseBinary(f.b) // so that building it is not timed
	f.timed("first-start-s", func() { leader = f.start() })
	standby := f.start()
	f.relayRows()
	f.measureIdle(map[string]*rig.Process{"leader": leader, "standby": standby})
	f.timed("kill-s", func() {
		leader.Kill()
		f.relayRows()
	})
	leader, standby = standby, f.start()
	f.timed("sigterm-s", func() {
		leader.Stop()
		f.relayRows()
	})
	f.b.ReportMetric(peakResidentMB(f.b, standby), "peak-MB")
}

func (f *fleet) audit(env string, args ...string) {
	auditor := f.command(env, append(args, "audit")...).Launch(f.b, "")
	code, err := auditor.Process.Wait(10 * time.Minute)
	assert.NoError(f.b, err)
	assert.Equal(f.b, code, 0)
}

func (f *fleet) measureIdle(processes map[string]*rig.Process) {
	client := redis.NewClient(&redis.Options{Addr: f.redis.Addr})
	defer client.Close()
	counters := func() map[string]float64 {
		commands, _ := strconv.ParseFloat(client.InfoMap(f.b.Context(), "stats").Item("Stats", "total_commands_processed"), 64)
		logins, _ := strconv.ParseFloat(f.sql.Query("SHOW GLOBAL STATUS LIKE 'Connections'")[0][1].String, 64)
		counts := map[string]float64{"redis-commands/s": commands, "mysql-logins/s": logins}
		for role, process := range processes {
			counts[role+"-%core"] = 100 * process.Metric("process_cpu_seconds_total")
		}
		return counts
	}
	before, began := counters(), time.Now()
	time.Sleep(idleTime)
	for unit, count := range counters() {
		f.b.ReportMetric((count-before[unit])/time.Since(began).Seconds(), unit)
	}
	for role, process := range processes {
		f.b.ReportMetric(process.Metric("process_resident_memory_bytes")/1e6, role+"-MB")
		for server, address := range map[string]string{"mysql": f.mysql.Addr, "kafka": f.kafka.Brokers[0], "redis": f.redis.Addr} {
			f.b.ReportMetric(connections(f.b, process, address), role+"-to-"+server)
		}
	}
}

// connections counts the process's sockets to the port of an address.
func connections(b *testing.B, process *rig.Process, address string) (count float64) {
	const remoteField, inodeField = 2, 9
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", process.PID()))
	assert.NoError(b, err)
	open := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // it may have been closed since
		open[target] = true
	}
	port, err := strconv.Atoi(address[strings.LastIndex(address, ":")+1:])
	assert.NoError(b, err)
	sockets, err := os.ReadFile("/proc/net/tcp")
	assert.NoError(b, err)
	for line := range strings.Lines(string(sockets)) {
		if fields := strings.Fields(line); strings.HasSuffix(fields[remoteField], fmt.Sprintf(":%04X", port)) && open["socket:["+fields[inodeField]+"]"] {
			count++
		}
	}
	return count
}
