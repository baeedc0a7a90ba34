package catalog

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// Section is the entries of one kind, each holding a T for a table or, under
// a name without a table, for a database.
type Section[T any] string

// Pins is the section that places tables.
const Pins Section[change.Pin] = "pin"

// Put records a value in a set of changes, or with nil its removal.
func (s Section[T]) Put(changes change.Entries, name change.TableName, value *T) {
	key := s.key(name)
	changes[key] = nil
	if value != nil {
		changes[key] = sealAs(versionOf(name, value), value)
	}
}

func (s Section[T]) key(name change.TableName) string {
	key := string(s) + "/" + url.PathEscape(name.Database) + "/" + url.PathEscape(name.Table)
	if name.Branch != "" {
		key += "/" + url.PathEscape(name.Branch)
	}
	return key
}

// versionOf keeps an older release from a routed table, whose branches it would take for tables.
func versionOf[T any](name change.TableName, value *T) int {
	if pin, isPin := any(value).(*change.Pin); name.Branch != "" || isPin && pin.Routing != nil {
		return thirdVersion
	}
	// An older release would go on without the condition.
	if snapshot, is := any(value).(*Snapshot); is && snapshot.Filter != "" && !snapshot.State.Ended() {
		return thirdVersion
	}
	return firstVersion
}

// One decodes a table's entry. It is nil if there is none.
func (s Section[T]) One(entries change.Entries, name change.TableName) (*T, error) {
	sealed := entries[s.key(name)]
	if sealed == nil {
		return nil, nil
	}
	value, err := s.open(entries, sealed)
	if err != nil {
		return nil, fault.Permanentf("catalog entry %q: %w", s.key(name), err)
	}
	return &value, nil
}

// All decodes the section of a whole catalog.
func (s Section[T]) All(entries change.Entries) (map[change.TableName]T, error) {
	values := map[change.TableName]T{}
	return values, s.each(entries, func(name change.TableName, sealed []byte) (err error) {
		values[name], err = s.open(entries, sealed)
		return err
	})
}

func (s Section[T]) each(entries change.Entries, visit func(name change.TableName, sealed []byte) error) error {
	for key, sealed := range entries {
		path, ours := strings.CutPrefix(key, string(s)+"/")
		if !ours || strings.HasPrefix(path, sharedMark) {
			continue
		}
		name, err := parseName(path)
		if err == nil {
			err = visit(name, sealed)
		}
		if err != nil {
			return fault.Permanentf("catalog entry %q: %w", key, err)
		}
	}
	return nil
}

func parseName(path string) (name change.TableName, err error) {
	database, table, _ := strings.Cut(path, "/")
	table, branch, _ := strings.Cut(table, "/")
	var errs [3]error
	name.Database, errs[0] = url.PathUnescape(database)
	name.Table, errs[1] = url.PathUnescape(table)
	name.Branch, errs[2] = url.PathUnescape(branch)
	return name, cmp.Or(errs[:]...)
}

// Forget records in a set of changes the removal of what outlasts a dropped table: its pin, its last snapshot and its repairs.
func Forget(changes change.Entries, name change.TableName) {
	Pins.Put(changes, name, nil)
	Snapshots.Put(changes, name, nil)
	Repairs.Put(changes, name, nil)
}

// Tracks reports whether a catalog has a definition, known or not, for the table.
func Tracks(entries change.Entries, name change.TableName) bool {
	return entries[Section[struct{}]("table").key(name.Whole())] != nil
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
