package catalog

import (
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
		changes[key] = Seal(value)
	}
}

func (s Section[T]) key(name change.TableName) string {
	return string(s) + "/" + url.PathEscape(name.Database) + "/" + url.PathEscape(name.Table)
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
	if name.Database, err = url.PathUnescape(database); err == nil {
		name.Table, err = url.PathUnescape(table)
	}
	return name, err
}
