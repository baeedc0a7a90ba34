package capture

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/rows"
	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// transaction keeps what was logged for captured tables until the outcome is read.
type transaction struct {
	spool spool
	// file is the binlog file of its events. An XA transaction may commit in another.
	file string
	// began is the offset of its BEGIN in that file.
	began      uint64
	feeds      []*feed
	statements []statement
	// mapped has, by table id, an index into feeds, or uncaptured.
	mapped     map[uint64]int
	savepoints []savepoint
	// catalog has the entries that its DDL changed. A rollback does not undo DDL.
	catalog change.Entries
}

const uncaptured = -1

type savepoint struct {
	name string
	size int64
}

func newTransaction() *transaction {
	return &transaction{mapped: map[uint64]int{}, catalog: change.Entries{}}
}

func (t *transaction) reset() {
	t.spool.reset()
	t.feeds, t.statements, t.savepoints = t.feeds[:0], t.statements[:0], t.savepoints[:0]
	clear(t.mapped)
	clear(t.catalog)
}

// mapTable ties a table id to a feed, which is nil for a table that is not captured.
func (t *transaction) mapTable(id uint64, f *feed) {
	if f == nil {
		t.mapped[id] = uncaptured
	} else if i, known := t.mapped[id]; !known || i == uncaptured || t.feeds[i] != f {
		t.mapped[id], t.feeds = len(t.feeds), append(t.feeds, f)
	}
}

func (t *transaction) addRows(step *binlog.Step) error {
	id, err := rows.TableID(step.Body)
	index, known := t.mapped[id]
	switch {
	case err == nil && id == noTable:
		return nil
	case err != nil || !known:
		return fault.Permanentf("the rows before %s belong to no table; check the file with mysqlbinlog, or %s", step.After.Place, binlog.StepOver)
	case index == uncaptured:
		return nil
	}
	return t.add(step, step.Type, index, step.Body)
}

func (t *transaction) add(step *binlog.Step, eventType replication.EventType, ref int, body []byte) error {
	t.file, t.began = step.After.File, step.Began
	return t.spool.add(entry{eventType, uint32(ref), step.Time, step.Offset, step.Length, body})
}

// noTable is the id of an empty rows event that only ends a statement.
const noTable = 1<<48 - 1

func (t *transaction) setSavepoint(name string) {
	// An ORM may set the same one for each of a million rows.
	if last := len(t.savepoints) - 1; last >= 0 && t.savepoints[last].name == name {
		t.savepoints = t.savepoints[:last]
	}
	t.savepoints = append(t.savepoints, savepoint{name, t.spool.size()})
}

func (t *transaction) rollBackTo(step *binlog.Step) error {
	for i, point := range slices.Backward(t.savepoints) {
		if point.name == step.Name {
			t.spool.truncate(point.size)
			t.savepoints = t.savepoints[:i+1]
			return nil
		}
	}
	if t.spool.size() == 0 {
		return nil
	}
	return fault.Permanentf("ROLLBACK TO %q before %s names no logged savepoint, so it is not known which rows were kept; %s",
		step.Name, step.After.Place, binlog.StepOver)
}
