package plain

import (
	"strconv"
	"strings"

	"binrelay/shared/alteration"
	"binrelay/shared/database"
)

func (r *reader) alterClause() {
	switch {
	case r.Accept("ADD", "PARTITION"), r.Accept("REORGANIZE", "PARTITION"), r.Accept("PARTITION", "BY"), r.Accept("REMOVE", "PARTITIONING"):
		r.SkipTo()
	case r.Accept("ADD", "COLUMN", "("), r.Accept("ADD", "("):
		r.members()
	case r.Accept("ADD"):
		r.member()
	case r.Is("MODIFY", "CHANGE"):
		r.changeColumn()
	case r.Accept("DROP"):
		r.dropClause()
	case r.Accept("RENAME", "COLUMN"):
		r.rename(alteration.ChangeColumn, "RENAME COLUMN ")
	case r.Accept("RENAME", "INDEX"), r.Accept("RENAME", "KEY"):
		r.rename(alteration.RenameIndex, "RENAME INDEX ")
	case r.Accept("RENAME"):
		r.AcceptAny("TO", "AS")
		r.Renames = append(r.Renames, alteration.Rename{From: r.table, To: r.tableName()})
	case r.Accept("ALTER"):
		r.alterAttribute()
	case r.Accept("CONVERT", "TO"):
		r.add(alteration.Clause{Action: alteration.ConvertText, SQL: "CONVERT TO " + r.encoding()})
	case r.Accept("FORCE"), r.Accept("ENABLE", "KEYS"), r.Accept("DISABLE", "KEYS"):
	default:
		r.option()
	}
}

func (r *reader) add(clause alteration.Clause) {
	if clause.NewName == "" {
		clause.NewName = clause.Name
	}
	r.Clauses = append(r.Clauses, clause)
}

func (r *reader) dropClause() {
	switch {
	case r.Accept("PRIMARY", "KEY"):
		r.add(alteration.Clause{Action: alteration.DropIndex, Name: alteration.Primary, SQL: "DROP PRIMARY KEY"})
	case r.AcceptAny("INDEX", "KEY"):
		r.drop(alteration.DropIndex, "DROP INDEX ")
	case r.Accept("FOREIGN", "KEY"):
		r.drop(alteration.DropConstraint, "DROP FOREIGN KEY ")
	case r.AcceptAny("CHECK", "CONSTRAINT"):
		r.drop(alteration.DropConstraint, "DROP CONSTRAINT ")
	case r.Is("PARTITION"), r.At("SYSTEM", "VERSIONING"), r.At("PERIOD", "FOR"):
		r.Fail("it may remove rows")
	default:
		r.Accept("COLUMN")
		r.drop(alteration.DropColumn, "DROP COLUMN ")
		r.AcceptAny("RESTRICT", "CASCADE")
	}
}

func (r *reader) drop(action alteration.Action, words string) {
	r.Accept("IF", "EXISTS")
	name := r.Name()
	r.add(alteration.Clause{Action: action, Name: name, SQL: words + database.Quote(name)})
}

func (r *reader) rename(action alteration.Action, words string) {
	from := r.Name()
	r.Expect("TO")
	to := r.Name()
	r.add(alteration.Clause{Action: action, Name: from, NewName: to, SQL: words + database.Quote(from) + " TO " + database.Quote(to)})
}

// alterAttribute reads the ALTER clause of ALTER TABLE, which changes no row.
func (r *reader) alterAttribute() {
	if !r.AcceptAny("INDEX", "CHECK", "CONSTRAINT") {
		r.Accept("COLUMN")
		clause := alteration.Clause{Action: alteration.SetDefault, Name: r.Name()}
		if r.Accept("SET", "DEFAULT") {
			if value, _ := r.defaultValue(); value != "" {
				clause.SQL = "ALTER COLUMN " + database.Quote(clause.Name) + " SET DEFAULT " + value
				r.add(clause)
			}
		}
	}
	r.SkipTo(",")
}

