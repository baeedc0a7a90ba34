package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"binrelay/shared/change"
	"binrelay/shared/transform/condition"
)

// Transform filters the rows of some tables, and hides some of their columns.
type Transform struct {
	Tables   Patterns            `yaml:"tables"`
	Where    condition.Condition `yaml:"where"`
	Drop     []string            `yaml:"drop"`
	Hash     []string            `yaml:"hash"`
	Mask     map[string]string   `yaml:"mask"`
	KeepLast map[string]int      `yaml:"keep_last"`

	lines map[string]string
}

// Locate tells the transform the "file:line" of each key that a file gives, such as "where" or "hash[0]".
func (t *Transform) Locate(lines map[string]string) { t.lines = lines }

// Transforms are the entries of the setting transforms. Every one that matches a table applies.
type Transforms []Transform

// Action is what a transform does with a column. Of several for one column, the highest applies.
type Action uint8

// The actions, from the one that hides nothing to the one that hides most.
const (
	Filter Action = iota
	KeepLast
	Hash
	Mask
	Drop
)

// String is the action's key in the settings.
func (a Action) String() string { return [...]string{"where", "keep_last", "hash", "mask", "drop"}[a] }

// Use is one mention of a column in a transform.
type Use struct {
	Column string
	Action Action
	// Text is the mask, and Count the characters that keep_last keeps.
	Text  string
	Count int
	// key is the setting within the entry, such as "hash[0]".
	key string
}

// Uses lists the columns that the transform names.
func (t Transform) Uses() (uses []Use) {
	for _, column := range t.Where.Columns() {
		uses = append(uses, Use{Column: column, Action: Filter, key: "where"})
	}
	for i, column := range t.Drop {
		uses = append(uses, Use{Column: column, Action: Drop, key: fmt.Sprintf("drop[%d]", i)})
	}
	for i, column := range t.Hash {
		uses = append(uses, Use{Column: column, Action: Hash, key: fmt.Sprintf("hash[%d]", i)})
	}
	for _, column := range slices.Sorted(maps.Keys(t.Mask)) {
		uses = append(uses, Use{Column: column, Action: Mask, Text: t.Mask[column], key: "mask." + column})
	}
	for _, column := range slices.Sorted(maps.Keys(t.KeepLast)) {
		uses = append(uses, Use{Column: column, Action: KeepLast, Count: t.KeepLast[column], key: "keep_last." + column})
	}
	return uses
}

// Matches goes by the table's present name.
func (t Transform) Matches(name change.TableName) bool { return t.Tables.match(name) }

// Entry is a transform with its index in the settings.
type Entry struct {
	Transform
	Index int
}

// For returns the entries that match any of the names, in the order of the settings.
func (ts Transforms) For(names ...change.TableName) (entries []Entry) {
	for i, t := range ts {
		if slices.ContainsFunc(names, t.Matches) {
			entries = append(entries, Entry{t, i})
		}
	}
	return entries
}

// Setting names one of the entry's keys for an error, with its file and line if it has them.
func (e Entry) Setting(key string) string {
	setting := fmt.Sprintf("transforms[%d].%s", e.Index, key)
	if line := e.lines[key]; line != "" {
		return line + ": " + setting
	}
	return setting
}

// SettingOf is Setting for the key that has the use.
func (e Entry) SettingOf(use Use) string { return e.Setting(use.key) }

// maxMask bounds the characters of a mask, and those that keep_last keeps.
const maxMask = 255

// Validate names the first setting that cannot work.
func (ts Transforms) Validate() error {
	for i, t := range ts {
		if err := t.validate(); err != nil {
			return fmt.Errorf("transforms[%d]%w", i, err)
		}
	}
	return nil
}

func (t Transform) validate() error {
	uses, hidden := t.Uses(), map[string]bool{}
	switch {
	case len(t.Tables) == 0:
		return errors.New(`.tables is missing; give a pattern such as 'shop\.customer'`)
	case len(uses) == 0 && t.Where.IsZero():
		return errors.New(" does nothing; give it where, drop, hash, mask or keep_last")
	}
	for _, use := range uses {
		switch {
		case use.Column == "":
			return fmt.Errorf(".%s names no column", use.key)
		case use.Action == KeepLast && (use.Count < 1 || use.Count > maxMask):
			return fmt.Errorf(".%s must be from 1 to %d", use.key, maxMask)
		case utf8.RuneCountInString(use.Text) > maxMask || !utf8.ValidString(use.Text):
			return fmt.Errorf(".%s must be UTF-8 of at most %d characters", use.key, maxMask)
		case hidden[strings.ToLower(use.Column)]:
			return fmt.Errorf(".%s names the column %q, which the entry hides already; keep one of the two", use.key, use.Column)
		}
		hidden[strings.ToLower(use.Column)] = use.Action != Filter
	}
	return nil
}
