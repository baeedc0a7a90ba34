package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/transform"
)

const chunkRows, chunkBytes = 4000, 4 << 20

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

	sorted sorter
	// entry is the entry that is being built, and record its encoding. Both are reused for every row.
	entry  entry
	record []byte
}

func (c *check) run(ctx context.Context) ([]Report, error) {
	defer c.sorted.close()
	now, err := c.state.LastMark(ctx, catalog.Settled)
	if err != nil {
		return nil, err
	}
	c.start = max(now.Seq, c.mark.Seq)
	var strands []*strand
	for _, t := range c.tables {
		strands = append(strands, t.strands[0])
	}
	topic, suspects := c.newReplays(c.topics, strands...), c.tables
	for scans := 1; ; scans++ {
		if err := c.scan(ctx, suspects); err != nil {
			return nil, err
		}
		reports, settled, err := c.settle(ctx, topic)
		suspects = slices.DeleteFunc(slices.Clone(c.tables), func(t *table) bool { return reports == nil || reports[t.index].Verdict != Differs })
		// A change is in the binlog a moment before SELECT sees it, so a second scan must confirm a difference.
		if err != nil || !settled || len(suspects) == 0 || scans == maxScans {
			return reports, err
		}
	}
}

// settle reads the topic and judges the tables. If rows disagree, it waits until the relay has sent
// all that was logged before the scan ended, and judges again. settled is false if that wait ran out.
func (c *check) settle(ctx context.Context, topic replays) (reports []Report, settled bool, err error) {
	reached, err := c.inspector.End(ctx, c.mark)
	if err != nil {
		return nil, false, err
	}
	for passed := c.hasPassed(ctx, reached) == nil; ; passed = true {
		if reports, err = c.readAndJudge(ctx, topic); err != nil {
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

func (c *check) readAndJudge(ctx context.Context, topic replays) ([]Report, error) {
	if err := topic.toEnd(ctx); err != nil {
		return nil, err
	}
	judges := make([]*judge, len(c.tables))
	for i, t := range c.tables {
		if err := c.followRenames(ctx, t); err != nil {
			return nil, err
		}
		judges[i] = &judge{table: t, history: t.history(c.pipeline.Messages, c.mark.Seq), start: c.start, limit: c.options.Limit, report: newReport(t.Name, t.strands[0].topic)}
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
	t.scans, t.rows = t.scans+1, 0
	reader, err := c.source.Open(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	rows, err := reader.Table(t.Name, t.inMySQL.Definition)
	if err != nil {
		return err
	}
	all := func(visit func(change.Row) error) error { return t.eachRow(rows, visit) }
	return transformed(c.transforms, t.inMySQL, all)(func(row change.Row) error {
		t.rows++
		t.describe(&c.entry, t.asSent(row))
		return c.store(seen, 0, t.scans-1)
	})
}

func (t *table) eachRow(rows *database.Table, visit func(change.Row) error) (err error) {
	if len(t.key) == 0 {
		return rows.Each(visit)
	}
	// Read in chunks, so that no long SELECT delays DDL or InnoDB's purge.
	var cells change.Cells
	for chunk, limit := (database.Chunk{}), 100; !chunk.End; limit = min(2*chunk.Rows, chunkRows) {
		cells.Truncate(0)
		if chunk, err = rows.Chunk(chunk.Last, database.Limit{Rows: limit, Bytes: chunkBytes}, &cells); err != nil {
			return err
		}
		for i := range chunk.Rows {
			if err := visit(cells.Row(i * len(t.inMySQL.Definition.Columns))); err != nil {
				return err
			}
		}
	}
	return nil
}

// store completes c.entry, and adds it to the sorter.
func (c *check) store(what fact, seq uint64, origin uint8) error {
	c.entry.fact, c.entry.seq, c.entry.origin = what, seq, origin
	c.record = c.entry.append(c.record[:0])
	return c.sorted.add(c.record)
}
