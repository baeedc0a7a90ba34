package canal

import (
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/message"
)

// Format describes Canal's flat JSON.
func Format(typed bool) message.Format {
	return message.Format{
		NewTable:           func(t change.Table) (message.Table, error) { return NewTable(t.Name, t.Definition, nil, typed) },
		Tells:              func(change.Kind) bool { return true },
		AppendStatementKey: AppendStatementKey, AppendStatement: AppendStatement,
		Recognizes: func(m message.Encoded) bool {
			kind := message.Find(m.Fields, "type", 0).Str
			return kind != strings.ToLower(kind)
		},
		Read:    func(m message.Encoded) (*message.Message, error) { return Read(m.Fields, typed) },
		ReadKey: ReadKey,
		Lossy:   func(c change.Column) bool { return typed && column.HasEmptyLabel(c) },
		Hash:    Hash, Packs: true,
	}
}
