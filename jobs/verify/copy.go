package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/repair"
)

// Copy is the MySQL that apply keeps in step.
type Copy interface {
	Server() database.Server
	// TargetOf names the table that takes the rows of a captured table, if one does.
	TargetOf(source change.TableName) (change.TableName, bool)
	// Describe returns the columns of the target that take a source table's, and the index in sent of each.
	// problem is why there are none.
	Describe(ctx context.Context, source change.TableName, sent *change.Definition) (target *change.Definition, from []int, problem string, err error)
	// Offsets returns, by topic and partition, the offset of the first message that is not applied.
	Offsets(context.Context) (map[string]map[int32]int64, error)
}

// The orders of scanned rows in the comparison of a copy.
const inSource, inTarget = 0, 1

// copyCheck compares a table of the target with the source tables that go there. It scans the source, waits until apply has
// come as far, and scans the target. The topics only tell what has changed meanwhile, so they need not have older messages.
type copyCheck struct {
	check
	copy   Copy
	target change.Table
	parts  []*part
	// began has apply's offsets from before the first scan, and next those at which reading the topics goes on.
	began, next map[string]map[int32]int64
	// needed has the offsets that apply must reach to have applied all that was read.
	needed map[string]map[int32]int64
	notes  []string
}

// part is a source table of a copy.
type part struct {
	*table
	// shared has the columns that reach the target, in one order for all parts. from indexes the table's own columns.
	shared *table
	from   []int
}

// compareCopy reports on each table of the target that a chosen table goes to.
func (v *Verifier) compareCopy(ctx context.Context, mark change.Mark, done func(Report)) error {
	var all []change.Table
	unfit, tables := map[change.TableName]Report{}, map[change.TableName]*table{}
	checks, err := v.plan(ctx, mark, nil, func(r Report) { unfit[r.TableName], all = r, append(all, change.Table{Name: r.TableName}) })
	if err != nil {
		return err
	}
	var shared check
	for _, c := range checks {
		shared = *c
		for _, t := range c.tables {
			tables[t.Name], all = t, append(all, t.Table)
		}
	}
	sources, err := v.chooseTargets(all)
	if err != nil {
		return err
	}
	for _, target := range slices.SortedFunc(maps.Keys(sources), change.TableName.Compare) {
		c := &copyCheck{check: shared, copy: v.options.Copy, target: change.Table{Name: target}}
		report := newReport(target, "")
		for _, name := range sources[target] {
			if t := tables[name]; t != nil {
				c.parts = append(c.parts, &part{table: t})
			} else {
				report.Notes = append(report.Notes, name.String()+": "+strings.Join(unfit[name].Notes, "; "))
			}
		}
		if len(report.Notes) == 0 {
			if report, err = c.run(ctx); errors.As(err, new(misfitError)) {
				report = newReport(target, "", err.Error())
			} else if err != nil {
				return err
			}
		}
		report.Sources = sources[target]
		done(report)
	}
	return nil
}

// misfitError says why one table of the target cannot be compared.
type misfitError struct{ error }

// chooseTargets returns all the source tables of each target that a chosen table has.
func (v *Verifier) chooseTargets(captured []change.Table) (map[change.TableName][]change.TableName, error) {
	slices.SortFunc(captured, func(a, b change.Table) int { return a.Name.Compare(b.Name) })
	sources, chosen := map[change.TableName][]change.TableName{}, map[change.TableName][]change.TableName{}
	var copied []change.Table
	for _, t := range captured {
		if target, mapped := v.options.Copy.TargetOf(t.Name); mapped {
			sources[target], copied = append(sources[target], t.Name), append(copied, t)
		}
	}
	copied, err := choose(copied, v.options.Tables)
	if err != nil {
		return nil, fmt.Errorf("%w (with --target, only the source's tables that apply.tables copies count)", err)
	}
	for _, t := range copied {
		target, _ := v.options.Copy.TargetOf(t.Name)
		chosen[target] = sources[target]
	}
	return chosen, nil
}

