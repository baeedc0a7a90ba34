package change

// Overhead estimates what the message of one of the table's rows adds to its cells.
func (d *Definition) Overhead() int {
	size := 400 // the fixed fields, and the record that holds them
	for _, column := range d.Columns {
		size += 3*len(column.Name) + len(column.FullType) + 24 // in data, mysqlType and sqlType
	}
	return size
}
