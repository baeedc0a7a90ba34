package schema

import (
	"slices"
	"strings"

	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
)

// Concealment is how a hidden column appears to consumers.
type Concealment struct {
	// Column has the type that it is sent with.
	Column change.Column
	// Distinct says that different values stay different, so that a unique key still holds.
	Distinct bool
}

// Conceal returns the statement's text as it applies to a table with hidden columns. Their definitions get the
// types that are sent, and lose their defaults, labels and comments. Checks and partitions that
// name them lose their values. A statement that says nothing of them stays as it is.
func (s Statement) Conceal(hidden func(column string) (Concealment, bool)) string {
	c := concealer{tokens: scan.Tokens(s.SQL, s.syntax), hidden: hidden}
	before := c.text()
	switch table := c.find(0, len(c.tokens), "TABLE", "INDEX"); {
	case c.word(table) == "INDEX":
		c.constraint(0, len(c.tokens))
	case c.word(table) == "TABLE":
		c.table(c.skipName(c.skip(table+1, "IF", "NOT", "EXISTS")), c.find(0, table, "ALTER") < table)
	}
	if after := c.text(); after != before {
		return strings.TrimSpace(after)
	}
	return s.SQL
}

// concealer edits tokens in place, so their indexes stay valid. A range is from one index up to, but not including, another.
type concealer struct {
	tokens []scan.Token
	hidden func(column string) (Concealment, bool)
}

func (c *concealer) text() string {
	var out strings.Builder
	for _, t := range c.tokens {
		out.WriteString(t.Gap + t.Text)
	}
	return out.String()
}

func (c *concealer) word(i int) string {
	if i < 0 || i >= len(c.tokens) {
		return ""
	}
	return c.tokens[i].Word
}

// skip passes those of the words that come next, in their order.
func (c *concealer) skip(i int, words ...string) int {
	for _, word := range words {
		if c.word(i) == word {
			i++
		}
	}
	return i
}

func (c *concealer) skipName(i int) int {
	for c.word(i+1) == "." {
		i += 2
	}
	return i + 1
}

