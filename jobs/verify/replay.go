package verify

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
	"binrelay/shared/kafka"
	"binrelay/shared/lineage"
)

// fetchBytes is small, since a fetch may be many times larger once it is decompressed.
const fetchBytes = 512 << 10

// replay reads one topic for some strands, and goes on from where it stopped.
type replay struct {
	*check
	topic   string
	strands map[change.TableName]*strand
	// next holds each partition's offset.
	next map[int32]int64
}

func (c *check) newReplay(topic string, strands ...*strand) *replay {
	r := &replay{c, topic, map[change.TableName]*strand{}, map[int32]int64{}}
	for _, s := range strands {
		r.strands[s.name] = s
	}
	return r
}

func (r *replay) toEnd(ctx context.Context) error {
	extents, err := kafka.Extents(ctx, r.client, r.topic)
	if err != nil {
		return err
	}
	if len(extents) == 0 {
		r.lost(r.start + 1)
	}
	for _, extent := range extents {
		if err := r.readPartition(ctx, extent); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) readPartition(ctx context.Context, extent kafka.Extent) error {
	from := r.next[extent.Partition]
	trimmed := extent.Start > from
	for from = max(from, extent.Start); from < extent.End; {
		records, next, err := extent.Fetch(ctx, from, fetchBytes)
		if err != nil {
			return err
		}
		for _, record := range records {
			seq, err := r.take(ctx, record)
			if err != nil {
				return err
			}
			if trimmed && seq > 0 {
				trimmed = false
				r.lost(seq)
			}
		}
		from = next
	}
	if r.next[extent.Partition] = from; trimmed {
		r.lost(r.start + 1)
	}
	return nil
}

// lost records that messages before seq may be gone.
func (r *replay) lost(seq uint64) {
	for _, s := range r.strands {
		s.horizon = max(s.horizon, seq)
	}
}

// take returns the record's sequence number, or 0 if it is not one of ours.
func (r *replay) take(ctx context.Context, record *kgo.Record) (uint64, error) {
	m, err := r.messages.Read(record)
	if writer := kafka.FromRecords([]*kgo.Record{record})[0].Pipeline(); writer != "" && writer != r.pipeline.Name {
		if err != nil {
			return 0, nil //nolint:nilerr // it is another pipeline's
		}
		if counts, err := r.isInherited(ctx, writer, m); !counts {
			return 0, err
		}
	}
	switch {
	case err != nil || m.Seq == 0:
		for _, s := range r.strands {
			s.foreign++
		}
		return 0, nil // other programs may write here, and the report counts their messages
	case m.Kind.IsDDL():
		r.takeStatement(m)
	case !m.Tombstone:
		if s := r.strands[m.Table]; s != nil && m.Seq < s.ended.seq {
			return m.Seq, r.takeRows(s, m)
		}
	}
	return m.Seq, nil
}

// isInherited reports whether another pipeline's message is one that ours sent under a former name.
func (r *replay) isInherited(ctx context.Context, writer string, m *message.Message) (bool, error) {
	kin, met := r.kin[writer]
	s := r.strands[m.Table]
	if !met && (s != nil || m.Kind.IsDDL()) {
		var err error
		finder := lineage.Finder{Pipeline: r.pipeline, Client: r.client, Bridge: r.options.Bridge}
		if kin, err = finder.Find(ctx, writer); err != nil {
			return false, err
		}
		r.kin[writer] = kin
	}
	if s != nil && kin.Relation != lineage.Former {
		s.others[writer] = other{kin, max(m.Seq, s.others[writer].last)}
	}
	return kin.Relation == lineage.Former, nil
}

func (r *replay) takeStatement(m *message.Message) {
	st := statement{kind: m.Kind, seq: m.Seq, sql: m.SQL}
	if !slices.Contains([]change.Kind{change.TruncateTable, change.DropTable, change.DropDatabase}, m.Kind) {
		st.Statement = r.read(m.SQL, m.Table, r.pins)
	}
	for name, s := range r.strands {
		if name == m.Table || st.Origin(name) != name || m.Kind == change.DropDatabase && name.Database == m.Table.Database {
			s.note(st)
		}
	}
}

func (r *replay) takeRows(s *strand, m *message.Message) error {
	s.firstRow = min(s.firstRow, m.Seq)
	t := s.table
	rows, err := m.Images(t.Definition)
	readable := err == nil
	r.entry.place = 0
	put := func(what fact, row cells) error {
		if !t.describe(&r.entry, row) {
			readable = false
			return nil
		}
		r.entry.place++
		return r.store(what, m.Seq, s.number)
	}
	for i := range rows {
		row, what := &rows[i], inserted
		switch {
		case m.Kind == change.Delete:
			what = deleted
		case m.Kind == change.Update && len(t.key) > 0 && !slices.ContainsFunc(t.key, row.Changed):
			what = updated
		case m.Kind == change.Update:
			if err := put(deleted, row.Before.At); err != nil {
				return err
			}
		}
		if err := put(what, row.At); err != nil {
			return err
		}
	}
	if !readable {
		s.unreadable = max(s.unreadable, m.Seq)
	}
	return nil
}

// followRenames reads what other topics hold of a table under its earlier names.
func (c *check) followRenames(ctx context.Context, t *table) error {
	for len(t.strands) < math.MaxUint8 {
		rename, from := t.strands[len(t.strands)-1].beginning()
		pin, pinned := c.pins[from]
		if !pinned || pin.Retired {
			break
		}
		earlier := newStrand(t, from, pin.Topic)
		earlier.ended, t.strands = rename, append(t.strands, earlier)
		if err := c.newReplay(pin.Topic, earlier).toEnd(ctx); err != nil {
			return err
		}
	}
	return nil
}

// countDeadLetters counts the notices by table.
func (v *Verifier) countDeadLetters(ctx context.Context) (map[change.TableName]int, error) {
	counts, topic := map[change.TableName]int{}, v.pipeline.Messages.DeadLetterTopic
	if topic == "" {
		return counts, nil
	}
	extents, err := kafka.Extents(ctx, v.client, topic)
	if err != nil {
		return nil, err
	}
	for _, extent := range extents {
		if err := extent.Read(ctx, extent.Start, extent.End, func(record *kgo.Record) {
			var name change.TableName
			writer := kafka.FromRecords([]*kgo.Record{record})[0].Pipeline()
			if (writer == "" || writer == v.pipeline.Name) && json.Unmarshal(record.Value, &name) == nil {
				counts[name]++
			}
		}); err != nil {
			return nil, err
		}
	}
	return counts, nil
}
