// Package versus_test measures binrelay beside the tools that it replaces. `make bench` runs it.
package versus_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() != "" {
		rig.MainIsolated(m, peers.Installer("canal", "canal-rocketmq", "maxwell", "debezium"))
	}
	rig.Main(m)
}

// workload is a binlog of 60% inserts, 30% updates and 10% deletes, spread over the tables in turn.
type workload struct {
	name                            string
	changes, perTransaction, tables int
	partitions                      int32
	shape                           shape
}

// shape is a table's columns after id and k, and their values for the row i.
type shape struct{ columns, values string }

var (
	sysbench = shape{
		"c char(120), pad char(60), amount decimal(12,2), at timestamp",
		"LEFT(SHA2(i, 512), 120), LEFT(SHA2(i, 256), 60), CRC32(i) / 100, NOW()",
	}
	wide = shape{
		sysbench.columns + numbered(10, ", n%[1]d bigint, s%[1]d varchar(40)") + ", doc json, body text",
		sysbench.values + numbered(10, ", CRC32(i + %[1]d), LEFT(SHA2(i + %[1]d, 224), 24)") +
			", JSON_OBJECT('id', i" + numbered(8, ", 'item%[1]d', JSON_OBJECT('sku', LEFT(SHA2(i * %[1]d, 256), 16), 'count', %[1]d, 'tags', JSON_ARRAY('new', 'sale'))") + ")" +
			", CONCAT(''" + numbered(12, `, 'The "customer" wrote, 请尽快发货: ', SHA2(i - %[1]d, 256), '\n'`) + ")",
	}
)

func numbered(count int, layout string) string {
	var text strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&text, layout, n)
	}
	return text.String()
}

// lastTable gets one row when all else is written.
const lastTable = "last"

func (w workload) tableNames() []string {
	names := []string{lastTable}
	for n := range w.tables {
		names = append(names, fmt.Sprintf("t%d", n))
	}
	return names
}

func (w workload) create(s *rig.Session) {
	s.Exec("CREATE DATABASE " + w.name)
	s.Exec("USE " + w.name)
	for _, table := range w.tableNames() {
		s.Exec(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, k int, %s)", table, w.shape.columns))
	}
}

// write returns what a consumer must find.
func (w workload) write(s *rig.Session) (want tally) {
	round := max(w.perTransaction, 10)
	for n := range w.changes / round {
		table, first := fmt.Sprintf("t%d", n%w.tables), 1+n*round
		if w.perTransaction > 1 {
			s.Exec("BEGIN")
		}
		for kind, tenths := range [...]int{inserted: 6, updated: 3, deleted: 1} {
			end := first + round*tenths/10
			for from := first; from < end; from += w.perTransaction {
				s.Exec(w.statement(kind, table, from, min(from+w.perTransaction, end)))
			}
			for id := first; id < end; id++ {
				want.add(kind, int64(id))
			}
		}
		if w.perTransaction > 1 {
			s.Exec("COMMIT")
		}
	}
	s.Exec(w.statement(inserted, lastTable, 1, 2))
	want.add(inserted, 1)
	return want
}

// statement changes the rows whose ids are from first up to end.
func (w workload) statement(kind int, table string, first, end int) string {
	switch kind {
	case inserted:
		return fmt.Sprintf("INSERT INTO %s WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) SELECT i, CRC32(i) %% 1000000, %s FROM n",
			table, first, end, w.shape.values)
	case updated:
		return fmt.Sprintf("UPDATE %s SET k = k + 1 WHERE id >= %d AND id < %d", table, first, end)
	default:
		return fmt.Sprintf("DELETE FROM %s WHERE id >= %d AND id < %d", table, first, end)
	}
}
