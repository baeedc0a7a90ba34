package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/repair"
	"binrelay/shared/transform"
)

// check compares the tables of one topic, which it reads once for all of them, or one routed table with all its topics.
type check struct {
	*Verifier
	// mark is the relay's mark at the time when the tables' definitions were read.
	mark change.Mark
	// start is the last sequence number that was given out before the first scan.
	start      uint64
	pins       change.Pins
	source     database.Source
	transforms transform.Chain
	topics     []string
	tables     []*table
	replays    replays

	sorted  sorter
	orphans orphans
	// entry is the entry that is being built, and record its encoding. Both are reused for every row.
	entry  entry
	record []byte
}

func (c *check) run(ctx context.Context) ([]Report, error) {
	defer c.sorted.close()
	defer func() { c.orphans = orphans{} }() // the plan keeps every check until the last has ended
	if err := c.begin(ctx, c.tables); err != nil {
		return nil, err
	}
	c.start = c.tables[0].start
	c.readAlso(c.topics)
	for suspects := c.tables; ; {
		if err := c.scan(ctx, suspects); err != nil {
			return nil, err
		}
		reports, settled, err := c.settle(ctx)
		if err != nil {
			return nil, err
		}
		if !settled {
			return reports, c.finishRepairs(ctx, reports)
		}
		if suspects, err = c.followUp(ctx, reports); err != nil {
			return nil, err
		}
		if len(suspects) == 0 {
			return reports, c.finishRepairs(ctx, reports)
		}
	}
}

// begin lets only the tables' next scans count.
func (c *check) begin(ctx context.Context, tables []*table) error {
	now, err := c.state.LastMark(ctx, catalog.Settled)
	for _, t := range tables {
		t.start, t.outdated, t.scans = max(now.Seq, c.mark.Seq), t.outdated+uint32(t.scans), 0
	}
	return err
}