// option keeps the character set, and passes over the options that bear on no value.
func (r *reader) option() {
	r.Accept("DEFAULT")
	switch {
	case r.Is("CHARACTER", "CHARSET", "COLLATE"):
		r.add(alteration.Clause{Action: alteration.SetOption, SQL: r.encoding()})
	case r.Accept("COMMENT"):
		r.Accept("=")
		r.add(alteration.Clause{Action: alteration.SetOption, SQL: "COMMENT " + r.text()})
	case r.AcceptAny("ENGINE", "AUTO_INCREMENT", "ROW_FORMAT", "KEY_BLOCK_SIZE", "ALGORITHM", "LOCK", "COMPRESSION", "ENCRYPTION",
		"STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES", "AVG_ROW_LENGTH", "MAX_ROWS", "MIN_ROWS", "PACK_KEYS",
		"CHECKSUM", "DELAY_KEY_WRITE", "TABLESPACE", "PAGE_COMPRESSED"):
		r.Accept("=")
		r.Skip()
	default:
		r.Fail("a clause is not known")
	}
}

func (r *reader) encoding() string {
	var words []string
	for {
		switch {
		case r.Accept("CHARACTER", "SET"), r.Accept("CHARSET"):
			words = append(words, "CHARACTER SET")
		case r.Accept("COLLATE"):
			words = append(words, "COLLATE")
		case len(words) == 0:
			r.Fail("expected a character set")
			return ""
		default:
			return strings.Join(words, " ")
		}
		r.Accept("=")
		words = append(words, database.Quote(r.Setting()))
	}
}

// member reads a column, an index or a constraint. Checks and foreign keys are
// left out, since the source has enforced them.
func (r *reader) member() {
	name := ""
	if r.Accept("CONSTRAINT") && !r.Is("PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
		name = r.Name()
	}
	switch {
	case r.Is("FOREIGN", "CHECK"):
		r.SkipTo(",", ")")
	case r.Accept("PRIMARY", "KEY"):
		r.SkipTo("(")
		r.index(alteration.Primary, "PRIMARY KEY")
	case r.Is("UNIQUE", "FULLTEXT", "SPATIAL", "INDEX", "KEY"):
		r.namedIndex(name)
	default:
		r.Accept("COLUMN")
		r.Accept("IF", "NOT", "EXISTS")
		name = r.Name()
		r.column(alteration.Clause{Action: alteration.AddColumn, Name: name, SQL: database.Quote(name)})
	}
}

func (r *reader) createIndex() {
	r.namedIndex("")
	r.SkipTo()
}

func (r *reader) namedIndex(name string) {
	head := strings.TrimSpace(r.keyword("UNIQUE", "FULLTEXT", "SPATIAL") + " INDEX")
	r.AcceptAny("INDEX", "KEY")
	r.Accept("IF", "NOT", "EXISTS")
	if !r.Is("(", "USING") {
		name = r.Name()
	}
	if name != "" {
		head += " " + database.Quote(name)
	}
	r.SkipTo("(")
	r.index(name, head)
}

// index leaves out one on an expression, which only serves queries or repeats a check of the source's.
func (r *reader) index(name, head string) {
	var parts []string
	onColumns := true
	r.Expect("(")
	for more := true; more; more = r.Accept(",") {
		if r.Is("(") {
			onColumns = false
			r.SkipTo(",", ")")
			continue
		}
		part := database.Quote(r.Name())
		if r.Accept("(") {
			part += "(" + strconv.Itoa(r.Int()) + ")"
			r.Expect(")")
		}
		parts = append(parts, strings.TrimSpace(part+" "+r.keyword("ASC", "DESC")))
	}
	r.Expect(")")
	r.SkipTo(",", ")")
	if onColumns {
		r.add(alteration.Clause{Action: alteration.AddIndex, Name: name, SQL: head + " (" + strings.Join(parts, ", ") + ")"})
	}
}

// keyword consumes and returns whichever of the words comes next, if any.
func (r *reader) keyword(words ...string) string {
	word := r.Word()
	if r.AcceptAny(words...) {
		return word
	}
	return ""
}
