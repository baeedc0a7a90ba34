package capture

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// Position is all that a reader needs to go on. Its JSON form is stored. Its
// lists are replaced and never changed, so a copy is safe to keep.
type Position struct {
	// Point is the end of the last finished transaction.
	binlog.Point
	// Partial are the transactions of which only a part was sent. There can be
	// several, since a new primary may have them in another order.
	Partial []Partial `json:"partial,omitempty"`
	// Prepared are the XA transactions that await their outcome.
	Prepared []Prepared `json:"prepared,omitempty"`
}

// Partial counts what was sent of a transaction. It counts by table, so that it stays
// right under another filter, and on a server that packs rows into other events.
type Partial struct {
	Transaction string `json:"transaction"`
	// ID is what the messages call it, under messages.transactions.
	ID   string `json:"id,omitempty"`
	Sent []Sent `json:"sent"`
}

// Sent counts one table's changes.
type Sent struct {
	change.TableName
	Changes int `json:"changes"`
}

// Prepared says where the rows of an XA transaction can be read again.
type Prepared struct {
	XID    string       `json:"xid"`
	Before binlog.Point `json:"before"`
}

// Encode returns the stored form. With transforms it lacks the sample's checksum of
// row bytes, from which a hidden value could be found by trying all that it may be.
func (p Position) Encode(transforms rules.Transforms) json.RawMessage {
	if len(transforms) > 0 {
		p.Last.Layout, p.Last.Sum = 0, 0
	}
	encoded, _ := json.Marshal(p) // only strings and numbers
	return encoded
}

// Clone implements outbox.Position.
func (p Position) Clone() Position { return p }

// Transactions lists those of which only a part lies before the position.
func (p Position) Transactions() *change.Transactions {
	t := &change.Transactions{}
	for _, partial := range p.Partial {
		t.Unfinished = append(t.Unfinished, partial.ID)
	}
	return t
}

// sentOf returns a transaction's counts by table, or nil.
func (p *Position) sentOf(transaction string) map[change.TableName]int {
	for _, partial := range p.Partial {
		if partial.Transaction == transaction {
			counts := map[change.TableName]int{}
			for _, sent := range partial.Sent {
				counts[sent.TableName] = sent.Changes
			}
			return counts
		}
	}
	return nil
}

// setSent records a transaction's counts, or with nil forgets them. An empty id keeps the one that it had.
func (p *Position) setSent(transaction, id string, counts map[change.TableName]int) {
	if i := slices.IndexFunc(p.Partial, func(old Partial) bool { return old.Transaction == transaction }); i >= 0 {
		id, p.Partial = cmp.Or(id, p.Partial[i].ID), slices.Delete(slices.Clone(p.Partial), i, i+1)
	}
	if len(counts) == 0 {
		return
	}
	partial := Partial{Transaction: transaction, ID: id}
	for _, name := range slices.SortedFunc(maps.Keys(counts), change.TableName.Compare) {
		partial.Sent = append(partial.Sent, Sent{name, counts[name]})
	}
	p.Partial = append(slices.Clip(p.Partial), partial)
}

// finish moves past the transaction that the step ends.
func (p *Position) finish(step *binlog.Step) {
	p.Point = step.After
	if len(p.Partial) > 0 && step.Kind != binlog.Pass {
		p.setSent(step.Transaction(), "", nil)
	}
	if step.Name != "" {
		p.Prepared = slices.DeleteFunc(slices.Clone(p.Prepared), func(old Prepared) bool { return old.XID == step.Name })
	}
	if step.Kind == binlog.Prepare {
		before := step.Before
		before.Last = binlog.Sample{} // the position has its own
		p.Prepared = append(p.Prepared, Prepared{step.Name, before})
	}
}
