package verify

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/control"
	"binrelay/shared/feed"
	"binrelay/shared/format/message"
	"binrelay/shared/lineage"
	"binrelay/shared/queue"
	"binrelay/shared/repair"
)

// fixBytes bounds the keys that one round of a repair keeps, and likewise the topic's rows for them. The rest waits for the next round.
const fixBytes = 12 << 20

// fix is a key that differs.
type fix struct {
	control.Fix
	// seq and origin say where the key's last message is.
	seq    uint64
	origin uint8
	// missing says that the topic has fewer copies than MySQL.
	missing bool
	// overtaken says that a later message has come, so that the fix no longer describes the topic.
	overtaken bool
}

// fixes are the differences of one table, as the last judgement found them.
type fixes struct {
	list  []*fix
	byKey map[string]*fix
	// room is how many more bytes the check's tables may keep. crowded says that it has run out.
	room    *int
	crowded bool
	// misplaced counts the rows of a routed table that are in the topic of another value.
	misplaced int
	history   history
}

// add keeps the judge's current key.
func (f *fixes) add(j *judge, kind Kind) {
	const overhead = 200
	switch {
	case len(repair.Parts(j.key)) > j.parts():
		f.misplaced++
	case *f.room <= 0:
		f.crowded = true
	default:
		one := &fix{Fix: control.Fix{Key: bytes.Clone(j.key), Copies: j.told.count}, seq: j.last, origin: j.origin, missing: kind == Missing}
		f.list, f.byKey[string(one.Key)] = append(f.list, one), one
		*f.room -= overhead + 2*len(one.Key)
	}
}

// parts counts the parts of a row's key.
func (t *table) parts() int {
	if len(t.key) == 0 {
		return len(t.shown()) + 1
	}
	return len(t.key)
}

// recall reads the topics again for the rows that they have of the fixes, since the check has kept only digests.
// It decodes no other message. A fix stays without its row if there is no room, or if the message is gone.
func (c *check) recall(ctx context.Context, t *table, f *fixes) error {
	room := fixBytes
	for _, s := range t.strands {
		wanted := map[uint64]bool{}
		for _, one := range f.list {
			if one.Copies > 0 && one.origin == s.number {
				wanted[one.seq] = true
			}
		}
		if len(wanted) == 0 {
			continue
		}
		topics := c.pins.TopicsOf(s.name)
		partitions, err := c.queue.Partitions(ctx, catalog.Whole, topics...)
		if err != nil {
			return err
		}
		from := feed.New(c.pipeline.Name, c.pipeline.Messages)
		from.Admit = func(_ context.Context, at *feed.Cursor) (bool, error) {
			return !at.IsOtherPipelines() || c.kin[at.Head().Writer].Relation == lineage.Former, nil
		}
		visit := func(at *feed.Cursor) error {
			c.throttle.Pass(ctx)
			if room <= 0 || !wanted[at.Head().Seq] {
				return nil
			}
			if m, err := at.Message(); err == nil && m.Table == s.name {
				room -= f.keepRows(t, m)
			}
			return nil
		}
		for _, p := range slices.Concat(slices.Collect(maps.Values(partitions))...) {
			if err := from.ReadOn(ctx, []queue.Partition{p}, map[int32]int64{}, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepRows gives the fixes their rows from a message, and returns the bytes that those take.
func (f *fixes) keepRows(t *table, m *message.Message) (kept int) {
	columns := len(t.Definition.Columns)
	_, _ = t.eachFact(m, func(_ fact, _ *change.RowChange, row repair.Cells) error { // the judge has counted the message, so it fits
		key, _ := repair.AppendKey(nil, t.key, columns, row)
		one := f.byKey[string(key)]
		if one == nil || one.seq != m.Seq || one.Copies == 0 {
			return nil
		}
		stale, size := repair.Clone(columns, row)
		// A value from before an ALTER may not suit its column.
		for _, d := range f.history.doubts {
			if i := t.Definition.Index(d.column); i >= 0 && m.Seq < d.seq {
				stale[i] = control.Cell{State: change.Absent}
			}
		}
		one.Stale, kept = stale, kept+size
		return nil
	})
	return kept
}
