package change

// Batch is what one Kafka transaction carries: changes, the tables they
// belong to, what they alter in the catalog, and the mark that ends them.
type Batch struct {
	// Follows is the id of the mark that must be current for the batch to commit.
	Follows string `json:"follows"`
	Mark    Mark   `json:"mark"`
	// Number counts the batches that one leader has sent, from 1.
	Number  uint64  `json:"number"`
	Catalog Entries `json:"catalog,omitempty"`

	// Tables holds a table once for each definition that it had in the batch.
	Tables     []Table     `json:"tables,omitempty"`
	Changes    []Change    `json:"-"`
	Statements []Statement `json:"statements,omitempty"`
	Cells      Cells       `json:"-"`
	Events     []Event     `json:"-"`
	// Messages are what the dispatcher sends in place of Changes.
	Messages []Message `json:"-"`
	// Transactions is set under messages.transactions, in the batches that come from the binlog.
	Transactions *Transactions `json:"transactions,omitempty"`
	Heartbeat    *Heartbeat    `json:"heartbeat,omitempty"`
}

// Table is a table as a run of changes knows it.
type Table struct {
	Name TableName `json:"name"`
	// Definition holds only the columns that are sent. It may be nil where the
	// table has no rows in the batch.
	Definition *Definition `json:"definition,omitempty"`
	// Fresh says that the table was just created, so no earlier row binds its key.
	Fresh bool `json:"fresh,omitempty"`
	// Gone says that the table was just dropped or renamed. It gets no topic
	// for that, so its placement is zero if it never had one.
	Gone      bool      `json:"gone,omitempty"`
	Placement Placement `json:"placement,omitzero"`
	// Outbox is set for a branch of an outbox table, whose rows are sent as events.
	Outbox *Outbox `json:"outbox,omitempty"`
	// Renamed is set by a source for the table of a statement. It stays in the source's process.
	Renamed Renamed `json:"-"`
}

// Renamed says which names a statement has changed.
type Renamed struct {
	// From is the table's name before the statement.
	From TableName
	// Columns has the new names by the old ones.
	Columns map[string]string
}

// Change is one changed row, or one statement addressed to one table.
type Change struct {
	Kind Kind
	// Joined says that the source logged this row in one event with the row before.
	Joined bool
	// Snapshot says that this Insert is an existing row, read from its table.
	Snapshot bool
	// Commit says that this is the last row that is sent of its transaction. It is set only with Event.
	Commit bool
	// Event, if not 0, counts into Batch.Events from 1.
	Event int32
	// Table indexes Batch.Tables.
	Table int32
	// Index is the row's first cell, or for DDL an index into Batch.Statements.
	Index int32
	// Time is when the source logged the change, in seconds since the epoch.
	Time int64
	// GTIDs is the executed set with this change's transaction, if the source has one.
	GTIDs string
	// Omitted, if set, is the size of a row that was too large to send to the
	// route handler. Only its key columns are present.
	Omitted int
}

// Statement is the text of a DDL change, and the table that its message names.
type Statement struct {
	Subject TableName `json:"subject"`
	SQL     string    `json:"sql"`
	// Before and After are the table on either side of the statement, for the formats that tell of it.
	Before *Shape `json:"before,omitempty"`
	After  *Shape `json:"after,omitempty"`
}

// Shape is a table as DDL found or left it.
type Shape struct {
	Name       TableName  `json:"name"`
	Charset    string     `json:"charset,omitempty"`
	Definition Definition `json:"definition"`
}

// Images returns a row change's row, and for an update the row as it was before.
func (b *Batch) Images(c Change) (row, before Row) {
	first := b.Cells.Row(int(c.Index))
	if c.Kind != Update {
		return first, Row{}
	}
	return b.Cells.Row(int(c.Index) + len(b.Tables[c.Table].Definition.Columns)), first
}

// Empty says that committing the batch would only move the mark.
func (b *Batch) Empty() bool {
	return len(b.Changes)+len(b.Messages)+len(b.Catalog) == 0 && b.Heartbeat == nil
}

// keptBytes is the most text that one batch's cells may hold on to for the next.
const keptBytes = 24 << 20

// Reset empties the batch and keeps its buffers.
func (b *Batch) Reset() {
	b.Cells.Truncate(0)
	if cap(b.Cells.Text) > keptBytes {
		b.Cells.Text = nil
	}
	clear(b.Messages) // let go of the fetches that they point into
	*b = Batch{
		Catalog:    Entries{},
		Tables:     b.Tables[:0],
		Changes:    b.Changes[:0],
		Statements: b.Statements[:0],
		Cells:      b.Cells,
		Events:     b.Events[:0],
		Messages:   b.Messages[:0],
	}
}

// Overhead estimates what the message of one of the table's rows adds to its cells.
func (d *Definition) Overhead() int {
	size := fixedOverhead
	for _, column := range d.Columns {
		size += 3*len(column.Name) + len(column.FullType) + 24 // in data, mysqlType and sqlType
	}
	return size
}

// fixedOverhead estimates a message's fixed fields, and the record that holds them.
const fixedOverhead = 400

// Size estimates the bytes of the batch's messages, as a source does when it closes a batch.
func (b *Batch) Size() int {
	overheads := make([]int, len(b.Tables))
	for i, table := range b.Tables {
		if table.Definition != nil {
			overheads[i] = table.Definition.Overhead()
		}
	}
	size := len(b.Cells.Text)
	for _, c := range b.Changes {
		if c.Kind.IsDDL() {
			size += fixedOverhead + len(b.Statements[c.Index].SQL)
		} else {
			size += overheads[c.Table] + len(c.GTIDs)
		}
	}
	for i := range b.Messages {
		size += fixedOverhead + b.Messages[i].Size()
	}
	return size
}
