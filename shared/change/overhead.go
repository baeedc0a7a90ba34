package change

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
