package capture

import (
	"maps"
	"slices"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/change"
)

// Stretch describes the committed transactions between two points.
type Stretch struct {
	Transactions int       `json:"transactions"`
	First        time.Time `json:"first,omitzero"`
	Last         time.Time `json:"last,omitzero"`
	// Tables are the captured ones that they change.
	Tables []Touched `json:"tables,omitempty"`
	// Obstacles counts the incidents and unknown events, which may hide more.
	Obstacles int `json:"obstacles,omitempty"`
	// PreparedBefore counts the XA transactions whose rows lie before the stretch, and so are not in Tables.
	PreparedBefore int `json:"prepared_before,omitempty"`
}

// Touched counts the transactions that change a table.
type Touched struct {
	change.TableName
	Transactions int `json:"transactions"`
}

// tally adds up steps into a Stretch.
type tally struct {
	Stretch
	open     []change.TableName
	prepared map[string][]change.TableName
	counts   map[change.TableName]int
}

func newTally() *tally {
	return &tally{prepared: map[string][]change.TableName{}, counts: map[change.TableName]int{}}
}

func (t *tally) touch(name change.TableName) {
	if !slices.Contains(t.open, name) {
		t.open = append(t.open, name)
	}
}

// end takes a step that ends a transaction. An XA transaction counts where it commits.
func (t *tally) end(step *binlog.Step) {
	tables := t.open
	t.open = nil
	switch step.Kind {
	case binlog.Prepare:
		t.prepared[step.Name] = tables
		return
	case binlog.CommitPrepared:
		var seen bool
		if tables, seen = t.prepared[step.Name]; !seen {
			t.PreparedBefore++
		}
		delete(t.prepared, step.Name)
	case binlog.Commit:
	default:
		return
	}
	for _, name := range tables {
		t.counts[name]++
	}
	t.Last = time.Unix(int64(step.Time), 0).UTC()
	t.Transactions++
	if t.Transactions == 1 {
		t.First = t.Last
	}
}

func (t *tally) result() Stretch {
	stretch := t.Stretch
	for _, name := range slices.SortedFunc(maps.Keys(t.counts), change.TableName.Compare) {
		stretch.Tables = append(stretch.Tables, Touched{name, t.counts[name]})
	}
	return stretch
}
