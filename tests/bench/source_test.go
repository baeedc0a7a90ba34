package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func sourcePipeline(b *testing.B, mysql *rig.MySQL) (*rig.Pipeline, *rig.Session) {
	b.Helper()
	pipeline, session := rig.NewPipeline(b, mysql, rig.SharedKafka(b), rig.SharedRedis(b)), mysql.Session(b)
	pipeline.Binary = rig.ReleaseBinary(b)
	session.Exec("CREATE DATABASE bench")
	session.Exec("USE bench")
	return pipeline, session
}

// BenchmarkCompressedTransaction relays one transaction of random bytes, which compression cannot shrink.
func BenchmarkCompressedTransaction(b *testing.B) {
	for _, rows := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(rows*40/1024, "MiB"), func(b *testing.B) {
			mysql := rig.StartMySQL(b, rig.MySQL84, "--max-allowed-packet=1G")
			pipeline, session := sourcePipeline(b, mysql)
			session.Exec("CREATE TABLE t (id int, v blob) ENGINE=BLACKHOLE")
			session.Exec("SET binlog_transaction_compression = ON, binlog_transaction_compression_level_zstd = 1, cte_max_recursion_depth = 100000")
			pipeline.Configure(`topics: {rules: [{tables: 'bench\.t', drop_columns: [v]}]}`)
			relay := pipeline.Start()
			for b.Loop() {
				session.Exec(fmt.Sprintf("INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT i, CONCAT(%s'') FROM n",
					rows, strings.Repeat("RANDOM_BYTES(1024), ", 40)))
				pipeline.CatchUp(relay)
			}
			b.ReportMetric(peakResidentMB(b, relay), "peak-MB")
			consume(b, rig.SharedKafka(b), pipeline.Prefix+"bench.t", b.N*rows)
		})
	}
}

// BenchmarkOpenXA commits transactions that were prepared before the relay's restart, or before its first start.
func BenchmarkOpenXA(b *testing.B) {
	for _, count := range []int{30, 300} {
		b.Run(fmt.Sprint(count, "/restart"), func(b *testing.B) { commitOpenXA(b, count, true) })
		b.Run(fmt.Sprint(count, "/first-start"), func(b *testing.B) { commitOpenXA(b, count, false) })
	}
}

func commitOpenXA(b *testing.B, count int, seen bool) {
	b.Helper()
	const padding = 100_000
	var connections, sent float64
	for b.Loop() {
		b.StopTimer()
		mysql := rig.StartMySQL(b, rig.MySQL84)
		pipeline, session := sourcePipeline(b, mysql)
		pipeline.Configure(`tables: {include: ['bench\.t']}`)
		session.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		session.Exec("CREATE TABLE pad (v longblob) ENGINE=BLACKHOLE")
		if seen {
			pipeline.Start().Stop()
		}
		for i := range count {
			for _, statement := range []string{"XA START 'x%d'", "INSERT INTO t VALUES (%d)", "XA END 'x%d'", "XA PREPARE 'x%d'"} {
				session.Exec(fmt.Sprintf(statement, i))
			}
			session.Exec(fmt.Sprintf("INSERT INTO pad VALUES (REPEAT('x', %d))", padding))
		}
		relay := pipeline.Start()
		pipeline.CatchUp(relay)
		relay.Stop()
		relay = pipeline.Start()
		connections, sent = connections-counter(b, session, "Connections"), sent-counter(b, session, "Bytes_sent")
		b.StartTimer()
		for i := range count {
			session.Exec(fmt.Sprintf("XA COMMIT 'x%d'", i))
		}
		awaitChanges(b, relay, count)
		connections, sent = connections+counter(b, session, "Connections"), sent+counter(b, session, "Bytes_sent")
	}
	b.ReportMetric(connections/float64(b.N), "connections")
	b.ReportMetric(sent/float64(b.N*count*padding), "x-binlog")
}

func counter(b *testing.B, session *rig.Session, name string) float64 {
	b.Helper()
	value, err := strconv.ParseFloat(session.Query("SHOW GLOBAL STATUS LIKE '" + name + "'")[0][1].String, 64)
	assert.NoError(b, err)
	return value
}

// BenchmarkListing asks a MariaDB with many tables of 30 columns for all of them, for one, and for all definitions.
func BenchmarkListing(b *testing.B) {
	for _, tables := range []int{2000, 20_000} {
		b.Run(strconv.Itoa(tables), func(b *testing.B) {
			mysql := rig.StartMySQL(b, rig.MariaDB, "--sync-frm=OFF")
			session, columns := mysql.Session(b), "id int"
			for i := 1; i < 30; i++ {
				columns += fmt.Sprintf(", column_name_%d int", i)
			}
			session.Exec("CREATE DATABASE bench")
			session.Exec("CREATE TABLE bench.t0 (" + columns + ") ENGINE=MEMORY")
			for i := 1; i < tables; i++ { // such a table is one file
				assert.NoError(b, os.Link(filepath.Join(mysql.BinlogDir(), "bench", "t0.frm"), filepath.Join(mysql.BinlogDir(), "bench", fmt.Sprintf("t%d.frm", i))))
			}
			server, err := source.Find(b.Context(), config.MySQL{
				Address: []config.Address{config.Address(mysql.Addr)}, User: rig.User, Password: rig.Password, Timeout: config.Duration(10 * time.Second),
			}, binlog.Point{})
			assert.NoError(b, err)
			measure := func(name string, want int, count func() (int, error)) {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						if got, err := count(); err != nil || got != want {
							b.Fatalf("%d tables, want %d: %v", got, want, err)
						}
					}
				})
			}
			measure("all", tables, func() (int, error) { names, err := server.Tables(b.Context()); return len(names), err })
			measure("one", 1, func() (int, error) {
				names, err := server.TablesWhere(b.Context(), func(name change.TableName) bool { return name.Table == "t0" })
				return len(names), err
			})
			measure("definitions", tables, func() (int, error) { read, _, err := server.ReadSchema(b.Context()); return len(read.Tables), err })
		})
	}
}
