package change

import "errors"

// The faults of a commit that a leader answers otherwise than by trying the same batch again.
var (
	// ErrTooSlow says that a call ran out of time although Kafka is well, so a smaller one may succeed.
	ErrTooSlow = errors.New("it took longer than one call may")
	// ErrSnapshotRow says that a snapshot's row is too large to send. The live changes could go on without it.
	ErrSnapshotRow = errors.New("a row cannot be sent")
)
