package routing

import (
	"errors"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// ErrPartial says that a row cannot be routed, because the binlog has only some of its columns.
var ErrPartial = errors.New("the binlog lacks a column")

// split is the work on one batch.
type split struct {
	*Router
	batch *change.Batch
	pins  change.Pins
	// sources has one for each table that the batch came with.
	sources []source
	// branches lists, by table, those that have a pin or have been met in the batch. It is nil until it is needed.
	branches map[change.TableName][]change.TableName
	out      []change.Change
}

// source is a routed table under one definition. It is zero until the table has a row.
type source struct {
	// column indexes the routing column, or is -1 if there is none.
	column int
	// byCell has the index in the batch of each value's branch, and null that of NULL's, or 0.
	byCell map[string]int32
	null   int32
	// rest is the index of change.OnlyBranch, or 0.
	rest int32
}

func (s *split) run() (err error) {
	for _, c := range s.batch.Changes {
		switch routing := s.batch.Tables[c.Table].Placement.Routing; {
		case routing == nil:
			s.out = append(s.out, c)
		case c.Kind.IsDDL():
			s.spread(c)
		case routing.Outbox != nil:
			err = s.event(c, routing.Outbox)
		default:
			err = s.row(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// spread gives a statement to each of the table's branches, so that every topic with its rows learns of it.
func (s *split) spread(c change.Change) {
	table := s.batch.Tables[c.Table]
	// The rows of a renamed table are in the topics of its old name, which a later TRUNCATE must reach.
	if from := table.Renamed.From; from != table.Name && table.Placement.Routing.Outbox == nil && s.pins[from].Routing != nil {
		for _, name := range s.branchesOf(from) {
			if !s.pins[name].Retired {
				s.meet(table.Name.On(name.Branch))
			}
		}
	}
	s.out = append(s.out, c)
	for _, name := range s.branchesOf(table.Name) {
		c.Table = s.addTable(table, name)
		s.out = append(s.out, c)
	}
}

func (s *split) branchesOf(table change.TableName) []change.TableName {
	if s.branches == nil {
		s.branches = s.pins.Branches()
		// A repeat must meet a claimed branch where the first try did, or earlier DDL would get one more message and number.
		for whole, names := range s.branches {
			s.branches[whole] = slices.DeleteFunc(names, func(name change.TableName) bool { return s.pins[name].Claimed })
		}
	}
	return s.branches[table]
}

// meet adds a branch to those of its table.
func (s *split) meet(name change.TableName) {
	known := s.branchesOf(name.Whole())
	if i, found := slices.BinarySearchFunc(known, name, change.TableName.Compare); !found {
		s.branches[name.Whole()] = slices.Insert(known, i, name)
	}
}

func (s *split) addTable(whole change.Table, name change.TableName) int32 {
	s.batch.Tables = append(s.batch.Tables, change.Table{
		Name: name, Definition: whole.Definition, Fresh: whole.Fresh, Gone: whole.Gone, Outbox: whole.Placement.Routing.Outbox,
	})
	return int32(len(s.batch.Tables) - 1)
}

// event keeps an outbox's inserts. A delete only tidies the table.
func (s *split) event(c change.Change, columns *change.Outbox) error {
	table := s.batch.Tables[c.Table]
	if c.Kind == change.Update {
		s.warn(table.Name, "updates of an outbox table are dropped; insert a new event instead")
	}
	if c.Kind != change.Insert {
		return nil
	}
	row, _ := s.batch.Images(c)
	for i, column := range table.Definition.Columns {
		if _, state := row.At(i); state == change.Absent && columns.Uses(column.Name) {
			return partial(table, i)
		}
	}
	c.Joined = false // the row before may have been dropped
	return s.row(c)
}

// row gives a change to its branch. An update of the routing column becomes a delete in one branch and an insert in another.
func (s *split) row(c change.Change) error {
	var update change.RowChange
	update.Row, update.Before = s.batch.Images(c)
	to, err := s.branchOf(c.Table, &update)
	from := to
	if c.Kind == change.Update && err == nil {
		from, err = s.branchOf(c.Table, &change.RowChange{Row: update.Before})
	}
	if err == nil && from != to {
		leaving := c
		leaving.Kind, leaving.Table, leaving.Commit = change.Delete, from, false
		s.out = append(s.out, leaving)
		c.Kind, c.Joined = change.Insert, true
		c.Index, err = s.newRow(c, &update)
	}
	c.Table = to
	s.out = append(s.out, c)
	return err
}

// newRow returns the first cell of an update's new row. If that image is partial, it appends a whole one.
func (s *split) newRow(c change.Change, update *change.RowChange) (int32, error) {
	table, cells := &s.batch.Tables[c.Table], &s.batch.Cells
	columns, whole := len(table.Definition.Columns), true
	for i := range columns {
		_, state := update.Row.At(i)
		whole = whole && state != change.Absent
	}
	if whole {
		return c.Index + int32(columns), nil
	}
	first := cells.Len()
	for i := range columns {
		text, state := update.At(i)
		if state == change.Absent {
			return 0, partial(*table, i)
		}
		cells.Text = append(cells.Text, text...)
		cells.Close(state)
	}
	return int32(first), nil
}

// branchOf returns the index of a row's branch among the batch's tables, and adds the branch if it is new there.
func (s *split) branchOf(index int32, row *change.RowChange) (_ int32, err error) {
	from, table := &s.sources[index], &s.batch.Tables[index]
	if from.byCell == nil {
		*from = source{column: table.Definition.Index(table.Placement.Routing.Column), byCell: map[string]int32{}}
	}
	text, state := []byte(nil), change.Null
	if from.column >= 0 {
		text, state = row.At(from.column)
	}
	switch state {
	case change.Absent:
		return 0, partial(*table, from.column)
	case change.Null:
		if from.null == 0 {
			from.null, err = s.open(*table, from, text, state)
		}
		return from.null, err
	default:
		to, known := from.byCell[string(text)]
		if !known {
			to, err = s.open(*table, from, text, state)
			from.byCell[string(text)] = to
		}
		return to, err
	}
}

// open adds a value's branch to the batch. It refuses too many at once, where the ddl handler would first have to be sent them all.
func (s *split) open(table change.Table, from *source, text []byte, state change.State) (int32, error) {
	name := table.Name.On(change.OnlyBranch)
	if from.column >= 0 {
		name.Branch = Branch(&table.Definition.Columns[from.column], text, state)
	}
	if s.hasTopic(name) {
		return s.addTable(table, name), nil
	}
	// Once new values share a branch they go on doing so, or a restored rule would move their rows.
	if rest := table.Name.On(change.OnlyBranch); from.rest != 0 || s.hasTopic(rest) || s.rule(&table).RoutingColumn() == "" {
		if from.rest == 0 {
			s.meet(rest)
			from.rest = s.addTable(table, rest)
		}
		return from.rest, nil
	}
	s.meet(name)
	isRetired := func(other change.TableName) bool { return s.pins[other].Retired && other != name }
	if known := s.branches[table.Name]; len(known) > s.topics.Max && len(slices.DeleteFunc(slices.Clone(known), isRetired)) > s.topics.Max {
		return 0, fault.Permanentf("column %q of table %q has more values than topics.max (%d) allows topics; "+
			"raise topics.max, or leave the rows with further values out with a condition in transforms", table.Placement.Routing.Column, table.Name, s.topics.Max)
	}
	return s.addTable(table, name), nil
}

func (s *split) hasTopic(name change.TableName) bool {
	pin, pinned := s.pins[name]
	return pinned && !pin.Retired && !pin.Claimed
}

func partial(table change.Table, column int) error {
	return fault.Permanentf("%w, %q, without which a row of table %q cannot be routed; make the session that wrote it use binlog_row_image=FULL, "+
		"and step over the transaction with `binrelay checkpoint skip`", ErrPartial, table.Definition.Columns[column].Name, table.Name)
}