func (c *copyCheck) run(ctx context.Context) (report Report, err error) {
	if err := c.align(ctx); err != nil {
		return report, err
	}
	if c.began, err = c.copy.Offsets(ctx); err != nil {
		return report, err
	}
	now, err := c.state.LastMark(ctx, catalog.Settled)
	if err != nil {
		return report, err
	}
	c.start = now.Seq
	// A change is in the binlog a moment before SELECT sees it, so a second comparison must confirm a difference.
	for range maxScans {
		if report, err = c.compare(ctx); err != nil || report.Verdict != Differs {
			break
		}
	}
	return report, err
}

// align gives all parts the columns and the key of the target.
func (c *copyCheck) align(ctx context.Context) error {
	for _, p := range c.parts {
		described, from, problem, err := c.copy.Describe(ctx, p.Name, p.Definition)
		if err != nil || problem != "" {
			return cmp.Or[error](err, misfitError{errors.New(problem)})
		}
		c.target.Definition = cmp.Or(c.target.Definition, described)
		shared := &change.Definition{}
		for _, column := range c.target.Definition.Columns {
			i := described.Index(column.Name)
			if i < 0 || len(described.Columns) != len(c.target.Definition.Columns) {
				return misfitError{fmt.Errorf("its source tables %q and %q fill different columns", c.parts[0].Name, p.Name)}
			}
			own := p.Definition.Columns[from[i]]
			p.from, shared.Columns = append(p.from, from[i]), append(shared.Columns, own)
			note := fmt.Sprintf("column %q is %s here and %s in the source, so the target may have converted its values", column.Name, column.FullType, own.FullType)
			if (own.Type != column.Type || own.Scale != column.Scale || !slices.Equal(own.Labels, column.Labels)) && !slices.Contains(c.notes, note) {
				c.notes = append(c.notes, note)
			}
		}
		p.shared = &table{Table: change.Table{Name: p.Name, Definition: shared}, lossy: repair.LossesOf(c.messages, shared.Columns)}
	}
	reader, err := c.openTarget(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	key, err := reader.KeyOf(c.target.Name, c.target.Definition)
	for _, p := range c.parts {
		for _, name := range key {
			p.shared.key = append(p.shared.key, c.target.Definition.Index(name))
		}
	}
	return err
}

func (c *copyCheck) openTarget(ctx context.Context) (*database.Reader, error) {
	return database.Source{Server: c.copy.Server(), Zone: c.source.Zone, AcceptUnmapped: true}.Open(ctx)
}

func (c *copyCheck) compare(ctx context.Context) (Report, error) {
	c.sorted, c.next, c.needed = sorter{memory: c.options.Memory}, map[string]map[int32]int64{}, map[string]map[int32]int64{}
	defer c.sorted.close()
	j := &copyJudge{table: c.parts[0].shared, limit: c.options.Limit, report: newReport(c.target.Name, "")}
	for _, p := range c.parts {
		err := c.eachSent(ctx, p.table, func(row change.Row) error {
			j.report.Rows++
			return c.storeScanned(p, inSource, func(i int) ([]byte, change.State) { return row.At(p.from[i]) })
		})
		if err != nil {
			return Report{}, fmt.Errorf("read table %q: %w", p.Name, err)
		}
	}
	behind, err := c.awaitApply(ctx)
	if err == nil {
		err = c.scanTarget(ctx)
	}
	if err == nil {
		err = c.readOn(ctx)
	}
	if err == nil {
		err = c.sorted.each(func(record []byte) { j.take(parseEntry(record)) })
	}
	report := j.conclude(c.notes)
	if behind != "" {
		report = report.unconfirmed("rows disagree, but may be on their way: " + behind)
	}
	return report, err
}

func (c *copyCheck) storeScanned(p *part, side uint32, row repair.Cells) error {
	p.shared.describe(&c.entry, p.shared.lossy.ReadBack(row))
	c.entry.order = side
	return c.store(seen, 0, 0)
}

func (c *copyCheck) scanTarget(ctx context.Context) error {
	reader, err := c.openTarget(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	rows, err := reader.Table(c.target.Name, c.target.Definition)
	if err == nil {
		all := repair.Scan(ctx, rows, len(c.target.Definition.Columns), &c.throttle)
		err = all(func(row change.Row) error { return c.storeScanned(c.parts[0], inTarget, row.At) })
	}
	if err != nil {
		return fmt.Errorf("read table %q of the target: %w", c.target.Name, err)
	}
	return nil
}
