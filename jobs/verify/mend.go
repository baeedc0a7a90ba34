package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/control"
	"binrelay/shared/repair"
	"binrelay/shared/transform/treat"
)

const (
	// A part of a repair has at most so many rows, and about so many bytes.
	partRows, partBytes = 10_000, 4 << 20
	// mostStalls is how many rounds of a repair may leave no fewer differences than an earlier one.
	mostStalls = 3
)

// mending is how far a table's repair has come. A round of it sends what a judgement found, and is followed by a new scan.
type mending struct {
	fixes *fixes
	// least is the fewest differences that a round has begun with, or 0 before the first.
	least, stalls int
	// setback says why the last round did not send everything. ended says that no round follows.
	setback string
	ended   bool
	sent    Repaired
	// healed has the breaks that the catalog counts as healed.
	healed []string
}

// collect forgets the fixes of an earlier judgement.
func (m *mending) collect(room *int, h history) *fixes {
	if m.ended {
		room = new(int)
	}
	m.fixes = &fixes{byKey: map[string]*fix{}, room: room, history: h}
	return m.fixes
}

// overtake is told the key of each change that is read from the topic.
func (m *mending) overtake(key []byte) {
	if m.fixes != nil && m.fixes.byKey[string(key)] != nil {
		m.fixes.byKey[string(key)].overtaken = true
	}
}

// mayGoOn decides whether a table that differs gets another round.
func (c *check) mayGoOn(t *table, report Report) bool {
	m, differences := &t.mending, report.Missing+report.Extra+report.Different
	if m.least == 0 {
		m.sent.Findings = report.Findings
	}
	if m.least == 0 || differences < m.least {
		m.least, m.stalls = differences, 0
	} else if len(m.fixes.list) > 0 {
		m.stalls++
	}
	switch {
	case m.ended:
	case len(t.key) == 0 && c.pipeline.StateInRedis():
		m.setback = "it has no key, so on RocketMQ a crash during the repair could double its rows; give it a key"
	case len(m.fixes.list) == 0 && !m.fixes.crowded:
		m.setback = fmt.Sprintf("a delete cannot reach %s in the topic of another value of the routing column; "+
			"stop the relay, delete the table's topics, start the relay, and take a snapshot", counted(m.fixes.misplaced, "row"))
	case m.stalls > 0 && t.deadLetters > 0:
		m.setback = "the rows that are left may be too large for the topic; raise messages.max_bytes, or drop the large column"
	case m.stalls >= mostStalls:
		m.setback = cmp.Or(m.setback, "rows differ again as fast as they are sent; look for writes that bypass the binlog, "+
			"and check that this command has the relay's settings")
	default:
		return true
	}
	m.ended = true
	return false
}

// mend carries out a round of the table's repair, if there is to be one.
func (c *check) mend(ctx context.Context, t *table, report Report) error {
	if !c.mayGoOn(t, report) {
		return nil
	}
	m := &t.mending
	if len(t.key) == 0 {
		cause, err := c.spareConsumers(ctx, t, m.fixes)
		if err != nil {
			return err
		}
		if cause != "" && len(m.fixes.list) == 0 {
			m.setback, m.ended = cause, true
			return nil
		}
	}
	if err := c.recall(ctx, t, m.fixes); err != nil {
		return err
	}
	m.setback = ""
	waiting := slices.DeleteFunc(m.fixes.list, func(one *fix) bool { return one.Copies > 0 && one.Stale == nil })
	// Extra rows go first, since their deletes may free unique values.
	slices.SortStableFunc(waiting, func(a, b *fix) int { return cmp.Compare(b.Copies, a.Copies) })
	for len(waiting) > 0 && m.setback == "" {
		count := t.partOf(waiting)
		answer, err := c.mendPart(ctx, t, waiting[:count])
		if err != nil {
			return err
		}
		waiting, m.sent.Mended = waiting[count:], m.sent.Plus(answer.Sent)
		m.setback, m.ended = answer.Failure, answer.Failure != "" && !answer.Transient
	}
	m.fixes = nil
	return c.begin(ctx, []*table{t})
}

// partOf counts the fixes for the next part.
func (t *table) partOf(waiting []*fix) (count int) {
	const perCell = 32
	perRow := t.bytes/max(t.rows, 1) + perCell*len(t.Definition.Columns)
	for size := 0; count < min(len(waiting), partRows) && size < partBytes; count++ {
		stale := 0
		for _, cell := range waiting[count].Stale {
			stale += perCell + len(cell.Text)
		}
		size += max(perRow, stale)
	}
	return count
}

// mendPart leaves out what has changed before the leader's watch. The leader leaves out what changes under it.
func (c *check) mendPart(ctx context.Context, t *table, part []*fix) (catalog.Repair, error) {
	watch := control.Watch{Columns: t.Definition.Columns, Key: t.key, Unique: t.unique}
	// The leader screens them too, but a value that is now hidden must not reach Redis either.
	for _, one := range part {
		if refusal := repair.Screen(watch, one.Stale, treat.PlanOf(t.inMySQL.Definition)); refusal != nil {
			return catalog.Repair{Failure: refusal.Error()}, nil //nolint:nilerr // it ends only this table's repair
		}
	}
	answer, err := c.leader.Ask(ctx, control.Repair{Table: t.Name, Watch: &watch})
	if err != nil || answer.Watch == "" {
		return answer, err
	}
	if err := c.refresh(ctx); err != nil {
		return answer, err
	}
	if err := c.replays.toEnd(ctx); err != nil {
		return answer, err
	}
	mend := control.Mend{Watch: answer.Watch, Rate: c.options.Rate}
	reshaped := slices.ContainsFunc(t.strands[0].statements, func(st statement) bool { return st.seq > c.mark.Seq })
	for _, one := range part {
		if !one.overtaken && !reshaped {
			mend.Fixes = append(mend.Fixes, one.Fix)
		}
	}
	return c.leader.Ask(ctx, control.Repair{Table: t.Name, Mend: &mend})
}

// finishRepairs adds to the reports what was done, and lets apply know of the skipped changes that no longer matter.
func (c *check) finishRepairs(ctx context.Context, reports []Report) error {
	if !c.options.Repair {
		return nil
	}
	for i, t := range c.tables {
		m, report := &t.mending, &reports[i]
		if m.sent.Mended != (catalog.Mended{}) {
			sent := m.sent
			report.Repaired = &sent
		}
		if report.Verdict != Equal {
			if m.setback != "" {
				report.Notes = append(report.Notes, "it was not repaired: "+m.setback)
			}
			continue
		}
		healed := t.healedAmong(c.breaks, m.fixes.history.complete)
		if len(healed) == len(m.healed) {
			continue
		}
		if _, err := c.leader.Ask(ctx, control.Repair{Table: t.Name, Healed: healed}); err != nil {
			return fmt.Errorf("record that table %q is equal: %w", t.Name, err)
		}
	}
	return nil
}

// healedAmong adds to the healed breaks those that have skipped changes of the table, which is now equal. If the topic
// was not complete at a break, a copy may have a row that the topic never had, and whose delete was skipped.
func (t *table) healedAmong(breaks map[change.TableName]catalog.Break, complete uint64) []string {
	healed := slices.Clone(t.mending.healed)
	for id, b := range breaks {
		skipped := b.SkipsAny || slices.Contains(b.Skipped, t.Name)
		if skipped && !b.Lost && complete <= b.Seq && !slices.Contains(healed, id.Database) {
			healed = append(healed, id.Database)
		}
	}
	return healed
}
