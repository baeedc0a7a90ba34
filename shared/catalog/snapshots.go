package catalog

import "time"

// Snapshots is the section that holds each table's latest snapshot.
const Snapshots Section[Snapshot] = "snapshot"

// SnapshotState is how far a snapshot has come.
type SnapshotState string

// The states of a snapshot. The last three are final.
const (
	SnapshotQueued    SnapshotState = "queued"
	SnapshotRunning   SnapshotState = "running"
	SnapshotDone      SnapshotState = "done"
	SnapshotCancelled SnapshotState = "cancelled"
	SnapshotFailed    SnapshotState = "failed"
)

// Ended reports whether no more rows will be sent.
func (s SnapshotState) Ended() bool { return s != SnapshotQueued && s != SnapshotRunning }

// Snapshot is committed with each chunk of a table's rows. Its JSON form is stored.
type Snapshot struct {
	State SnapshotState `json:"state"`
	// Reason says why the snapshot has failed, or what delays it.
	Reason string `json:"reason,omitempty"`
	// Request is the id of the last request for this snapshot.
	Request string    `json:"request,omitempty"`
	Asked   time.Time `json:"asked"`
	// Seq is a sequence number from before the first row was read. Once the snapshot is done,
	// the messages after Seq hold every row of the table.
	Seq uint64 `json:"seq,omitempty"`
	// Limit is the most rows a second, or 0.
	Limit int `json:"limit,omitempty"`

	// Rows counts the rows read so far, Estimate is about how many there are, and Speed is the recent rows a second.
	Rows     int64 `json:"rows,omitempty"`
	Estimate int64 `json:"estimate,omitempty"`
	Speed    int64 `json:"speed,omitempty"`

	// Cursor is the last key that was read, in the Order that the table then had.
	Cursor [][]byte `json:"cursor,omitempty"`
	Order  string   `json:"order,omitempty"`
	// AtEnd says that no row follows the cursor.
	AtEnd bool `json:"at_end,omitempty"`
	// Owed are the keys of rows that must be read again.
	Owed [][][]byte `json:"owed,omitempty"`
	// Sealed has Cursor, AtEnd, Owed and Where in their place, encrypted, if the pipeline has a hashing.key.
	// A release that does not know it begins at the first row, which is right too.
	Sealed []byte `json:"sealed,omitempty"`

	// Where is the condition that a row must meet to be sent. It is kept only until the snapshot
	// ends. Filter is its digest, and stays. Such a snapshot vouches for no messages, so its Seq is 0.
	Where  string `json:"where,omitempty"`
	Filter string `json:"filter,omitempty"`
	// Sent counts the rows that were sent, under a condition or from a table without a key.
	Sent int64 `json:"sent,omitempty"`

	// Unique names the columns of the unique key by which the table is read, if it has no primary key.
	Unique []string `json:"unique,omitempty"`
	// Keyless says that the table has neither key, so that only the rows which its topic lacks are sent.
	Keyless bool `json:"keyless,omitempty"`
	// Unsettled counts the values of such a table that changed as they were read, and wait for the next pass.
	Unsettled int `json:"unsettled,omitempty"`
	// Replace asks that each row of such a table be deleted first. Cleared is set once those deletes are sent.
	Replace bool      `json:"replace,omitempty"`
	Cleared *Clearing `json:"cleared,omitempty"`
}

// Clearing is where the deletes of a snapshot with Replace began. Its JSON form is stored.
type Clearing struct {
	// Seq is the last sequence number whose message no longer counts.
	Seq uint64 `json:"seq"`
	// Expired is how many offsets retention had then deleted from the table's topics.
	Expired int64 `json:"expired,omitempty"`
}

// Whole reports whether the messages after Seq have every row of the table.
func (s Snapshot) Whole() bool { return s.State == SnapshotDone && s.Filter == "" }
