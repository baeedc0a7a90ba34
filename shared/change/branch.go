package change

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The branches that stand for no value. No value's branch begins with a parenthesis.
const (
	// NullBranch has the rows whose routing column is NULL.
	NullBranch = "(null)"
	// OnlyBranch has the rows that no column routes: all events of an outbox with one
	// topic, or the rows with new values once the rule no longer names a column.
	OnlyBranch = "(all)"
)

// longestBranch is the most bytes of a value that its branch repeats.
const longestBranch = 100

var plainBranch = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// BranchOf names the branch of a routing column's value: the value itself if it is short and plain, and
// otherwise a quotation. The result is part of the stored format, so it must be the same in every release.
func BranchOf(value []byte) string {
	if len(value) > longestBranch {
		return fmt.Sprintf("%+q%.16x", value[:longestBranch], sha256.Sum256(value))
	}
	if plainBranch.Match(value) {
		return string(value)
	}
	// In ASCII, since what counts as printable changes with the version of Unicode.
	return strconv.QuoteToASCII(string(value))
}

// Whole is the name of the table that a branch belongs to. A table's own name stays as it is.
func (n TableName) Whole() TableName { return n.On("") }

// On is the name of one of the table's branches.
func (n TableName) On(branch string) TableName {
	n.Branch = branch
	return n
}

// Label is String for people, with the branch if there is one: shop.orders[eu].
func (n TableName) Label() string {
	if n.Branch == "" {
		return n.String()
	}
	return n.String() + "[" + n.Branch + "]"
}

// Routing says how a table's rows are divided among its branches. It is never changed once
// shared. Its JSON form is stored, in the pin of the whole table.
type Routing struct {
	// Column is the present name of the routing column, and Asked is its name in the rule. Only an outbox may have none.
	Column string `json:"column,omitempty"`
	Asked  string `json:"asked,omitempty"`
	// Outbox is set if the table's rows are events.
	Outbox *Outbox `json:"outbox,omitempty"`
}

// Outbox names the columns that make an event's message.
type Outbox struct {
	Key     string `json:"key"`
	Payload string `json:"payload"`
	// Headers has a column for each header's name.
	Headers map[string]string `json:"headers,omitempty"`
}

// Branches lists, by table and in order, the names of the branches that have a pin. Retired ones are among them.
func (p Pins) Branches() map[TableName][]TableName {
	branches := map[TableName][]TableName{}
	for name := range p {
		if name.Branch != "" {
			branches[name.Whole()] = append(branches[name.Whole()], name)
		}
	}
	for _, names := range branches {
		slices.SortFunc(names, TableName.Compare)
	}
	return branches
}

// TopicsOf lists, in order, the topics that a table's rows go to: its own, or those of its branches. None is retired.
func (p Pins) TopicsOf(table TableName) (topics []string) {
	if own := p[table]; own.Routing == nil {
		if own.Topic == "" || own.Retired {
			return nil
		}
		return []string{own.Topic}
	}
	for name, pin := range p {
		if name.Whole() == table && name.Branch != "" && !pin.Retired {
			topics = append(topics, pin.Topic)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// WithBranches returns the tables, each routed one followed by its pinned branches.
func WithBranches(tables []Table, pins Pins) []Table {
	branches := pins.Branches()
	all := make([]Table, 0, len(tables))
	for _, table := range tables {
		all = append(all, table)
		routing := pins[table.Name].Routing
		if routing == nil {
			continue
		}
		for _, name := range branches[table.Name] {
			all = append(all, Table{Name: name, Definition: table.Definition, Outbox: routing.Outbox})
		}
	}
	return all
}

// Uses reports whether a column is part of an event's message.
func (o *Outbox) Uses(column string) bool {
	is := func(name string) bool { return strings.EqualFold(name, column) }
	return is(o.Key) || is(o.Payload) || slices.ContainsFunc(slices.Collect(maps.Values(o.Headers)), is)
}
