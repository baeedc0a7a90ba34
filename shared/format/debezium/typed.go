package debezium

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/avro"
	"binrelay/shared/format/column"
	"binrelay/shared/format/connect"
	"binrelay/shared/format/message"
	"binrelay/shared/registry"
)

// layout is a schema that messages are read by. Each message is read by its own, whatever the table has become since.
type layout struct {
	schema connect.Schema
	// row is the schema of a row, and binary has those of its columns that are bytes in MySQL.
	row    connect.Schema
	binary map[string]bool
	// err is why the schema cannot be had.
	err error
}

func newLayout(schema connect.Schema, err error) *layout {
	l := &layout{schema: schema, row: schema.Member("after"), binary: map[string]bool{}, err: err}
	for _, field := range l.row.Fields {
		s := field.Schema
		l.binary[field.Name] = s.Type == connect.Bytes && s.Name == "" || s.Type == connect.Struct || s.Type == connect.Array
	}
	return l
}

// read writes decimals, times and bits as MySQL shows them, so that nothing later needs the schema.
// It takes the key only if that is the primary key, whose fields alone are not optional.
func (l *layout) read(key []byte, payload gjson.Result, dates []byte) (*message.Message, error) {
	var failed error
	m, err := readEnvelope(key, message.Fields(payload), l.unspell, func(image string, fields []message.Field) {
		stored := message.Fields(gjson.GetBytes(dates, image))
		if fields != nil && !slices.EqualFunc(fields, l.row.Fields, func(a message.Field, b connect.Field) bool { return a.Name == b.Name }) {
			failed = column.ErrSpelling
			return
		}
		for i := range fields {
			if date := message.Find(stored, fields[i].Name, 0); date.Exists() {
				fields[i].Value = date
				continue
			}
			value, err := shown(&l.row.Fields[i].Schema, fields[i].Value)
			fields[i].Value, failed = value, errors.Join(failed, err)
		}
	})
	if failed != nil {
		return nil, errors.New("its row is not what its schema describes")
	}
	return m, err
}

// temporals has, by logical type, a column that writes its values as that type does.
var temporals = map[string]change.Column{
	dateName: {Type: "date"}, connect.DateName: {Type: "date"}, microTimeName: {Type: "time", Scale: 6}, zonedName: {Type: "timestamp"},
	millisName: {Type: "datetime", Scale: 3}, connect.TimestampName: {Type: "datetime", Scale: 3}, microsName: {Type: "datetime", Scale: 6},
}

func shown(s *connect.Schema, value gjson.Result) (gjson.Result, error) {
	if s.Name == "" || value.Type == gjson.Null {
		return value, nil
	}
	var text []byte
	var err error
	switch c, isTemporal := temporals[s.Name]; {
	case isTemporal:
		text, err = fromTemporal(nil, &c, value, AdaptiveTimes)
	case s.Name == bitsName:
		text, err = fromBase64(nil, &change.Column{Type: "bit"}, value.Str)
		return gjson.ParseBytes(text), err
	case s.Name == connect.DecimalName:
		const mostScale = 65
		scale, scaleErr := strconv.ParseUint(s.Parameter(connect.Scale), 10, 8)
		raw, rawErr := base64.StdEncoding.DecodeString(value.Str)
		text, err = fromUnscaled(nil, raw, int(min(scale, mostScale))), errors.Join(scaleErr, rawErr)
	default:
		return value, nil
	}
	return gjson.Parse(strconv.Quote(string(text))), err
}

func (l *layout) unspell(dst []byte, c *change.Column, value gjson.Result) ([]byte, error) {
	isBinary, sent := l.binary[c.Name]
	switch spelling := c.Spelling(); {
	case sent && isBinary != (spelling == change.Bytes):
		return dst, column.ErrSpelling
	case value.Type != gjson.String && (hasDate(*c) || c.Type == "time" || spelling == change.Enum || spelling == change.Set):
		return dst, column.ErrSpelling
	case hasDate(*c), c.Type == "time":
		return appendWithScale(dst, value.Str, c), nil
	case value.Type == gjson.String && (spelling == change.Integer || spelling == change.Decimal || spelling == change.Float):
		return column.FromNumber(dst, c, value.Str)
	}
	return Options{}.unspell(dst, c, value)
}

