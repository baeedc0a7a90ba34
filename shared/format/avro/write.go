package avro

import (
	"encoding/base64"
	"encoding/binary"
	"math"

	"github.com/tidwall/gjson"

	"binrelay/shared/format/connect"
)

// The first byte of a nullable value that has no default.
const (
	Null    byte = 0
	NotNull byte = 2
)

// headBytes is the length of what precedes the Avro: a zero, and the schema's id.
const headBytes = 5

// AppendHead begins a message.
func AppendHead(dst []byte, schemaID int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(schemaID))
}

// SchemaID reads a message's head. It returns false for a message in another format.
func SchemaID(message []byte) (int, bool) {
	if len(message) < headBytes || message[0] != 0 {
		return 0, false
	}
	return int(binary.BigEndian.Uint32(message[1:])), true
}

// AppendLong appends an int or a long, or the length that begins a string or bytes.
func AppendLong(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

// AppendBytes appends a string or bytes.
func AppendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(AppendLong(dst, int64(len(value))), value...)
}

// AppendBool appends a boolean.
func AppendBool(dst []byte, value bool) []byte {
	if value {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendFloat appends a float.
func AppendFloat(dst []byte, f float32) []byte {
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(f))
}

// AppendDouble appends a double.
func AppendDouble(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// FromJSON appends the Avro for a payload of Connect's JSON. What the payload lacks is null, or else zero.
func FromJSON(dst []byte, s *connect.Schema, value gjson.Result) []byte {
	if s.Nullable && value.Type == gjson.Null {
		return AppendLong(dst, nullBranch(s))
	}
	if s.Nullable {
		dst = AppendLong(dst, 1-nullBranch(s))
	}
	switch s.Type {
	case connect.Boolean:
		return AppendBool(dst, value.Bool())
	case connect.Float:
		return AppendFloat(dst, float32(value.Float()))
	case connect.Double:
		return AppendDouble(dst, value.Float())
	case connect.String:
		return AppendBytes(dst, value.Str)
	case connect.Bytes:
		raw, _ := base64.StdEncoding.DecodeString(value.Str) // the payload is our own
		return AppendBytes(dst, raw)
	case connect.Array, connect.Map:
		return appendItems(dst, s, value)
	case connect.Struct:
		for i := range s.Fields {
			dst = FromJSON(dst, &s.Fields[i].Schema, value.Get(gjson.Escape(s.Fields[i].Name)))
		}
		return dst
	default:
		return AppendLong(dst, value.Int())
	}
}

// appendItems writes each item as a block of its own, which needs no count beforehand.
func appendItems(dst []byte, s *connect.Schema, value gjson.Result) []byte {
	if value.Type == gjson.JSON {
		value.ForEach(func(key, item gjson.Result) bool {
			dst = AppendLong(dst, 1)
			if s.Type == connect.Map {
				dst = AppendBytes(dst, key.Str)
			}
			dst = FromJSON(dst, s.Items, item)
			return true
		})
	}
	return AppendLong(dst, 0)
}