// find returns the first of the words in a range that is outside parentheses, or the range's end.
// A parenthesis that opens or closes the outermost level counts as outside.
func (c *concealer) find(from, to int, words ...string) int {
	for i, depth := from, 0; i < to; i++ {
		word := c.word(i)
		if depth == 0 && slices.Contains(words, word) {
			return i
		}
		switch word {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return to
}

// closing returns the parenthesis that closes the one at open.
func (c *concealer) closing(open int) int { return c.find(open+1, len(c.tokens), ")") }

func (c *concealer) replace(from, to int, text string) {
	for i := from; i < min(to, len(c.tokens)); i++ {
		c.tokens[i] = scan.Token{}
	}
	if text != "" && from < min(to, len(c.tokens)) {
		c.tokens[from] = scan.Token{Gap: " ", Text: text}
	}
}

// beginsConstraint are the reserved words that can stand where a column's name can.
var beginsConstraint = []string{"KEY", "INDEX", "PRIMARY", "UNIQUE", "CONSTRAINT", "CHECK", "FOREIGN", "FULLTEXT", "SPATIAL", "LIKE", "PARTITION"}

func (c *concealer) hiddenAt(i int) (Concealment, bool) {
	if i >= len(c.tokens) || c.tokens[i].Name == "" || slices.Contains(beginsConstraint, c.word(i)) {
		return Concealment{}, false
	}
	return c.hidden(c.tokens[i].Name)
}

// mentions reports whether a range names a hidden column, and whether all such columns keep their values distinct.
func (c *concealer) mentions(from, to int) (found, distinct bool) {
	distinct = true
	for i := from; i < to; i++ {
		if concealment, hidden := c.hiddenAt(i); hidden {
			found, distinct = true, distinct && concealment.Distinct
		}
	}
	return found, distinct
}

// table edits what follows the table's name.
func (c *concealer) table(from int, alters bool) {
	end := c.find(from, len(c.tokens), ";")
	for i := c.find(from, end, "PARTITION"); i < end; i = c.find(i+1, end, "PARTITION") {
		if c.word(i+1) == "BY" {
			if found, _ := c.mentions(i, end); found {
				c.replace(i, end, "")
			}
			end = i
		}
	}
	if alters {
		c.each(from, end, c.alterClause)
	} else if c.word(from) == "(" {
		c.each(from+1, c.closing(from), c.member)
	}
}

// each visits the parts of a list.
func (c *concealer) each(from, to int, visit func(from, to int)) {
	for from < to {
		comma := c.find(from, to, ",")
		visit(from, comma)
		from = comma + 1
	}
}

func (c *concealer) alterClause(from, to int) {
	verb := c.find(from, to, "ADD", "MODIFY", "CHANGE", "ALTER")
	name := c.skip(verb+1, "COLUMN", "IF", "NOT", "EXISTS")
	switch word := c.word(verb); {
	case verb == to:
	case word == "ADD" && c.word(name) == "(":
		c.each(name+1, c.closing(name), c.member)
	case word == "CHANGE":
		c.member(c.skipName(name), to)
	case word != "ALTER":
		c.member(name, to)
	default:
		set := c.skipName(name)
		if _, hidden := c.hiddenAt(set - 1); hidden && c.word(set) == "SET" && c.word(set+1) == "DEFAULT" {
			c.replace(set, to, "DROP DEFAULT")
		}
	}
}

// member edits the definition of a column, a key or a check.
func (c *concealer) member(from, to int) {
	attributes := c.skipName(from)
	concealment, hidden := c.hiddenAt(attributes - 1)
	if !hidden {
		c.constraint(from, to)
		return
	}
	definition := concealment.Column.FullType
	if concealment.Column.Charset != "" {
		definition += " CHARACTER SET " + concealment.Column.Charset
	}
	position := c.find(attributes, to, "FIRST", "AFTER")
	notNull := false
	for i := c.find(attributes, position, "NULL"); i < position; i = c.find(i+1, position, "NULL") {
		notNull = notNull || c.word(i-1) == "NOT"
	}
	if notNull {
		definition += " NOT NULL"
	}
	switch key := c.word(c.find(attributes, position, "PRIMARY", "UNIQUE", "SERIAL", "KEY")); {
	case key == "PRIMARY" || key == "KEY":
		definition += " PRIMARY KEY"
	case (key == "UNIQUE" || key == "SERIAL") && concealment.Distinct:
		definition += " UNIQUE"
	}
	c.replace(attributes, position, definition)
}

// constraint edits the parts in parentheses that name a hidden column.
func (c *concealer) constraint(from, to int) {
	for open := c.find(from, to, "("); open < to; open = c.find(open, to, "(") {
		end := c.closing(open)
		found, distinct := c.mentions(open, end)
		if found && c.word(open-1) == "CHECK" {
			c.replace(open, end+1, "(1 = 1)")
		} else if found {
			c.expression(open, end)
			if unique := c.find(from, open, "UNIQUE"); unique < open && !distinct {
				c.makePlain(from, unique)
			}
		}
		open = end + 1
	}
}

// expression takes out the strings, and the prefix lengths that the columns' new types may not have.
func (c *concealer) expression(from, to int) {
	for i := from; i < to; i++ {
		if _, hidden := c.hiddenAt(i); hidden && c.word(i+1) == "(" && c.word(i+3) == ")" {
			c.replace(i+1, i+4, "")
		} else if !hidden && c.tokens[i].IsText {
			c.tokens[i].Text = "''"
		}
	}
}

// makePlain turns a unique key into an index, since masked values repeat.
func (c *concealer) makePlain(from, unique int) {
	switch first := c.word(from); first {
	case "CREATE":
		c.replace(unique, unique+1, "")
	case "CONSTRAINT", "UNIQUE":
		c.replace(from, c.skip(unique+1, "KEY", "INDEX"), "KEY")
	}
}
