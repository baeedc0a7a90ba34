package maxwell

import (
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// Format describes Maxwell's JSON.
func Format(options Options) message.Format {
	return message.Format{
		NewTable:           func(t change.Table) (message.Table, error) { return NewTable(t.Name, t.Definition, options) },
		Tells:              func(kind change.Kind) bool { return options.DDL && Tells(kind) },
		AppendStatementKey: func(dst []byte, _ change.TableName, _ uint64) []byte { return AppendStatementKey(dst) },
		AppendStatement:    AppendStatement,
		Recognizes: func(m message.Encoded) bool {
			kind := message.Find(m.Fields, "type", 0).Str
			return kind != "" && kind == strings.ToLower(kind)
		},
		Read:    func(m message.Encoded) (*message.Message, error) { return Read(m.Fields) },
		ReadKey: ReadKey,
		Lossy:   Lossy, Hash: options.HashName(),
		Labels: true, Events: true, Shapes: options.DDL, Zone: message.UTCByDefault,
	}
}
