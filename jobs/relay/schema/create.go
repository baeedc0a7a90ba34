package schema

import (
	"cmp"
	"errors"
	"fmt"

	"binrelay/jobs/relay/schema/coltype"
	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
)

// creation is CREATE TABLE or CREATE SEQUENCE.
type creation struct {
	table              change.TableName
	syntax             scan.Syntax
	ifAbsent, replaces bool
	// problem says why the statement does not give the definition.
	problem string
	// printed says that the server may have written the text.
	printed bool
	// copiesTemporary says that the text may stand for LIKE a temporary table.
	// The server then leaves out the character set, although it copies that too.
	copiesTemporary bool
	like            *change.TableName
	columns         []columnSpec
	primaryKey      []keyPart
	period          *Period
	options         tableOptions
}

// ReadCreateTable reads what SHOW CREATE TABLE prints, under an empty sql_mode
// and over a utf8mb4 connection, for a table or a MariaDB sequence.
func (d Dialect) ReadCreateTable(showCreateTable string) (*Table, error) {
	st := d.newReader(Query{Text: []byte(showCreateTable)}, readStatus(nil)).statement()
	c, ok := st.effect.(*creation)
	if !ok || c.like != nil {
		return nil, errors.New("read table definition: not a CREATE TABLE with columns")
	}
	c.printed = true
	t, err := c.build("")
	if err != nil {
		return nil, fmt.Errorf("read definition of %s: %w", c.table.Table, err)
	}
	return t, nil
}

func (r *reader) createTable(replaces bool) Statement {
	c := r.creation(replaces)
	if r.Failure() != "" {
		return r.unreadable()
	}
	st := Statement{Kind: change.CreateTable, Tables: []change.TableName{c.table}, effect: c}
	switch {
	case r.Accept("LIKE"), r.Accept("(", "LIKE"):
		c.like = new(r.tableName())
	case r.selects():
		st.Writes, c.problem = st.Tables, "its columns come from a SELECT logged as a statement"
	default:
		r.tableBody(c)
	}
	if r.Failure() != "" {
		c.problem = r.reason()
	}
	if c.options.sequence != nil && *c.options.sequence {
		return Statement{effect: c}
	}
	return st
}

func (r *reader) creation(replaces bool) *creation {
	ifAbsent := r.Accept("IF", "NOT", "EXISTS")
	return &creation{table: r.tableName(), syntax: r.Syntax(), printed: r.printed, replaces: replaces, ifAbsent: ifAbsent && !r.status.hasXID}
}

// selects looks ahead for a query that fills the new table. No other part of
// CREATE TABLE may hold SELECT or TABLE, at any depth.
func (r *reader) selects() bool {
	for ahead := r.Scanner; !ahead.Done(); {
		switch {
		case ahead.Is("SELECT", "TABLE"):
			return true
		case ahead.Accept("VALUES"):
			if ahead.Is("ROW", "(") {
				return true
			}
		case ahead.Accept("."):
			ahead.Skip() // a reserved word is a name here
		case !ahead.Accept("("):
			ahead.Skip()
		}
	}
	return false
}

func (r *reader) tableBody(c *creation) {
	r.Expect("(")
	for more := true; more; more = r.Accept(",") {
		if !r.atConstraint() {
			c.columns = append(c.columns, r.columnSpec())
			continue
		}
		switch k := r.constraint(); {
		case k.primaryKey != nil:
			c.primaryKey = k.primaryKey
		case k.period != nil:
			c.period = k.period
		}
	}
	r.Expect(")")
	for !r.Done() && !r.Is("PARTITION") {
		r.tableOption(&c.options)
		r.Accept(",")
	}
}

// sequenceColumns are the same for every sequence. They are never captured.
const sequenceColumns = `(next_not_cached_value bigint(21), minimum_value bigint(21), maximum_value bigint(21),
	start_value bigint(21), increment bigint(21), cache_size bigint(21) unsigned, cycle_option tinyint(1) unsigned,
	cycle_count bigint(21)) SEQUENCE=1`

func (r *reader) createSequence(replaces bool) Statement {
	c := r.creation(replaces)
	if r.Failure() != "" {
		return r.unreadable()
	}
	r.Scanner = scan.New([]byte(sequenceColumns), r.Syntax())
	r.tableBody(c)
	return Statement{effect: c}
}

func (c *creation) reshapes() ([]change.TableName, []string) { return []change.TableName{c.table}, nil }

func (c *creation) apply(d *draft) {
	if c.ifAbsent && d.table(c.table) != nil {
		return
	}
	if c.like != nil && c.problem == "" {
		d.setTable(c.table, d.copyOf(*c.like))
		return
	}
	t, err := c.build(d.charsetOf(c.table.Database))
	if err != nil {
		t = unknown(err.Error())
	}
	d.setTable(c.table, t)
}

func (d *draft) copyOf(name change.TableName) *Table {
	original := d.table(name)
	if original == nil || original.Unknown != "" || d.meansTemporary(name) {
		return unknown("it is a copy of a table whose definition is not known")
	}
	return original
}

func (c *creation) build(inherited string) (*Table, error) {
	if c.problem != "" || len(c.columns) == 0 {
		return nil, errors.New(cmp.Or(c.problem, "it has no columns"))
	}
	t := &Table{Charset: c.options.charset, Period: c.period, Sequence: c.options.sequence != nil && *c.options.sequence}
	hidden := c.printed && hidesTableOptions(c.syntax.Mode) || c.copiesTemporary && !mapsShowCharsets(c.syntax)
	if t.Charset == "" && !hidden || t.Charset == coltype.DefaultCharset {
		t.Charset = inherited
	}
	key, versioned := c.primaryKey, c.options.versioned
	for _, spec := range c.columns {
		column, err := spec.typ.Column(spec.name, coltype.Setting{Syntax: c.syntax, Charset: t.Charset})
		doubtful := errors.Is(err, coltype.ErrDoubtfulLabels)
		if err != nil && !doubtful {
			return nil, err
		}
		t.Columns = append(t.Columns, column)
		if doubtful || c.printed && coltype.MayHaveLostLabels(column) {
			t.DoubtfulLabels = append(t.DoubtfulLabels, column.Name)
		}
		if spec.isDamaged(column, c.syntax) {
			t.VirtualJSON = append(t.VirtualJSON, column.Name)
		}
		if spec.primary {
			key = []keyPart{{name: spec.name}}
		}
		if spec.rowEnd {
			t.Versioning = &Versioning{RowEnd: spec.name}
		}
		versioned = versioned || spec.versioned
	}
	if versioned && t.Versioning == nil {
		t.addImplicitVersioning()
	}
	if err := t.checkColumns(); err != nil {
		return nil, err
	}
	if err := t.setPrimaryKey(key); err != nil {
		return nil, err
	}
	t.GeneratedKey = t.hasGeneratedKey(c.columns[0])
	return t, nil
}
