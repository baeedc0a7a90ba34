package foreign

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

// object is a JSON object as it was written. The zero value is none.
type object struct {
	text    string
	members []member
}

type member = message.Field

// membersOf gives the zero object for anything but an object.
func membersOf(value gjson.Result) object {
	if !value.IsObject() {
		return object{}
	}
	return object{value.Raw, message.Fields(value)}
}

// mostItems bounds the memory of one parsed message. A column counts as one item, and a row as objectItems.
const mostItems, objectItems = 2_000_000, 5

// countItems adds to count the items of a value, down to a depth. It stops once there are too many.
func countItems(value gjson.Result, depth, count int) int {
	if depth == 0 || value.Type != gjson.JSON {
		return count + 1
	}
	count += objectItems
	value.ForEach(func(_, item gjson.Result) bool {
		count = countItems(item, depth-1, count)
		return count <= mostItems
	})
	return count
}

func (o object) get(name string) gjson.Result { return message.Find(o.members, name, 0) }

// with returns the object with the changes in place of its members of the same
// name, and after them if it has none. A change without a value removes a member.
func (o object) with(changes ...member) object {
	o.members = slices.Clone(o.members)
	for _, changed := range changes {
		// Case does not count, as for MySQL's columns.
		if i := slices.IndexFunc(o.members, func(m member) bool { return strings.EqualFold(m.Name, changed.Name) }); i >= 0 {
			o.members[i].Value = changed.Value
		} else {
			o.members = append(o.members, changed)
		}
	}
	text := []byte{'{'}
	for _, m := range o.members {
		if m.Value.Raw == "" {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(append(jsontext.AppendString(text, m.Name), ':'), m.Value.Raw...)
	}
	o.text = string(append(text, '}'))
	return o
}

// set is a change for with. The text is JSON, or empty to remove the member.
func set(name, text string) member { return member{Name: name, Value: gjson.Result{Raw: text}} }

func array(items []string) string { return "[" + strings.Join(items, ",") + "]" }
