package control

import (
	"context"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/lease"
)

// Repair is one request of `verify --repair`. Exactly one of Watch, Mend and Healed is set. The leader
// answers in the table's entry of catalog.Repairs. An older release never reads these requests.
type Repair struct {
	ID    string           `json:"id"`
	Table change.TableName `json:"table"`

	Watch *Watch `json:"watch,omitempty"`
	Mend  *Mend  `json:"mend,omitempty"`
	// Healed replaces catalog.Repair.Healed.
	Healed []string `json:"healed,omitempty"`
}

// Watch has the leader note which of the table's rows change from now on.
type Watch struct {
	// Columns are those of the table's messages.
	Columns []change.Column `json:"columns"`
	// Key indexes the columns that tell rows apart in the topics. Its first Unique columns are the table's own key.
	Key    []int `json:"key,omitempty"`
	Unique int   `json:"unique,omitempty"`
}

// Mend has the leader read rows again, and send what the topic lacks of those that have not changed under the watch.
type Mend struct {
	// Watch is catalog.Repair.Watch. A leader takes one Mend for each of its own watches.
	Watch string `json:"watch"`
	Fixes []Fix  `json:"fixes"`
	// Rate is the most rows a second, if the whole table must be read. 0 is no limit.
	Rate int `json:"rate,omitempty"`
}

// Fix is what the topic has of a row that differs. Its values are as messages have them, so none is hidden by a transform.
type Fix struct {
	// Key comes from repair.AppendKey.
	Key []byte `json:"key"`
	// Copies is above 1 only in a table without a key.
	Copies int `json:"copies,omitempty"`
	// Stale is the topic's row, if it has any copies.
	Stale []Cell `json:"stale,omitempty"`
}

// Cell is one value of a row.
type Cell struct {
	Text  []byte       `json:"t,omitempty"`
	State change.State `json:"s,omitempty"`
}

// PostRepair does not wait for the answer. Repeat it every SnapshotLife until there is one.
func (c Channel) PostRepair(ctx context.Context, request Repair) error {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	return lease.Explain(c.client, push.Run(ctx, c.client, []string{c.repairsKey}, catalog.Seal(request), SnapshotLife.Milliseconds()).Err())
}
