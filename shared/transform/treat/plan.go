package treat

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/rules"
)

// Plan is the transforms of one table under one definition. It implements change.Treatment.
// It never changes once it is made, so any goroutine may use it.
type Plan struct {
	Subject
	// Hidden lists the columns that are read but not sent as they are, in their order.
	Hidden []Hidden
	// Err, if set, is why no row of the table may be sent.
	Err error

	read, sent *change.Definition
	conditions []func(change.RowChange) bool
	// filtered indexes the columns that the conditions read.
	filtered []int
	// canonical has the conditions in a form that a renamed column does not change.
	canonical []string
}

// Hidden is a column that is read, but not sent as it is.
type Hidden struct {
	Hiding
	// Index is its place among the columns that are read.
	Index int
}

// PlanOf returns nil if no transform applies. The definition may be nil.
func PlanOf(definition *change.Definition) *Plan {
	if definition == nil {
		return nil
	}
	plan, _ := definition.Treatment.(*Plan)
	return plan
}

// Sent implements change.Treatment.
func (p *Plan) Sent() *change.Definition { return p.sent }

// Read is the definition that has the plan.
func (p *Plan) Read() *change.Definition { return p.read }

// MarshalJSON fails, so that a batch which has missed its transforms cannot be sent to a function.
func (p *Plan) MarshalJSON() ([]byte, error) {
	return nil, fmt.Errorf("the transforms of table %q have not been applied", p.Name)
}

func (p *Plan) refuse(err error) { p.Err = cmp.Or(p.Err, err) }

func (p *Plan) compileFilter() {
	index := func(name string) int { return p.find(p.read, name) }
	oldestName := func(name string) string { return strings.ToLower(p.namesOf(p.read.Columns[index(name)].Name)[0]) }
	for _, entry := range p.Entries {
		if entry.Where.IsZero() || entry.Where.IsTrue() {
			continue
		}
		uses := entry.Uses()
		if i := slices.IndexFunc(uses, func(use rules.Use) bool { return use.Action == rules.Filter && index(use.Column) < 0 }); i >= 0 {
			p.refuse(p.unknown(entry, uses[i]))
			continue
		}
		meets, err := entry.Where.Compile(p.read, index)
		if err != nil {
			p.refuse(fault.Permanentf("%s: in table %q, %w", entry.Setting("where"), p.Name, err))
			continue
		}
		p.conditions, p.canonical = append(p.conditions, meets), append(p.canonical, entry.Where.Canonical(oldestName))
	}
	p.filtered = p.filteredBy(p.read)
}

// Filters reports whether the table has a condition.
func (p *Plan) Filters() bool { return len(p.conditions) > 0 }

// NeedsLabels reports whether what is sent depends on the labels of a column that is read.
func (p *Plan) NeedsLabels(column string) bool {
	action := p.HidingOf(column).Action
	return slices.Contains(p.filtered, p.read.Index(column)) || p.sent.Index(column) >= 0 && (action == rules.Hash || action == rules.KeepLast)
}

// Admits implements change.Treatment.
func (p *Plan) Admits(row change.Row) bool { return p.admits(change.RowChange{Row: row}) }

// Distinguishes implements change.Treatment.
func (p *Plan) Distinguishes(column string) bool {
	action := p.HidingOf(column).Action
	return p.sent.Index(column) >= 0 && (action == rules.Filter || action == rules.Hash)
}

func (p *Plan) admits(row change.RowChange) bool {
	if p.Err != nil {
		return false
	}
	for _, meets := range p.conditions {
		if !meets(row) {
			return false
		}
	}
	return true
}

// ErrPartial says that a row image lacks a column which the filter needs.
var ErrPartial = errors.New("the binlog lacks a column")

// Sift filters the change whose images are the last of the cells, from first on. It returns what the change is
// to a consumer, or 0 if it is nothing. An update that leaves the filter becomes a delete, and one that
// enters becomes an insert. The image that lies outside the filter is then taken out of the cells.
func (p *Plan) Sift(kind change.Kind, cells *change.Cells, first int) (change.Kind, error) {
	columns, old := len(p.read.Columns), cells.Row(first)
	for _, i := range p.filtered {
		if _, state := old.At(i); state == change.Absent {
			return 0, fmt.Errorf("%w, %q, which its filter reads", ErrPartial, p.read.Columns[i].Name)
		}
	}
	was := p.Admits(old)
	if kind != change.Update {
		if was {
			return kind, nil
		}
		return 0, nil
	}
	update := change.RowChange{Row: cells.Row(first + columns), Before: old}
	switch is := p.admits(update); {
	case was && is:
		return change.Update, nil
	case was:
		cells.Truncate(first + columns)
		return change.Delete, nil
	case is:
		return change.Insert, p.keepNewRow(update, cells, first)
	default:
		return 0, nil
	}
}

// keepNewRow puts the whole of an update's new row in place of its two images.
func (p *Plan) keepNewRow(update change.RowChange, cells *change.Cells, first int) error {
	var whole change.Cells
	for i, column := range p.read.Columns {
		text, state := update.At(i)
		if state == change.Absent {
			return fmt.Errorf("%w, %q, of a row that enters its filter", ErrPartial, column.Name)
		}
		whole.Text = append(whole.Text, text...)
		whole.Close(state)
	}
	cells.Truncate(first)
	cells.AppendCells(whole.Row(0), 0, whole.Len())
	return nil
}

// Growth is the most bytes that hashes and masks add to a change's cells.
func (p *Plan) Growth() (bytes int) {
	const images = 2
	for _, hidden := range p.Hidden {
		bytes += images * len(hidden.Text)
		if hidden.Action == rules.Hash {
			bytes += images * hashLength
		}
	}
	return bytes
}

// Followed describes each transform for which an earlier name of the table or of a column matters.
func (p *Plan) Followed() (notes []string) {
	for _, entry := range p.Entries {
		if !entry.Matches(p.Name) {
			notes = append(notes, fmt.Sprintf("transforms[%d] applies because the table was renamed or copied from one that it matches", entry.Index))
		}
		for _, use := range entry.Uses() {
			for _, column := range slices.Sorted(maps.Keys(p.Earlier)) {
				switch {
				case strings.EqualFold(column, use.Column) || !containsFold(p.Earlier[column], use.Column):
				case use.Action == rules.Filter && p.read.Index(use.Column) >= 0:
					notes = append(notes, fmt.Sprintf("transforms[%d].where reads the column that has taken the name %q, and not %q, which had it; "+
						"check with `binrelay verify` that the topic still matches", entry.Index, use.Column, column))
				default:
					notes = append(notes, fmt.Sprintf("transforms[%d].%s applies to column %q because it was %q", entry.Index, use.Action, column, use.Column))
				}
			}
		}
	}
	return notes
}
