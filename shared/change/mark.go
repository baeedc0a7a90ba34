package change

import (
	"encoding/json"
	"errors"
	"time"
)

// Mark is the receipt that Kafka keeps for a batch. Its JSON form is stored.
type Mark struct {
	// ID is unique. It is empty where a pipeline has no mark yet.
	ID string `json:"id"`
	// Term rises with each leader.
	Term uint64 `json:"term"`
	// Source identifies the server that the position belongs to.
	Source string `json:"source"`
	// Position is where the source resumes. Only the source can read it.
	Position json.RawMessage `json:"position,omitempty"`
	// Seq is the last sequence number given out. The route handler advances it.
	Seq uint64 `json:"seq"`
	// CatalogID is the id of the topic that holds the catalog, so that its loss
	// shows. The route handler sets it.
	// Where the state lives in Redis, the leader sets it to the id of the last mark that changed the catalog.
	CatalogID string `json:"catalog_id"`
	// Open counts the rows of half-sent transactions, under messages.transactions. The route handler advances it.
	Open []OpenTransaction `json:"open,omitempty"`
	// PausedAt is set from binrelay pause until binrelay resume. Nothing is read or sent meanwhile.
	PausedAt time.Time `json:"paused_at,omitzero"`

	// Numbering is set where the state lives in Redis. Among marks that share it, a repeated change keeps its sequence number.
	Numbering string `json:"numbering,omitempty"`
	// Reached is the highest Seq of an earlier mark that Redis never got or has lost.
	Reached uint64 `json:"reached,omitempty"`
	// Brokers has the Seq of the last mark that each broker has acknowledged, on a queue that gives a copy to each.
	// A broker that is away keeps its entry. Marks share the map, so clone it for a change.
	Brokers map[string]uint64 `json:"brokers,omitempty"`
}

// Paused reports whether the pipeline is paused.
func (m Mark) Paused() bool { return !m.PausedAt.IsZero() }

// ErrPaused refuses what needs the pipeline to send.
var ErrPaused = errors.New("the pipeline is paused; run binrelay resume first")

// LostBy reports whether a broker has lost a mark that it had acknowledged, given the last one that it has kept.
func (m Mark) LostBy(broker string, kept Mark) bool {
	return kept.ID != "" && max(kept.Seq, kept.Reached) < m.Brokers[broker]
}

// Entries are encoded catalog entries by key: all of them, or those that
// changed, where nil removes one.
type Entries map[string][]byte

// Apply brings a whole catalog up to date with changes.
func (e Entries) Apply(changes Entries) {
	for key, value := range changes {
		if value == nil {
			delete(e, key)
		} else {
			e[key] = value
		}
	}
}

// Head is what a new leader learns from Kafka.
type Head struct {
	Mark Mark `json:"mark"`
	// CatalogLost says that the catalog topic is not the one the mark was written with.
	CatalogLost bool `json:"catalog_lost"`
	// ByBroker has each broker's last mark, on a queue that gives a copy to each.
	ByBroker map[string]Mark `json:"by_broker,omitempty"`
	// MarksExpired says that the pipeline has written marks, and that retention has deleted them all.
	MarksExpired bool `json:"marks_expired,omitempty"`
	// Underreplicated says that a state topic has fewer replicas than it would be created with.
	Underreplicated bool `json:"underreplicated,omitempty"`
	// StateLimits says in what the state topics' settings are worse than those that we ask for.
	StateLimits []string `json:"state_limits,omitempty"`
}

// Receipt answers a batch.
type Receipt struct {
	// Conflict says that the batch did not follow the current mark, and added nothing.
	Conflict bool `json:"conflict"`
	// Mark is the current mark: the batch's own unless there is a conflict.
	Mark Mark `json:"mark"`
	// DeadLetters counts the changes that were too large, and were replaced by a notice.
	DeadLetters int `json:"dead_letters"`
}

// The faults of a commit that a leader answers otherwise than by trying the same batch again.
var (
	// ErrTooSlow says that a call ran out of time although Kafka is well, so a smaller one may succeed.
	ErrTooSlow = errors.New("it took longer than one call may")
	// ErrSnapshotRow says that a snapshot's row is too large to send. The live changes could go on without it.
	ErrSnapshotRow = errors.New("a row cannot be sent")
)
