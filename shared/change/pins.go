package change

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Pins holds pins by table. Its JSON form is a list, since a name is no single string.
type Pins map[TableName]Pin

// DroppedAt returns when the pipeline saw the table dropped, under this name or
// one that it was renamed to. It is zero if the table may exist.
func (p Pins) DroppedAt(name TableName) time.Time {
	for range len(p) { // skipped statements can leave a ring of renames
		gone := p[name].Gone
		if gone == nil {
			break
		}
		if gone.RenamedTo == (TableName{}) {
			return gone.At
		}
		name = gone.RenamedTo
	}
	return time.Time{}
}

type namedPin struct {
	Name TableName `json:"name"`
	Pin  Pin       `json:"pin"`
}

// MarshalJSON lists the pins in the order of their tables.
func (p Pins) MarshalJSON() ([]byte, error) {
	list := make([]namedPin, 0, len(p))
	for _, name := range slices.SortedFunc(maps.Keys(p), TableName.Compare) {
		list = append(list, namedPin{name, p[name]})
	}
	return json.Marshal(list)
}

// UnmarshalJSON reads the list.
func (p *Pins) UnmarshalJSON(text []byte) error {
	var list []namedPin
	if err := parseJSON(text, &list); err != nil {
		return err
	}
	*p = make(Pins, len(list))
	for _, item := range list {
		(*p)[item.Name] = item.Pin
	}
	return nil
}
