package copies_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// layout spreads rows over tables and partitions. With mixed, the tables are written in turn.
type layout struct {
	name               string
	tables, partitions int
	mixed              bool
}

// withLayout sends the rows, and leaves an empty target with the tables in it.
func withLayout(tb testing.TB, l layout, rows int) *copied {
	s := newCopied(tb, rig.MariaDB, fmt.Sprintf("topics: {partitions: %d}", l.partitions)).withTarget("")
	for i := range l.tables {
		create := fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, a int, b varchar(40), c datetime, d decimal(10,2))", i)
		s.Exec(create)
		s.target.Exec(create)
	}
	each := rows / l.tables
	step := each
	if l.mixed {
		step = min(each, 30)
	}
	s.start()
	for from := 0; from < each; from += step {
		for i := range l.tables {
			s.Exec(fmt.Sprintf("INSERT INTO t%d SELECT seq, seq, 'a status', NOW(), seq / 7 FROM seq_%d_to_%d", i, from+1, from+step))
		}
	}
	s.CatchUp(s.Relay)
	s.Relay.Stop()
	return s
}

// cost is what a process has used, as Linux told just before its end.
type cost struct{ readBytes, cpuSeconds, peakBytes float64 }

var bytesRead = regexp.MustCompile(`rchar: (\d+)`)

func (s *copied) costOfApply() (c cost) {
	process := s.Launch("apply", "--once")
	file := func(name string) []byte {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", process.PID(), name))
		return text
	}
	number := func(text string) float64 {
		n, _ := strconv.ParseFloat(text, 64)
		return n
	}
	for ; process.Running(); time.Sleep(10 * time.Millisecond) {
		read, peak, stat := bytesRead.FindSubmatch(file("io")), peakResident.FindSubmatch(file("status")), strings.Fields(string(file("stat")))
		if read != nil && peak != nil && len(stat) > 14 {
			c = cost{number(string(read[1])), (number(stat[13]) + number(stat[14])) / 100, 1024 * number(string(peak[1]))}
		}
	}
	if process.Wait() != 0 {
		s.T.Fatal(process.Log())
	}
	if c.readBytes == 0 {
		s.T.Skip("only Linux tells what a process has read")
	}
	return c
}

// storedBytes is the size of the tables' topics on the broker.
func (s *copied) storedBytes() (size float64) {
	dirs, err := s.Kafka.Admin(s.T).DescribeAllLogDirs(s.T.Context(), nil)
	assert.NoError(s.T, err)
	dirs.Each(func(dir kadm.DescribedLogDir) {
		dir.Topics.Each(func(p kadm.DescribedLogDirPartition) {
			if strings.HasPrefix(p.Topic, s.Prefix) {
				size += float64(p.Size)
			}
		})
	})
	return size
}

func TestApplyReadsManyPartitionsOnce(t *testing.T) {
	t.Parallel()
	rig.RequireApacheKafka(t)
	// These rows are more than the applier holds unpacked.
	s := withLayout(t, layout{tables: 1, partitions: 48}, 100_000)
	if read, stored := s.costOfApply().readBytes, s.storedBytes(); read > 1.5*stored {
		t.Errorf("apply has read %.0f bytes, of topics that hold %.0f", read, stored)
	}
	s.wantInTarget("SELECT COUNT(*), SUM(a) FROM t0", "100000 5000050000")
}

// BenchmarkApplyLayouts applies the same rows from few and from many partitions.
func BenchmarkApplyLayouts(b *testing.B) {
	for _, rows := range []int{60_000, 600_000} {
		for _, l := range []layout{
			{"6 partitions", 1, 6, false}, {"96 partitions", 1, 96, false}, {"1000 tables", 1000, 1, false}, {"1000 tables in turn", 1000, 1, true},
		} {
			b.Run(fmt.Sprintf("%d rows/%s", rows, l.name), func(b *testing.B) {
				s := withLayout(b, l, rows)
				s.Binary = rig.ReleaseBinary(b)
				var c cost
				for b.Loop() {
					s.Configure("apply: {state_database: " + rig.Unique("state") + "}")
					c = s.costOfApply()
				}
				s.wantEqual("t0", fmt.Sprint("t", l.tables-1))
				b.ReportMetric(c.readBytes/1e6, "read-MB")
				b.ReportMetric(s.storedBytes()/1e6, "stored-MB")
				b.ReportMetric(c.cpuSeconds, "CPU-s")
				b.ReportMetric(c.peakBytes/1e6, "peak-MB")
			})
		}
	}
}
