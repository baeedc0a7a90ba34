package snapshot

import (
	"fmt"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/transform/condition"
	"binrelay/shared/transform/treat"
)

// compileWhere ties a condition to a table. The relay tests each row itself, so the text never reaches MySQL.
// Without a condition the result is nil.
func compileWhere(text string, definition *change.Definition) (func(change.RowChange) bool, error) {
	if text == "" {
		return nil, nil
	}
	var where condition.Condition
	if err := where.UnmarshalText([]byte(text)); err != nil {
		return nil, fmt.Errorf("--where: %w", err)
	}
	for _, column := range where.Columns() {
		if definition.Index(column) < 0 {
			return nil, fmt.Errorf("--where: the table has no column %q, or it is dropped from the messages", column)
		}
	}
	meets, err := where.Compile(definition, definition.Index)
	if err != nil {
		return nil, fmt.Errorf("--where: %w", err)
	}
	return meets, nil
}

// checkCountable refuses, for a table without a key, a condition on a value that the messages do not tell.
// A row of the topic that fails the condition would be taken for one that meets it, which is then not sent.
func checkCountable(text string, definition *change.Definition, messages config.Messages) error {
	if text == "" {
		return nil
	}
	var where condition.Condition
	if err := where.UnmarshalText([]byte(text)); err != nil {
		return fault.Permanentf("--where: %w", err)
	}
	const remedy = "so its topic does not show which rows meet --where; leave that column out of the condition, or " + giveKey
	sent := definition.Sent()
	for _, column := range where.Columns() {
		name := definition.Columns[definition.Index(column)].Name
		if definition.Treatment != nil && !definition.Treatment.Distinguishes(name) {
			return fault.Permanentf("it has no key, and a transform hides column %q, %s", name, remedy)
		}
		if messages.Traits().Lossy(sent.Columns[sent.Index(name)]) {
			return fault.Permanentf("it has no key, and the format writes some values of column %q alike, %s", name, remedy)
		}
	}
	return nil
}

// CheckWhere returns why the condition cannot be used for the table, or nil.
func CheckWhere(text string, table change.Table) error {
	if table.Definition == nil {
		return nil // the relay finds out, and says why
	}
	if _, err := compileWhere(text, table.Definition); err != nil {
		return fmt.Errorf("table %q: %w", table.Name, err)
	}
	return nil
}

// filterOf returns what stands for a condition in the catalog, or "".
func filterOf(where string) string {
	if where == "" {
		return ""
	}
	return treat.Digest([]string{where})
}
