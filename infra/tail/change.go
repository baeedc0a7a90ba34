package tail

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/feed"
	"binrelay/shared/format/message"
)

// shownRunes is how much of a value a line shows.
const shownRunes = 200

// Change is one row or statement of a message, whatever its format.
type Change struct {
	change.TableName
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Seq       uint64 `json:"seq"`
	// Time is when MySQL logged it.
	Time time.Time `json:"time"`
	// Kind is INSERT, UPDATE, DELETE, SNAPSHOT, DDL or UNREADABLE.
	Kind string `json:"kind"`
	// Data and Old have the values as the message formats them. Old has only what an update changed.
	Data  Fields `json:"data,omitempty"`
	Old   Fields `json:"old,omitempty"`
	SQL   string `json:"sql,omitempty"`
	Error string `json:"error,omitempty"`
}

// Fields are a row's values in the order of its columns.
type Fields []message.Field

// MarshalJSON writes an object.
func (f Fields) MarshalJSON() ([]byte, error) {
	members := make([]string, len(f))
	for i, field := range f {
		name, _ := json.Marshal(field.Name) // a string cannot fail
		members[i] = string(name) + ":" + field.Value.Raw
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

var rowKinds = map[change.Kind]string{change.Insert: "INSERT", change.Update: "UPDATE", change.Delete: "DELETE"}

// changesAt returns the table's changes in the record at the cursor.
func (t *Tail) changesAt(at *feed.Cursor) (changes []Change) {
	c := Change{TableName: t.Table, Partition: at.Number, Offset: at.Offset(), Time: at.Head().Time.UTC()}
	m, err := at.Message()
	if err != nil {
		c.Kind, c.Error = "UNREADABLE", err.Error()
		return []Change{c}
	}
	c.Seq, c.Time = m.Seq, time.Unix(m.Time, 0).UTC()
	// A table's DDL may name its successor, or only its database.
	ownDDL := m.Kind.IsDDL() && (!t.shared || m.Table == change.TableName{Database: t.Table.Database})
	switch {
	case m.Tombstone || m.Table != t.Table && !ownDDL:
		return nil
	case m.Kind.IsDDL():
		c.Kind, c.SQL = "DDL", m.SQL
		return []Change{c}
	case m.Snapshot:
		c.Kind = "SNAPSHOT"
	default:
		c.Kind = rowKinds[m.Kind]
	}
	for _, row := range m.Rows {
		c.Data, c.Old = row.Data, row.Old
		changes = append(changes, c)
	}
	return changes
}

// String is one line, in which no control character can reach a terminal.
func (c Change) String() string {
	var line strings.Builder
	fmt.Fprintf(&line, "%s  partition %d offset %d  %-6s", c.Time.Format(time.RFC3339), c.Partition, c.Offset, c.Kind)
	for i, field := range c.Data {
		line.WriteString("  " + word(field.Name) + "=")
		if old := message.Find(c.Old, field.Name, i); old.Exists() {
			line.WriteString(show(old) + " -> ")
		}
		line.WriteString(show(field.Value))
	}
	if text := c.SQL + c.Error; text != "" {
		if strings.ContainsFunc(text, isHidden) {
			text = strconv.QuoteToGraphic(text)
		}
		line.WriteString("  " + text)
	}
	return line.String()
}

func show(value gjson.Result) string {
	text := value.Raw
	switch value.Type {
	case gjson.Null:
		return "NULL"
	case gjson.String:
		text = value.Str
	default:
	}
	runes := 0
	for i := range text {
		if runes == shownRunes {
			return fmt.Sprintf("%s...(%d bytes)", strconv.QuoteToGraphic(text[:i]), len(text))
		}
		runes++
	}
	return word(text)
}

// word quotes text that could be taken for something else.
func word(text string) string {
	if text == "" || text == "NULL" || strings.ContainsAny(text, `"=\`) || strings.ContainsFunc(text, unicode.IsSpace) || strings.ContainsFunc(text, isHidden) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// isHidden also finds bytes that are no UTF-8, and the marks that turn the direction of text.
func isHidden(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }
