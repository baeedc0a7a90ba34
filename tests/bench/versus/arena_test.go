package versus_test

import (
	"syscall"
	"testing"
	"time"

	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// destination is the queue that all contenders send to. Its clock times the runs.
type destination interface {
	queue() rig.Queue
	// forRelay returns the destination as one run of binrelay sees it.
	forRelay() destination
	createTopics(b *testing.B, topics []string, partitions int32)
	emptyTopics(b *testing.B, topics []string)
	// consume visits messages from the topics' start, and ends with the fetch in which visit returns false.
	consume(b *testing.B, topics []string, visit func(value []byte, stored time.Time) bool)
	marksTopic(pipeline string) string
}

// patience bounds the wait for a run.
const patience = 5 * time.Minute

// rowsFile is the binlog file at which a workload's rows begin. The one before has its tables.
const rowsFile = "mysql-bin.000002"

// arena is the servers on which the contenders catch up on one workload, in turn.
type arena struct {
	workload
	mysql *rig.MySQL
	to    destination
	want  *tally
}

// newArena creates the workload's tables, and writes no row yet.
func newArena(b *testing.B, to destination, w workload) *arena {
	b.Helper()
	a := &arena{workload: w, to: to, want: &tally{}, mysql: peers.StartMySQL(b, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")}
	w.create(a.mysql.Session(b))
	return a
}

func (a *arena) forRelay() *arena {
	own := *a
	own.to = a.to.forRelay()
	return &own
}

func (a *arena) writeRows(b *testing.B) {
	b.Helper()
	session := a.mysql.Session(b)
	session.Exec("USE " + a.name)
	session.Exec("FLUSH BINARY LOGS")
	*a.want = a.write(session)
	syscall.Sync() // or some run would pay for it
}

// topics are those of a contender, with the last table's first.
func (a *arena) topics(prefix string) []string {
	names := a.tableNames()
	for i, table := range names {
		names[i] = prefix + a.name + "_" + table
	}
	return names
}

// span is when the broker stored the first and the last message.
type span struct{ first, last time.Time }

// awaitRows fails unless a consumer finds exactly the workload. It
// reads nothing until the last table's row is there, so as to take no CPU from the run.
func (a *arena) awaitRows(b *testing.B, prefix, format string) (stored span) {
	b.Helper()
	topics := a.topics(prefix)
	a.to.consume(b, topics[:1], func([]byte, time.Time) bool { return false })
	var found tally
	a.to.consume(b, topics, func(value []byte, at time.Time) bool {
		found.addMessage(format, value)
		if stored.first.IsZero() || at.Before(stored.first) {
			stored.first = at
		}
		if at.After(stored.last) {
			stored.last = at
		}
		return found.rows() < a.want.rows()
	})
	if found != *a.want {
		b.Fatalf("a consumer found %+v, want %+v", found, *a.want)
	}
	return stored
}
