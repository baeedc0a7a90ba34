package canalproto

import (
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"

	"binrelay/shared/change"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

// Read takes a packet with one entry. Its values come out as a flat message has them.
func Read(packet []byte) (*message.Message, error) {
	var p parser
	outer := p.parse(packet)
	entries := p.parse(outer.last(packetBody).bytes).all(messagesEntry)
	if p.broken || outer.last(packetType).number != messagesPacket || len(entries) != 1 {
		return nil, errors.New("it is neither JSON nor a packet with one of Canal's entries")
	}
	entry := p.parse(entries[0])
	header, body := p.parse(entry.last(entryHeader).bytes), p.parse(entry.last(entryValue).bytes)
	m := &message.Message{
		Kind:  change.Kind(max(0, slices.Index(eventTypes[:], header.last(headerEventType).number))),
		Table: change.TableName{Database: header.text(headerDatabase), Table: header.text(headerTable)},
		Time:  int64(header.last(headerTime).number) / 1000, SQL: body.text(changeSQL), Unspell: canal.Unspell,
	}
	for _, prop := range header.all(headerProps) {
		m.Snapshot = m.Snapshot || p.parse(prop).text(pairKey) == snapshotProp
	}
	for _, raw := range body.all(changeRows) {
		images := p.parse(raw)
		before, key := p.image(images.all(rowBefore))
		row := message.Row{Data: before}
		if m.Kind != change.Delete {
			var after []message.Field
			after, key = p.image(images.all(rowAfter))
			row = message.Updated(before, after)
		}
		m.Rows, m.PrimaryKey = append(m.Rows, row), key
	}
	if p.broken || m.Kind == 0 || !m.Kind.IsDDL() && len(m.Rows) == 0 {
		return nil, errors.New("it is a packet of Canal's, but holds neither rows nor DDL")
	}
	return m, nil
}

func (p *parser) image(columns [][]byte) (fields []message.Field, key []string) {
	for _, raw := range columns {
		c := p.parse(raw)
		name, value := c.text(columnName), gjson.Result{Raw: "null"}
		if c.last(columnIsNull).number == 0 {
			text := c.last(columnValue).bytes
			value = gjson.Result{Type: gjson.String, Str: string(text), Raw: string(jsontext.AppendText(nil, text))}
		}
		fields = append(fields, message.Field{Name: name, Value: value})
		if c.last(columnIsKey).number != 0 {
			key = append(key, name)
		}
	}
	return fields, key
}

// parser remembers whether anything that it was given was malformed.
type parser struct{ broken bool }

type item struct {
	field  protowire.Number
	number uint64
	bytes  []byte
}

type items []item

func (p *parser) parse(raw []byte) items {
	parsed := make(items, 0, 8)
	for len(raw) > 0 {
		field, kind, size := protowire.ConsumeField(raw)
		if size < 0 {
			p.broken = true
			return nil
		}
		next, value := item{field: field}, raw[protowire.SizeTag(field):size]
		if kind == protowire.BytesType {
			next.bytes, _ = protowire.ConsumeBytes(value)
		} else {
			next.number, _ = protowire.ConsumeVarint(value)
		}
		parsed, raw = append(parsed, next), raw[size:]
	}
	return parsed
}

func (list items) last(field protowire.Number) item {
	for _, found := range slices.Backward(list) {
		if found.field == field {
			return found
		}
	}
	return item{}
}

func (list items) text(field protowire.Number) string { return string(list.last(field).bytes) }

func (list items) all(field protowire.Number) (values [][]byte) {
	for _, found := range list {
		if found.field == field {
			values = append(values, found.bytes)
		}
	}
	return values
}
