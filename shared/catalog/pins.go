package catalog

import (
	"fmt"
	"strings"

	"binrelay/shared/change"
)

// Forget records in a set of changes the removal of what outlasts a dropped table: its pin and its last snapshot.
func Forget(changes change.Entries, name change.TableName) {
	Pins.Put(changes, name, nil)
	Snapshots.Put(changes, name, nil)
}

// Tracks reports whether a catalog has a definition, known or not, for the table.
func Tracks(entries change.Entries, name change.TableName) bool {
	return entries[Section[struct{}]("table").key(name)] != nil
}

// PinChanges decodes the pins in a set of changes, and lists the tables whose pins it removes.
func PinChanges(changes change.Entries) (pins change.Pins, removed []change.TableName, err error) {
	values := change.Entries{}
	for key, value := range changes {
		path, isPin := strings.CutPrefix(key, string(Pins)+"/")
		if !isPin || value != nil {
			values[key] = value
			continue
		}
		name, err := parseName(path)
		if err != nil {
			return nil, nil, fmt.Errorf("catalog entry %q: %w", key, err)
		}
		removed = append(removed, name)
	}
	pins, err = Pins.All(values)
	return pins, removed, err
}