// appendWithScale gives a time the column's number of digits after the point, and more only if they are not zero.
func appendWithScale(dst []byte, text string, c *change.Column) []byte {
	whole, fraction, _ := strings.Cut(strings.Replace(strings.TrimSuffix(text, "Z"), "T", " ", 1), ".")
	fraction = strings.TrimRight(fraction, "0")
	fraction += strings.Repeat("0", max(0, c.Scale-len(fraction)))
	if fraction == "" {
		return append(dst, whole...)
	}
	return append(append(append(dst, whole...), '.'), fraction...)
}

// layouts remembers schemas by their text or their id. It is safe for concurrent use.
type layouts[K comparable] struct {
	mu    sync.Mutex
	known map[K]*layout
}

func (c *layouts[K]) get(key K) *layout {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known[key]
}

// add forgets all else if the cache has reached its limit, unless that is 0.
func (c *layouts[K]) add(key K, l *layout, limit int) *layout {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || len(c.known) == limit {
		c.known = map[K]*layout{}
	}
	c.known[key] = l
	return l
}

// jsonReader reads Connect's JSON with schemas.
type jsonReader struct{ layouts[string] }

func hasSchema(m message.Encoded) bool {
	return len(m.Fields) == 2 && m.Fields[0].Name == "schema" && m.Fields[1].Name == "payload"
}

func (r *jsonReader) read(m message.Encoded) (*message.Message, error) {
	const mostLayouts = 1000
	schema := m.Fields[0].Value
	l := r.get(schema.Raw)
	if l == nil {
		text := strings.Clone(schema.Raw) // or the cache would keep the whole message
		l = r.add(text, newLayout(connect.Parse(gjson.Parse(text)), nil), mostLayouts)
	}
	var key []byte
	if !gjson.GetBytes(m.Key, "schema.fields.0.optional").Bool() {
		key = []byte(gjson.GetBytes(m.Key, "payload").Raw)
	}
	return l.read(key, m.Fields[1].Value, m.Dates)
}

// avroReader reads Avro by the schemas that fetch has brought.
type avroReader struct {
	layouts[int]
	client *registry.Client
}

func (r *avroReader) fetch(ctx context.Context, m message.Encoded) error {
	for _, part := range [][]byte{m.Key, m.Value} {
		id, isAvro := avro.SchemaID(part)
		if !isAvro || r.get(id) != nil {
			continue
		}
		text, err := r.client.Schema(ctx, id)
		switch {
		case err == nil:
			r.add(id, newLayout(avro.Parse(text)), 0)
		case errors.Is(err, registry.ErrNotFound):
			r.add(id, &layout{err: fmt.Errorf("%w: the registry has no schema %d, so registry.url names another registry, or it has lost its data", message.ErrNoSchema, id)}, 0)
		case fault.IsPermanent(err):
			r.add(id, &layout{err: fmt.Errorf("%w: %s", message.ErrNoSchema, err.Error())}, 0)
		default:
			return err
		}
	}
	return nil
}

func (r *avroReader) decode(part []byte) (*layout, []byte, error) {
	id, _ := avro.SchemaID(part)
	l := r.get(id)
	switch {
	case l == nil:
		return nil, nil, fmt.Errorf("%w: schema %d was not fetched", message.ErrNoSchema, id)
	case l.err != nil:
		return nil, nil, l.err
	}
	payload, err := avro.ToJSON(&l.schema, part)
	return l, payload, err
}

func (r *avroReader) read(m message.Encoded) (*message.Message, error) {
	l, payload, err := r.decode(m.Value)
	if err != nil {
		return nil, err
	}
	var key []byte
	if _, isAvro := avro.SchemaID(m.Key); isAvro {
		of, fields, err := r.decode(m.Key)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(of.schema.Fields, func(f connect.Field) bool { return f.Schema.Nullable }) {
			key = fields
		}
	}
	return l.read(key, gjson.ParseBytes(payload), m.Dates)
}
