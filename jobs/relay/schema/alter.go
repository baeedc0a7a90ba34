package schema

import (
	"cmp"
	"errors"
	"slices"

	"binrelay/jobs/relay/schema/coltype"
	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
)

// alteration is ALTER TABLE, with its clauses sorted as the server sorts them:
// it does not run them in turn, but makes one new table from them all.
type alteration struct {
	table           change.TableName
	ifExists        bool
	kind            change.Kind
	syntax          scan.Syntax
	status          status
	defaultDatabase string
	// problem says why the statement could not be read to its end.
	problem string

	columns     []columnClause
	drops       []columnRef
	renames     []columnRename
	constraints []constraint
	options     tableOptions
	convertTo   string

	dropsKey, dropsVersioning, dropsPeriod bool
	// altersRowID is ALTER COLUMN on a generated key, which may make it visible.
	altersRowID bool

	newName *change.TableName
	// partner is the table that a partition is exchanged with, becomes or comes from.
	partner                      *change.TableName
	createsPartner, dropsPartner bool
}

// columnClause is ADD, CHANGE or MODIFY.
type columnClause struct {
	columnSpec
	// replaces is empty for ADD.
	replaces string
	// optional is IF EXISTS, or for ADD, IF NOT EXISTS.
	optional bool
}

// columnRef names a column as it was before the statement.
type columnRef struct {
	name     string
	optional bool
}

type columnRename struct {
	columnRef
	to string
}

// changesDefinition is false for indexes, checks, defaults and partitions.
func (a *alteration) changesDefinition() bool {
	return len(a.columns)+len(a.drops)+len(a.renames)+len(a.constraints) > 0 || a.options != tableOptions{} ||
		a.convertTo != "" || a.dropsKey || a.dropsVersioning || a.dropsPeriod || a.altersRowID || a.problem != ""
}

func (a *alteration) reshapes() (tables []change.TableName, _ []string) {
	if a.changesDefinition() || a.newName != nil {
		tables = append(tables, a.table)
	}
	if a.newName != nil {
		tables = append(tables, *a.newName)
	}
	if a.createsPartner || a.dropsPartner {
		tables = append(tables, *a.partner)
	}
	return tables, nil
}

func (a *alteration) apply(d *draft) {
	t := d.table(a.table)
	switch {
	case t == nil && a.ifExists:
		return
	case t == nil:
		t = unknown("it was altered, but its creation was not seen")
	case t.Unknown != "":
	case a.problem != "":
		t = unknown(a.problem)
	case a.changesDefinition():
		var err error
		if t, err = a.rebuild(t, d); err != nil {
			t = unknown(err.Error())
		}
	}
	d.setTable(a.table, nil)
	d.setTable(*cmp.Or(a.newName, &a.table), t)
	switch {
	case a.createsPartner:
		d.setTable(*a.partner, t)
	case a.dropsPartner:
		d.setTable(*a.partner, nil)
	}
}

func (a *alteration) rebuild(old *Table, d *draft) (*Table, error) {
	charset, convertTo := a.charsets(old, d)
	if a.convertTo != "" && (a.options.bareCollation || a.options.charset != "" && charset != convertTo) {
		return nil, errors.New("CONVERT TO came with another character set, which servers settle differently")
	}
	t := &Table{Sequence: *cmp.Or(a.options.sequence, &old.Sequence), Charset: charset}
	if a.convertTo != "" {
		t.Charset = convertTo
	}
	setting := coltype.Setting{Syntax: a.syntax, Charset: t.Charset, Converting: a.convertTo != ""}
	slots, err := a.layOut(old)
	if err != nil {
		return nil, err
	}
	if slots, t.GeneratedKey, err = a.keepGeneratedKeyFirst(old, slots); err != nil {
		return nil, err
	}
	for _, s := range slots {
		column, err := s.column(setting)
		doubtful := errors.Is(err, coltype.ErrDoubtfulLabels)
		if err != nil && !doubtful {
			return nil, err
		}
		t.Columns = append(t.Columns, column)
		if doubtful || s.clause == nil && slices.Contains(old.DoubtfulLabels, s.old.Name) {
			t.DoubtfulLabels = append(t.DoubtfulLabels, column.Name)
		}
		if s.isDamaged(column, old, a.syntax) {
			t.VirtualJSON = append(t.VirtualJSON, column.Name)
		}
	}
	if err := a.carryVersioning(t, old, slots); err != nil {
		return nil, err
	}
	a.carryPeriod(t, old, slots)
	if err := t.checkColumns(); err != nil {
		return nil, err
	}
	key, err := a.primaryKey(old, slots)
	if err != nil {
		return nil, err
	}
	return t, t.setPrimaryKey(key)
}

