package debezium

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/message"
)

// Read takes a message's Kafka key and its members. The options must be those that it was written with.
func Read(key []byte, envelope []message.Field, options Options) (*message.Message, error) {
	m, err := readEnvelope(key, envelope, options.unspell, func(string, []message.Field) {})
	if err == nil {
		m.Unscaled = true
	}
	return m, err
}

// readEnvelope lets adjust change the values of the images "before" and "after".
func readEnvelope(key []byte, envelope []message.Field, unspell message.Unspell, adjust func(string, []message.Field)) (*message.Message, error) {
	get := func(name string) gjson.Result { return message.Find(envelope, name, 0) }
	op, source := get("op").Str, get("source")
	m := &message.Message{
		Kind:  change.Kind(max(0, slices.Index(ops[:], op))),
		Table: change.TableName{Database: source.Get("db").Str, Table: source.Get("table").Str},
		Time:  source.Get("ts_ms").Int() / 1000, Snapshot: op == snapshotOp, Unspell: unspell,
	}
	if m.Snapshot {
		m.Kind = change.Insert
	}
	before, after := message.Fields(get("before")), message.Fields(get("after"))
	adjust("before", before)
	adjust("after", after)
	row := message.Row{Data: after}
	switch m.Kind {
	case change.Delete:
		row.Data = before
	case change.Update:
		row = message.Updated(before, after)
	default:
	}
	if m.Kind == 0 || row.Data == nil {
		return nil, errors.New("it is spelled as Debezium's, but holds no row")
	}
	for _, field := range message.Fields(gjson.ParseBytes(key)) {
		m.PrimaryKey = append(m.PrimaryKey, field.Name)
	}
	m.Rows = []message.Row{row}
	return m, nil
}

func (o Options) unspell(dst []byte, c *change.Column, value gjson.Result) ([]byte, error) {
	switch c.Type {
	case "date", "time", "datetime", "timestamp":
		return fromTemporal(dst, c, value, o.Times)
	case "enum", "set":
		return column.FromLabels(dst, c, value.Str)
	case "vector":
		for _, item := range value.Array() {
			f, _ := strconv.ParseFloat(item.String(), 32) // as for gjson's Float, what is no number is 0
			dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f)))
		}
		return dst, nil
	}
	switch spelling := c.Spelling(); {
	case value.IsBool():
		return strconv.AppendInt(dst, value.Int(), 10), nil
	case spelling == change.Text && value.Type == gjson.String:
		return append(dst, value.Str...), nil
	case spelling == change.Text:
		return append(dst, value.Raw...), nil
	case value.Type == gjson.Number && spelling != change.Bytes:
		return column.FromNumber(dst, c, value.Raw)
	case spelling == change.Decimal && o.Decimals == StringDecimals:
		return column.FromNumber(dst, c, value.Str)
	case value.IsObject() && value.Get("wkb").Str != "":
		dst, value = binary.LittleEndian.AppendUint32(dst, uint32(value.Get("srid").Int())), value.Get("wkb")
	}
	return fromBase64(dst, c, value.Str)
}

func fromBase64(dst []byte, c *change.Column, text string) ([]byte, error) {
	raw, err := base64.StdEncoding.DecodeString(text)
	switch {
	case err != nil:
	case c.Spelling() == change.Bytes:
		return append(dst, raw...), nil
	case c.Type == "decimal":
		return fromUnscaled(dst, raw, c.Scale), nil
	case c.Type == "bit" && len(raw) <= 8:
		var whole [8]byte
		copy(whole[:], raw)
		return strconv.AppendUint(dst, binary.LittleEndian.Uint64(whole[:]), 10), nil
	}
	return dst, column.ErrSpelling
}
