package debezium

import (
	"context"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/avro"
	"binrelay/shared/format/connect"
	"binrelay/shared/format/message"
)

// avroTable writes Avro straight from the cells, in the order of the fields that schemas gives.
type avroTable struct {
	described
	name  change.TableName
	topic string
	// keyID and valueID are set by register.
	keyID, valueID int
	// keyWriters has one for each column of the key, and writers one for each of the table's.
	keyWriters, writers []cellWriter
	// sourceHead, database and table are the parts of "source" that never change.
	sourceHead, database, table []byte
}

func newAvroTable(source change.Table, options Options) (message.Table, error) {
	d, err := newDescribed(source, options)
	if err != nil {
		return nil, err
	}
	t := &avroTable{
		described: d, name: source.Name, topic: source.Placement.Topic,
		sourceHead: avro.AppendBytes(avro.AppendBytes(avro.AppendBytes(nil, "binrelay"), "mysql"), options.sourceName()),
		database:   append(avro.AppendBytes(nil, source.Name.Database), avro.Null),
		table:      avro.AppendBytes([]byte{avro.NotNull}, source.Name.Table),
	}
	for i := range d.fields {
		t.keyWriters = append(t.keyWriters, writerOf(&d.fields[i], options))
	}
	for i := range d.columns {
		t.writers = append(t.writers, writerOf(&d.columns[i], options))
	}
	return t, nil
}

// records describes the keys and the values under names that Avro allows. The key has no fields if the table has none.
func (t *avroTable) records() (key, value connect.Schema) {
	var parts []string
	for _, part := range append(strings.FieldsFunc(t.options.sourceName(), func(r rune) bool { return r == '.' }), t.name.Database, t.name.Table) {
		parts = append(parts, avro.Name(part))
	}
	return t.schemas(strings.Join(parts, "."))
}

func (t *avroTable) subjects(ctx context.Context, r Registry) ([]string, error) {
	key, value := t.records()
	ofValue, err := r.subject(ctx, t.topic, false, value.Name)
	if err != nil || len(key.Fields) == 0 {
		return []string{ofValue}, err
	}
	ofKey, err := r.subject(ctx, t.topic, true, key.Name)
	return []string{ofKey, ofValue}, err
}

func (t *avroTable) register(ctx context.Context, r Registry, met shards) (err error) {
	key, value := t.records()
	if err := met.check(ctx, r, t.topic, value); err != nil {
		return err
	}
	if len(key.Fields) > 0 {
		if t.keyID, err = r.register(ctx, t.topic, true, key); err != nil {
			return err
		}
	}
	t.valueID, err = r.register(ctx, t.topic, false, value)
	return err
}

func (r Registry) newFrame(ctx context.Context, topic string, isKey bool, schema connect.Schema) (message.Frame, error) {
	id, err := r.register(ctx, topic, isKey, schema)
	return func(dst, payload []byte) []byte {
		return avro.FromJSON(avro.AppendHead(dst, id), &schema, gjson.ParseBytes(payload))
	}, err
}

func (t *avroTable) AppendKey(dst []byte, row *change.RowChange) []byte {
	if len(t.indexes) == 0 {
		return dst
	}
	dst = avro.AppendHead(dst, t.keyID)
	for n, i := range t.indexes {
		switch text, state := row.At(i); {
		case t.keyIsPrimary:
			dst = t.keyWriters[n](dst, text)
		case state == change.Present:
			dst = t.keyWriters[n](append(dst, avro.NotNull), text)
		default:
			dst = append(dst, avro.Null)
		}
	}
	return dst
}

func (t *avroTable) AppendRows(dst []byte, stamp *message.Stamp, rows []change.RowChange) []byte {
	row := &rows[0]
	dst = avro.AppendHead(dst, t.valueID)
	switch stamp.Kind {
	case change.Delete:
		dst = append(t.appendImage(dst, row, stamp.Meter), avro.Null)
	case change.Update:
		dst = t.appendImage(t.appendImage(dst, &change.RowChange{Row: row.Before}, stamp.Meter), row, stamp.Meter)
	default:
		dst = t.appendImage(append(dst, avro.Null), row, stamp.Meter)
	}
	dst = t.appendSource(dst, stamp)
	if transaction := &stamp.Transaction; transaction.ID == "" {
		dst = append(dst, avro.Null)
	} else {
		dst = avro.AppendBytes(append(dst, avro.NotNull), transaction.ID)
		dst = avro.AppendLong(avro.AppendLong(dst, int64(transaction.Order)), int64(transaction.TableOrder))
	}
	op := ops[stamp.Kind]
	if stamp.Snapshot && stamp.Kind == change.Insert {
		op = snapshotOp
	}
	dst = appendOptionalLong(avro.AppendBytes(dst, op), stamp.Built)
	return appendOptionalLong(appendOptionalLong(dst, stamp.Built*1e3), stamp.Built*1e6)
}

func appendOptionalLong(dst []byte, n int64) []byte {
	return avro.AppendLong(append(dst, avro.NotNull), n)
}

func (t *avroTable) appendImage(dst []byte, row *change.RowChange, meter *message.Meter) []byte {
	dst = append(dst, avro.NotNull)
	for i := range t.columns {
		switch text, state := row.At(i); {
		case state != change.Present, t.columns[i].hasDate && !isOnCalendar(text):
			dst = append(dst, avro.Null)
		case meter != nil && len(text) > message.HeadBytes:
			dst = t.measure(append(dst, avro.NotNull), i, text, meter)
		default:
			dst = t.writers[i](append(dst, avro.NotNull), text)
		}
	}
	return dst
}

// measure writes the head of a long value, and counts the rest. The true length may take more bytes than the head's.
func (t *avroTable) measure(dst []byte, i int, text []byte, meter *message.Meter) []byte {
	c := &t.columns[i]
	if c.Type == "vector" { // which has at most 64 KiB
		return t.writers[i](dst, text)
	}
	head, srid := meter.Shorten(text, func(rest []byte) int { return len(rest) }), 0
	if c.isSpatial {
		srid = sridBytes
	}
	meter.Omitted += len(avro.AppendLong(nil, int64(len(text)-srid))) - len(avro.AppendLong(nil, int64(len(head)-srid)))
	return t.writers[i](dst, head)
}

func (t *avroTable) appendSource(dst []byte, stamp *message.Stamp) []byte {
	event := &stamp.Event
	dst = avro.AppendLong(append(dst, t.sourceHead...), stamp.Logged*1e3)
	dst = avro.AppendBytes(avro.AppendLong(dst, 0), strconv.FormatBool(stamp.Snapshot)) // it has a default, so null is its second branch
	dst = appendOptionalLong(appendOptionalLong(append(dst, t.database...), stamp.Logged*1e6), stamp.Logged*1e9)
	dst = avro.AppendLong(append(dst, t.table...), int64(event.ServerID))
	if event.GTID == "" {
		dst = append(dst, avro.Null)
	} else {
		dst = avro.AppendBytes(append(dst, avro.NotNull), event.GTID)
	}
	dst = avro.AppendLong(avro.AppendLong(avro.AppendBytes(dst, event.File), int64(event.Offset)), int64(stamp.Row))
	if event.ThreadID == 0 {
		return append(dst, avro.Null, avro.Null)
	}
	return append(appendOptionalLong(dst, int64(event.ThreadID)), avro.Null)
}
