package schema

import (
	"errors"
	"slices"
	"strings"

	"binrelay/shared/change"
)

// Table is a definition with what it takes to follow DDL on it. It is never
// changed once returned. Its JSON form is stored in the catalog.
//
// Its columns are those of a row image, so they include invisible ones and the
// row_start and row_end that MariaDB adds by itself. The hidden columns behind
// functional indexes and long unique keys, which come last, are left out.
type Table struct {
	change.Definition
	// Sequence marks a MariaDB sequence.
	Sequence bool `json:"sequence,omitempty"`
	// Unknown says why there is no definition. It is empty if there is one.
	Unknown string `json:"unknown,omitempty"`
	// Charset is what new text columns inherit; empty if it is not known.
	Charset string `json:"charset,omitempty"`
	// DoubtfulLabels names the ENUM and SET columns whose labels may be others.
	// The server prints a '?' for what utf8mb3 lacks, such as an emoji, and
	// garbles labels when it changes their character set.
	DoubtfulLabels []string `json:"doubtful_labels,omitempty"`
	// VirtualJSON names the virtual JSON columns, on a server that damages them. See [DamagesVirtualJSON].
	VirtualJSON []string `json:"virtual_json,omitempty"`
	// Shadows is what earlier releases stored in place of [Schema.Temporaries]. Nothing reads it.
	Shadows int `json:"shadows,omitempty"`
	// GeneratedKey says that the first column is MySQL's generated primary key.
	GeneratedKey bool `json:"generated_key,omitempty"`
	// Versioning is set for a system-versioned table of MariaDB.
	Versioning *Versioning `json:"versioning,omitempty"`
	// Period is MariaDB's application-time period, which a key may name.
	Period *Period `json:"period,omitempty"`
}

// Versioning describes how a table keeps its history. History rows are in the
// binlog like any others, so RowEnd is part of the primary key, as in the server.
type Versioning struct {
	RowEnd string `json:"row_end"`
	// Implicit says that the server added the table's last two columns.
	Implicit bool `json:"implicit,omitempty"`
}

// Period names the two columns of a PERIOD FOR clause.
type Period struct {
	Start string `json:"start"`
	End   string `json:"end"`
}

// DamagesVirtualJSON reports whether a server logs parts of a virtual JSON column's new value
// in place of its old one. That is MySQL's bug 88791.
func DamagesVirtualJSON(mariaDB bool, version int) bool { return !mariaDB && version < 5_07_22 }

func unknown(reason string) *Table { return &Table{Unknown: reason} }

var errContradiction = errors.New("a statement contradicts the tracked definition")

// keyPart is a column of a primary key or, in MariaDB, its period.
type keyPart struct {
	name     string
	isPeriod bool
}

// setPrimaryKey writes the key as the columns are written, and completes it as
// the server does.
func (t *Table) setPrimaryKey(parts []keyPart) error {
	var names, period []string
	for _, part := range parts {
		switch {
		case !part.isPeriod:
			names = append(names, part.name)
		case t.Period == nil:
			return errContradiction
		default:
			period = []string{t.Period.End, t.Period.Start}
		}
	}
	if t.Versioning != nil && len(parts) > 0 && !containsName(names, t.Versioning.RowEnd) {
		names = append(names, t.Versioning.RowEnd)
	}
	t.PrimaryKey = nil
	for _, name := range append(names, period...) {
		i := t.Index(name)
		if i < 0 {
			return errContradiction
		}
		t.PrimaryKey = append(t.PrimaryKey, t.Columns[i].Name)
	}
	return nil
}

// checkColumns refuses what no server would have accepted.
func (t *Table) checkColumns() error {
	seen := make(map[string]bool, len(t.Columns))
	for _, c := range t.Columns {
		seen[strings.ToLower(c.Name)] = true
	}
	if len(seen) == 0 || len(seen) < len(t.Columns) {
		return errContradiction
	}
	return nil
}

// addImplicitVersioning appends the columns that MariaDB adds to a versioned
// table that declares none.
func (t *Table) addImplicitVersioning() {
	for _, name := range []string{"row_start", "row_end"} {
		t.Columns = append(t.Columns, change.Column{Name: name, Type: "timestamp", FullType: "timestamp(6)", Scale: 6})
	}
	t.Versioning = &Versioning{RowEnd: "row_end", Implicit: true}
}

// sameName compares the names of columns, which never depend on case.
func sameName(a, b string) bool { return strings.EqualFold(a, b) }

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return sameName(n, name) })
}