// charsets returns the table's character set by its options, and that of CONVERT TO. Either is empty if it is not known.
func (a *alteration) charsets(old *Table, d *draft) (charset, convertTo string) {
	charset, convertTo = cmp.Or(a.options.charset, old.Charset), a.convertTo
	if charset == coltype.DefaultCharset {
		charset = d.charsetOf(a.table.Database)
	}
	switch {
	case a.convertsToSessionDefault():
		convertTo = a.sessionDefault(d)
	case convertTo == coltype.DefaultCharset:
		convertTo = d.charsetOf(a.table.Database)
	}
	return charset, convertTo
}

func (a *alteration) convertsToSessionDefault() bool {
	return a.convertTo == coltype.DefaultCharset && !settlesDefaultsLate(a.syntax)
}

// sessionDefault returns the session's character_set_database, which is set by USE
// and does not follow another session's ALTER DATABASE.
func (a *alteration) sessionDefault(d *draft) string {
	switch db := d.database(a.defaultDatabase); {
	case a.status.hasDatabaseCharset:
		return a.status.databaseCharset
	case a.defaultDatabase == "":
		return a.status.serverCharset
	case db != nil && db.AlteredBy != Session{} && db.AlteredBy != d.session && !mapsShowCharsets(a.syntax):
		return ""
	default:
		return d.charsetOf(a.defaultDatabase)
	}
}

func (a *alteration) carryVersioning(t, old *Table, slots layout) error {
	declared := slices.IndexFunc(slots, func(s slot) bool { return s.clause != nil && s.clause.rowEnd })
	switch {
	case a.dropsVersioning:
	case declared >= 0:
		t.Versioning = &Versioning{RowEnd: slots[declared].name}
	case old.Versioning != nil && !old.Versioning.Implicit:
		if t.Versioning = (&Versioning{RowEnd: slots.successor(old.Versioning.RowEnd)}); t.Versioning.RowEnd == "" {
			return errors.New("its system-versioning columns were hidden where they stand")
		}
	case old.Versioning != nil || a.options.versioned:
		t.addImplicitVersioning()
	}
	return nil
}

func (a *alteration) carryPeriod(t, old *Table, slots layout) {
	if old.Period != nil && !a.dropsPeriod {
		t.Period = &Period{Start: slots.successor(old.Period.Start), End: slots.successor(old.Period.End)}
	}
	for _, c := range a.constraints {
		t.Period = cmp.Or(t.Period, c.period)
	}
}

// primaryKey returns the key that the statement adds, or what is left of the old.
func (a *alteration) primaryKey(old *Table, slots layout) ([]keyPart, error) {
	var kept []keyPart
	for _, name := range old.PrimaryKey {
		isRowEnd := old.Versioning != nil && name == old.Versioning.RowEnd
		if now := slots.successor(name); now != "" && !a.dropsKey && (!isRowEnd || !a.dropsVersioning) {
			kept = append(kept, keyPart{name: now})
		}
	}
	added := a.addedKey(old)
	switch {
	case added == nil:
		return kept, nil
	case kept == nil:
		return added, nil
	default:
		return nil, errContradiction
	}
}

func (a *alteration) addedKey(old *Table) []keyPart {
	hadKey := len(old.PrimaryKey) > 0
	for _, c := range a.constraints {
		if c.primaryKey != nil && (!c.ifAbsent || !hadKey) {
			return c.primaryKey
		}
	}
	for _, c := range a.columns {
		if c.primary && (!c.optional || !hadKey) {
			return []keyPart{{name: c.name}}
		}
	}
	return nil
}
