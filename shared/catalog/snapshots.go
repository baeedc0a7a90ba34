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
	// Sealed has Cursor, AtEnd and Owed in their place, encrypted, if the pipeline has a hashing.key.
	// A release that does not know it begins at the first row, which is right too.
	Sealed []byte `json:"sealed,omitempty"`
}