// followUp repairs the tables that differ, if it may, and returns those that must be scanned again.
func (c *check) followUp(ctx context.Context, reports []Report) (suspects []*table, err error) {
	for _, t := range c.tables {
		if reports[t.index].Verdict != Differs {
			continue
		}
		if c.options.Repair {
			if err := c.mend(ctx, t, reports[t.index]); err != nil {
				return nil, fmt.Errorf("repair table %q: %w", t.Name, err)
			}
		}
		// A change is in the binlog a moment before SELECT sees it, so a second scan must confirm a difference.
		if t.scans < maxScans {
			suspects = append(suspects, t)
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	return suspects, c.refresh(ctx)
}

// refresh learns of what the relay has done since the check began: new topics of a routed table, and numbers that it has voided.
func (c *check) refresh(ctx context.Context) error {
	first := c.tables[0]
	if c.pins[first.Name].Routing == nil && !c.pipeline.StateInRedis() {
		return nil
	}
	entries, err := c.state.Entries(ctx, catalog.Whole)
	if err != nil {
		return err
	}
	breaks, breaksErr := catalog.Breaks.All(entries)
	pins, pinsErr := catalog.Pins.All(entries)
	if err := errors.Join(breaksErr, pinsErr); err != nil {
		return err
	}
	c.voided = voiding(breaks)
	if pins[first.Name].Routing != nil {
		c.pins = pins
		c.readAlso(c.pins.TopicsOf(first.Name))
	}
	return nil
}

func voiding(breaks map[change.TableName]catalog.Break) []catalog.Break {
	return slices.DeleteFunc(slices.Collect(maps.Values(breaks)), func(b catalog.Break) bool { return b.Void == 0 })
}

// readAlso begins a replay of each topic that has none.
func (c *check) readAlso(topics []string) {
	var strands []*strand
	for _, t := range c.tables {
		strands = append(strands, t.strands[0])
	}
	for _, topic := range topics {
		if !slices.ContainsFunc(c.replays, func(r *replay) bool { return r.topic == topic }) {
			c.replays = append(c.replays, c.newReplay(topic, strands...))
		}
	}
}

// settle reads the topic and judges the tables. If rows disagree, it waits until the relay has sent
// all that was logged before the scan ended, and judges again. settled is false if that wait ran out.
func (c *check) settle(ctx context.Context) (reports []Report, settled bool, err error) {
	reached, err := c.inspector.End(ctx, c.mark)
	if err != nil {
		return nil, false, err
	}
	for passed := c.hasPassed(ctx, reached) == nil; ; passed = true {
		if reports, err = c.readAndJudge(ctx); err != nil {
			return nil, false, err
		}
		if passed || !slices.ContainsFunc(reports, func(r Report) bool { return r.Verdict != Equal }) {
			return reports, true, nil
		}
		if behind := c.awaitRelay(ctx, reached); behind != nil {
			for i, report := range reports {
				reports[i] = report.unconfirmed(fmt.Sprintf("rows disagree, but may be on their way: %v; start the relay, or raise --wait", behind))
			}
			return reports, false, ctx.Err()
		}
	}
}

func (c *check) readAndJudge(ctx context.Context) ([]Report, error) {
	if err := c.replays.toEnd(ctx); err != nil {
		return nil, err
	}
	judges, room := make([]*judge, len(c.tables)), fixBytes
	for i, t := range c.tables {
		if err := c.followRenames(ctx, t); err != nil {
			return nil, err
		}
		judges[i] = &judge{table: t, history: t.history(c.pipeline.Messages, c.mark.Seq), voided: c.voided, erased: c.orphans.last, limit: c.options.Limit, report: newReport(t.Name, t.strands[0].topic)}
		if c.options.Repair {
			judges[i].fixes = t.mending.collect(&room, judges[i].history)
		}
	}
	err := c.sorted.each(func(record []byte) {
		e := parseEntry(record)
		judges[e.table].take(e)
	})
	reports := make([]Report, len(judges))
	for i, j := range judges {
		reports[i] = j.conclude()
		if j.unread != nil {
			reports[i] = newReport(j.Name, j.strands[0].topic, fmt.Sprintf("it cannot be read as the relay knows it: %v; run the check again once the relay has caught up", j.unread))
		}
	}
	return reports, err
}

func (c *check) scan(ctx context.Context, tables []*table) error {
	for _, t := range tables {
		err := c.scanTable(ctx, t)
		code := database.ErrorCode(err)
		if code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_FIELD_ERROR || errors.As(err, new(*database.ValueError)) {
			t.unread = err
		} else if err != nil {
			return fmt.Errorf("read table %q: %w", t.Name, err)
		}
	}
	return nil
}

func (c *check) scanTable(ctx context.Context, t *table) error {
	t.scans, t.rows, t.bytes = t.scans+1, 0, 0
	return c.eachSent(ctx, t, func(row change.Row) error {
		t.rows, t.bytes = t.rows+1, t.bytes+row.Bytes(len(t.Definition.Columns))
		t.describe(&c.entry, t.lossy.ReadBack(row.At))
		c.entry.order, c.entry.slot = t.outdated+uint32(t.scans)-1, 0
		return c.store(seen, 0, 0)
	})
}

// eachSent visits the table's rows as a snapshot would send them.
func (c *check) eachSent(ctx context.Context, t *table, visit func(change.Row) error) error {
	reader, err := c.source.Open(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	rows, err := reader.Table(t.Name, t.inMySQL.Definition)
	if err != nil {
		return err
	}
	all := repair.Scan(ctx, rows, len(t.inMySQL.Definition.Columns), &c.throttle)
	return repair.Transformed(c.transforms, t.inMySQL, all)(visit)
}

// store completes c.entry, and adds it to the sorter.
func (c *check) store(what fact, seq uint64, origin uint8) error {
	c.entry.fact, c.entry.seq, c.entry.origin = what, seq, origin
	c.record = c.entry.append(c.record[:0])
	return c.sorted.add(c.record)
}
