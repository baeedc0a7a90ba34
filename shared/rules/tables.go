package rules

import (
	"regexp"
	"slices"
	"strings"

	"binrelay/shared/change"
)

// Tables chooses the captured tables.
type Tables struct {
	// Include captures every table when it is nil.
	Include Patterns `yaml:"include"`
	Exclude Patterns `yaml:"exclude"`
	// Overrides come after Include and Exclude, and the last that matches a table decides.
	Overrides []Override `yaml:"overrides,omitempty"`
	// CaptureWorking also captures the working tables of online schema changes.
	CaptureWorking bool `yaml:"capture_working"`
}

// Override captures some tables, or leaves them out. Its Exclude wins over its Include.
type Override struct {
	Include Patterns `yaml:"include,omitempty"`
	Exclude Patterns `yaml:"exclude,omitempty"`
}

// Overridden returns the index of the override that decides on the table, or -1.
func (t Tables) Overridden(name change.TableName) int {
	for i, override := range slices.Backward(t.Overrides) {
		if override.Include.match(name) || override.Exclude.match(name) {
			return i
		}
	}
	return -1
}

// workingName matches the tables of gh-ost, and those of pt-online-schema-change,
// which adds underscores until the name is free.
var workingName = regexp.MustCompile(`(?s)^_(.+)_(gho|ghc|del|new|old)$`)

// IsWorking reports whether a table is named like the working table of an online schema change.
func IsWorking(name change.TableName) bool { return workingName.MatchString(name.Table) }

// Originals lists the tables of which a table may be the working table.
func Originals(working change.TableName) (names []change.TableName) {
	match := workingName.FindStringSubmatch(working.Table)
	if match == nil {
		return nil
	}
	for table, more := match[1], true; more; table, more = strings.CutPrefix(table, "_") {
		names = append(names, change.TableName{Database: working.Database, Table: table})
	}
	return names
}

// Captures reports whether the table's changes are sent.
func (t Tables) Captures(name change.TableName) bool {
	return t.selects(name) && !t.SkipsAsWorking(name)
}

// SkipsAsWorking reports whether the patterns choose the table, but it is left
// out as the working table of an online schema change.
func (t Tables) SkipsAsWorking(name change.TableName) bool {
	return !t.CaptureWorking && IsWorking(name) && t.selects(name)
}

func (t Tables) selects(name change.TableName) bool {
	if i := t.Overridden(name); i >= 0 {
		return !IsSystem(name.Database) && !t.Overrides[i].Exclude.match(name)
	}
	return !IsSystem(name.Database) && (t.Include == nil || t.Include.match(name)) && !t.Exclude.match(name)
}

// IsSystem reports whether the database is one of the server's own.
func IsSystem(database string) bool {
	switch strings.ToLower(database) {
	case "mysql", "sys", "information_schema", "performance_schema":
		return true
	}
	return false
}
