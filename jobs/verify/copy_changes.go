package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/feed"
	"binrelay/shared/format/message"
	"binrelay/shared/repair"
	"binrelay/shared/wait"
)

// awaitApply waits until the target has all that the source had logged. If that takes too long, behind says who lags.
func (c *copyCheck) awaitApply(ctx context.Context) (behind string, err error) {
	reached, err := c.inspector.End(ctx, c.mark)
	if err != nil {
		return "", err
	}
	if lag := c.awaitRelay(ctx, reached); lag != nil {
		behind = fmt.Sprintf("%v; start the relay, or raise --wait", lag)
	}
	if err := c.readOn(ctx); err != nil {
		return "", err
	}
	for deadline := time.Now().Add(c.options.Wait); behind == ""; {
		applied, err := c.copy.Offsets(ctx)
		if err != nil || c.isReached(applied) {
			return "", err
		}
		if time.Now().After(deadline) || !wait.For(ctx, 200*time.Millisecond) {
			behind = "the target lacks messages that the topics have; start `binrelay apply`, or raise --wait"
		}
	}
	return behind, ctx.Err()
}

func (c *copyCheck) isReached(applied map[string]map[int32]int64) bool {
	for topic, offsets := range c.needed {
		for partition, offset := range offsets {
			if applied[topic][partition] < offset {
				return false
			}
		}
	}
	return true
}

// readOn reads the parts' topics to their ends, from where apply stood when the check began.
func (c *copyCheck) readOn(ctx context.Context) error {
	parts, topics := map[change.TableName]*part{}, []string{}
	for _, p := range c.parts {
		parts[p.Name], topics = p, append(topics, c.pins.TopicsOf(p.Name)...)
	}
	partitions, err := c.queue.Partitions(ctx, catalog.Whole, slices.Compact(slices.Sorted(slices.Values(topics)))...)
	if err != nil {
		return err
	}
	for topic, own := range partitions {
		if c.next[topic] == nil {
			c.next[topic], c.needed[topic] = map[int32]int64{}, map[int32]int64{}
			maps.Copy(c.next[topic], c.began[topic])
		}
		err := feed.New(c.pipeline.Name, c.pipeline.Messages).ReadOn(ctx, own, c.next[topic], func(at *feed.Cursor) error {
			m, unreadable := at.Message()
			if unreadable != nil || parts[m.Table] == nil || len(m.Rows) == 0 && m.Kind != change.TruncateTable || isVoid(c.voided, m.Seq) {
				return nil //nolint:nilerr // what excuses no row is of no use here
			}
			c.needed[topic][at.Number] = at.Offset() + 1
			if m.Seq <= c.start {
				return nil
			}
			return c.takeChange(parts[m.Table], m)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *copyCheck) takeChange(p *part, m *message.Message) error {
	if m.Kind == change.TruncateTable {
		return misfitError{errors.New("a source table was truncated during the check; run it again")}
	}
	c.entry.order = 0
	_, err := p.shared.eachFact(m, func(what fact, _ *change.RowChange, row repair.Cells) error {
		if !p.shared.describe(&c.entry, row) {
			return nil
		}
		c.entry.order++
		return c.store(what, m.Seq, 0)
	})
	return err
}

// copyJudge goes through a copy's entries, a key at a time. The target is scanned after the source, so a key
// agrees if the target has the source's row, or a row that a change has given the key since the check began.
type copyJudge struct {
	*table
	limit  int
	report Report

	// The rest is about the current key, if open says that there is one.
	open bool
	key  []byte
	// saw has the source's row and the target's.
	saw [2]state
	// agreed is for a table with a key. Without one, the count may have risen by inserts and fallen by deletes.
	agreed           bool
	inserts, deletes int
}

func (j *copyJudge) take(e entry) {
	if !j.open || !bytes.Equal(e.key, j.key) {
		j.finishKey()
		j.open, j.key, j.agreed, j.inserts, j.deletes = true, append(j.key[:0], e.key...), false, 0, 0
		j.saw[inSource].count, j.saw[inTarget].count = 0, 0
	}
	target := j.saw[inTarget]
	switch {
	case e.fact == seen:
		side := &j.saw[e.order]
		side.count, side.digests = side.count+1, append(side.digests[:0], e.digests...)
	case len(j.table.key) > 0 && e.fact == deleted:
		j.agreed = j.agreed || target.count == 0
	case len(j.table.key) > 0:
		j.agreed = j.agreed || target.count == 1 && bytes.Equal(target.digests, e.digests)
	case e.fact == deleted:
		j.deletes++
	default:
		j.inserts++
	}
}

func (j *copyJudge) finishKey() {
	if !j.open || j.agreed {
		return
	}
	source, target := j.saw[inSource], j.saw[inTarget]
	found, tally := Finding{Kind: Different, Rows: 1}, &j.report.Different
	switch lack := source.count - target.count; {
	case lack > j.deletes:
		found, tally = Finding{Kind: Missing, Rows: lack - j.deletes}, &j.report.Missing
	case -lack > j.inserts:
		found, tally = Finding{Kind: Extra, Rows: -lack - j.inserts}, &j.report.Extra
	case source.count == 0 || target.count == 0 || bytes.Equal(source.digests, target.digests):
		return
	default:
		found.Columns = j.differing(target, source)
	}
	*tally += found.Rows
	if len(j.report.Findings) < j.limit {
		found.Key = j.formatKey(j.key)
		j.report.Findings = append(j.report.Findings, found)
	}
}

func (j *copyJudge) conclude(notes []string) Report {
	j.finishKey()
	r := j.report
	for _, column := range j.shown() {
		r.KeyColumns = append(r.KeyColumns, column.Name)
	}
	r.Verdict = Equal
	if r.Missing+r.Extra+r.Different > 0 {
		r.Verdict = Differs
		r.Notes = append(slices.Clone(notes), "`binrelay verify --repair` mends what the topics lack too, and apply then follows; "+
			"for the rest, `binrelay snapshot` sends every row afresh, and extra rows must be deleted from the target")
	}
	return r
}
