package avro

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"binrelay/shared/format/connect"
	"binrelay/shared/format/jsontext"
)

// ErrMessage says that a message is not what its schema describes.
var ErrMessage = errors.New("it is not Avro of the schema that it names")

// ToJSON gives a whole message's value as the payload of Connect's JSON.
func ToJSON(s *connect.Schema, message []byte) ([]byte, error) {
	r := reader{rest: message}
	r.take(headBytes)
	payload := r.appendValue(make([]byte, 0, 4*len(message)), s)
	if r.failed || len(r.rest) > 0 {
		return nil, ErrMessage
	}
	return payload, nil
}

// reader gives zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(count int64) (taken []byte) {
	if r.failed || count < 0 || count > int64(len(r.rest)) {
		r.failed = true
		return make([]byte, 8)
	}
	taken, r.rest = r.rest[:count], r.rest[count:]
	return taken
}

func (r *reader) long() int64 {
	n, size := binary.Varint(r.rest)
	if r.failed || size <= 0 {
		r.failed = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) appendValue(dst []byte, s *connect.Schema) []byte {
	if s.Nullable {
		branch := r.long()
		r.failed = r.failed || branch != 0 && branch != 1
		if branch == nullBranch(s) {
			return append(dst, "null"...)
		}
	}
	if r.failed {
		return dst
	}
	switch s.Type {
	case connect.Boolean:
		return strconv.AppendBool(dst, r.take(1)[0] != 0)
	case connect.Float:
		return jsontext.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))), 32)
	case connect.Double:
		return jsontext.AppendFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))), 64)
	case connect.String:
		return jsontext.AppendText(dst, r.take(r.long()))
	case connect.Bytes:
		return jsontext.AppendBase64(dst, r.take(r.long()))
	case connect.Array:
		return append(r.appendItems(append(dst, '['), s), ']')
	case connect.Map:
		return append(r.appendItems(append(dst, '{'), s), '}')
	case connect.Struct:
		dst = append(dst, '{')
		for i := range s.Fields {
			dst = r.appendValue(append(jsontext.AppendString(jsontext.AppendComma(dst, i), s.Fields[i].Name), ':'), &s.Fields[i].Schema)
		}
		return append(dst, '}')
	default:
		return strconv.AppendInt(dst, r.long(), 10)
	}
}

func (r *reader) appendItems(dst []byte, s *connect.Schema) []byte {
	items := 0
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 { // the block's size in bytes follows
			count = -count
			r.long()
		}
		for ; count > 0 && !r.failed; count, items = count-1, items+1 {
			dst = jsontext.AppendComma(dst, items)
			if s.Type == connect.Map {
				dst = append(jsontext.AppendText(dst, r.take(r.long())), ':')
			}
			dst = r.appendValue(dst, s.Items)
		}
	}
	return dst
}
