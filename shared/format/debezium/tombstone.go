package debezium

import (
	"slices"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/avro"
	"binrelay/shared/format/connect"
	"binrelay/shared/format/message"
)

// readKey returns the delete that a tombstone stands for, if its key has a schema. The key names no table.
func (*jsonReader) readKey(key []byte) *message.Message {
	schema, payload := gjson.GetBytes(key, "schema"), gjson.GetBytes(key, "payload")
	if !schema.IsObject() {
		return nil
	}
	return erasing(connect.Parse(schema), payload)
}

func (r *avroReader) readKey(key []byte) *message.Message {
	if _, isAvro := avro.SchemaID(key); !isAvro {
		return nil
	}
	l, payload, err := r.decode(key)
	if err != nil {
		return nil
	}
	return erasing(l.schema, gjson.ParseBytes(payload))
}

// erasing takes only a primary key, whose fields alone are not optional.
func erasing(key connect.Schema, payload gjson.Result) *message.Message {
	fields := message.Fields(payload)
	if !slices.EqualFunc(fields, key.Fields, func(a message.Field, b connect.Field) bool { return a.Name == b.Name && !b.Schema.Nullable }) {
		return nil
	}
	for i := range fields {
		var err error
		if fields[i].Value, err = shown(&key.Fields[i].Schema, fields[i].Value); err != nil {
			return nil
		}
	}
	l := newLayout(connect.Schema{Fields: []connect.Field{{Name: "after", Schema: key}}}, nil)
	return message.Erasing(change.TableName{}, fields, l.unspell)
}
