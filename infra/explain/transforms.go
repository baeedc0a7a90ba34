package explain

import (
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

// Transform is one thing that the setting transforms does to a table.
type Transform struct {
	// Entry is the index in transforms, and Action the key there, such as "hash".
	Entry  int    `json:"entry"`
	Action string `json:"action"`
	// Column is the present name. It is empty for a condition.
	Column string `json:"column,omitempty"`
	// Value is the condition, the mask, or how many characters are kept.
	Value string `json:"value,omitempty"`
	// Type is the one that messages give the column.
	Type string `json:"type,omitempty"`
}

func (t Transform) String() string {
	text := strings.Join(slices.DeleteFunc([]string{t.Action, t.Column, t.Value}, func(part string) bool { return part == "" }), " ")
	if t.Type != "" {
		text += ", sent as " + t.Type
	}
	return fmt.Sprintf("%s (transforms[%d])", text, t.Entry)
}

func (t *Table) listTransforms(plan *treat.Plan, columns []change.Column) {
	t.plan = plan
	for _, entry := range plan.Entries {
		if !entry.Where.IsZero() {
			t.Transforms = append(t.Transforms, Transform{Entry: entry.Index, Action: rules.Filter.String(), Value: entry.Where.String()})
		}
	}
	for _, column := range columns {
		hiding := plan.HidingOf(column.Name)
		shown := Transform{Entry: hiding.Entry.Index, Action: hiding.Action.String(), Column: column.Name, Value: hiding.Text}
		if hiding.Action == rules.KeepLast {
			shown.Value = fmt.Sprint(hiding.Count)
		}
		if i := plan.Sent().Index(column.Name); i >= 0 {
			shown.Type = plan.Sent().Columns[i].FullType
		}
		if hiding.Action != rules.Filter {
			t.Transforms = append(t.Transforms, shown)
		}
	}
	t.Notes = append(t.Notes, plan.Followed()...)
}

// asSent replaces the values of hashed key columns by their hashes.
func (t *Table) asSent(values []string) []string {
	values = slices.Clone(values)
	for i, column := range t.Key {
		if t.plan != nil && i < len(values) && t.plan.HidingOf(column).Action == rules.Hash {
			values[i] = string(treat.NewHasher(string(t.hashingKey)).Append(nil, []byte(values[i])))
		}
	}
	return values
}
