package catalog

import (
	"fmt"
	"slices"
)

// Repairs is the section that records what `verify --repair` has done to each table.
// A release that does not know the section loses nothing by ignoring it.
const Repairs Section[Repair] = "repair"

// Repair is the leader's answer to the last request about a table, and what readers must know of
// all the table's repairs. It has no key or value of any row. Its JSON form is stored.
type Repair struct {
	// Request is the id of the last request that the leader accepted.
	Request string `json:"request"`
	// Watch is set while the leader notes the table's changes. It is never used twice, also not by another leader.
	Watch string `json:"watch,omitempty"`
	// Sent counts the messages that were committed under the last watch.
	Sent Mended `json:"sent,omitzero"`
	// Failure says why the last watch has ended early. Transient says that another try may succeed.
	Failure   string `json:"failure,omitempty"`
	Transient bool   `json:"transient,omitempty"`

	// Spans contain the sequence numbers of all messages that repairs have sent, oldest first.
	Spans []Span `json:"spans,omitempty"`
	// Healed has the ids of the breaks whose skipped changes the topic was proved not to lack any more.
	Healed []string `json:"healed,omitempty"`
}

// Mended counts the changes of a repair.
type Mended struct {
	Inserted int `json:"inserted"`
	Updated  int `json:"updated"`
	Deleted  int `json:"deleted"`
}

// Plus returns the sum of two counts.
func (m Mended) Plus(other Mended) Mended {
	return Mended{m.Inserted + other.Inserted, m.Updated + other.Updated, m.Deleted + other.Deleted}
}

func (m Mended) String() string {
	return fmt.Sprintf("%d inserted, %d updated, %d deleted", m.Inserted, m.Updated, m.Deleted)
}

// Span is the sequence numbers above After, up to Through. Through is 0 while the span has no end yet.
type Span struct {
	After   uint64 `json:"after"`
	Through uint64 `json:"through,omitempty"`
}

// Covers reports whether the table's message with this sequence number may be a repair's.
func (r Repair) Covers(seq uint64) bool {
	return slices.ContainsFunc(r.Spans, func(s Span) bool { return s.After < seq && (s.Through == 0 || seq <= s.Through) })
}
