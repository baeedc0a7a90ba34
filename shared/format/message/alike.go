package message

// Alike keeps the text that the messages of one event and table have in common, so that it is written
// once. That text may depend on anything in the stamp but Kind, Seq, Row, Commit and Transaction.
type Alike struct{ parts [2][]byte }

// Forget is called when the stamp or the table changes.
func (a *Alike) Forget() { a.parts[0], a.parts[1] = a.parts[0][:0], a.parts[1][:0] }

// Append appends part 0 or 1, and calls write only if it does not have that yet. A nil Alike keeps nothing.
func (a *Alike) Append(dst []byte, part int, write func(dst []byte) []byte) []byte {
	if a == nil {
		return write(dst)
	}
	if len(a.parts[part]) == 0 {
		a.parts[part] = write(a.parts[part])
	}
	return append(dst, a.parts[part]...)
}
