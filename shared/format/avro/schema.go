// Package avro writes and reads the Avro that Confluent's converter makes of
// Kafka Connect's data, in Confluent's wire format. It knows no other Avro.
package avro

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"binrelay/shared/format/connect"
	"binrelay/shared/format/jsontext"
)

const detailPrefix = "connect."

var types = map[connect.Type]string{
	connect.Boolean: "boolean", connect.Int8: "int", connect.Int16: "int", connect.Int32: "int", connect.Int64: "long",
	connect.Float: "float", connect.Double: "double", connect.String: "string", connect.Bytes: "bytes",
	connect.Array: "array", connect.Map: "map", connect.Struct: "record",
}

var logicalTypes = map[string]string{connect.DecimalName: "decimal", connect.DateName: "date", connect.TimestampName: "timestamp-millis"}

// Schema gives the text to register. It adjusts the names of fields; those of structs must be legal already.
func Schema(s connect.Schema) string { return string(defined{}.appendType(nil, s)) }

// defined has the records that the text has defined so far. Later uses give only the name.
type defined map[string]bool

// nullBranch is the place of null in the union of a nullable value. A default must be of the first branch.
func nullBranch(s *connect.Schema) int64 {
	if s.Default != "" || s.NullLast {
		return 1
	}
	return 0
}

func (d defined) appendType(dst []byte, s connect.Schema) []byte {
	switch {
	case !s.Nullable:
		return d.appendValueType(dst, s)
	case nullBranch(&s) == 0:
		return append(d.appendValueType(append(dst, `["null",`...), s), ']')
	}
	return append(d.appendValueType(append(dst, '['), s), `,"null"]`...)
}

func (d defined) appendValueType(dst []byte, s connect.Schema) []byte {
	if s.Type == connect.Struct && d[s.Name] {
		return jsontext.AppendString(dst, s.Name)
	}
	details := s.AppendDetails(d.appendShape(nil, s), detailPrefix)
	if len(details) == 0 {
		return jsontext.AppendString(dst, types[s.Type])
	}
	return append(append(jsontext.AppendString(append(dst, `{"type":`...), types[s.Type]), details...), '}')
}

// appendShape appends the members that Avro itself reads, each after a comma.
func (d defined) appendShape(dst []byte, s connect.Schema) []byte {
	switch s.Type {
	case connect.Struct:
		return d.appendRecord(dst, s)
	case connect.Array:
		return d.appendType(append(dst, `,"items":`...), *s.Items)
	case connect.Map:
		return d.appendType(append(dst, `,"values":`...), *s.Items)
	case connect.Int8, connect.Int16:
		return connect.AppendMember(dst, detailPrefix+"type", string(s.Type))
	default:
	}
	if logical := logicalTypes[s.Name]; logical != "" {
		dst = connect.AppendMember(dst, "logicalType", logical)
	}
	if s.Name == connect.DecimalName {
		dst = append(dst, `,"precision":`+s.Parameter(connect.Precision)+`,"scale":`+s.Parameter(connect.Scale)...)
	}
	return dst
}

func (d defined) appendRecord(dst []byte, s connect.Schema) []byte {
	d[s.Name] = true
	dot := strings.LastIndexByte(s.Name, '.')
	dst = connect.AppendMember(connect.AppendMember(dst, "name", s.Name[dot+1:]), "namespace", s.Name[:max(0, dot)])
	dst = append(dst, `,"fields":[`...)
	for i, field := range s.Fields {
		dst = jsontext.AppendString(append(jsontext.AppendComma(dst, i), `{"name":`...), Name(field.Name))
		dst = d.appendType(append(dst, `,"type":`...), field.Schema)
		if field.Schema.Default != "" {
			dst = connect.AppendMember(dst, "default", field.Schema.Default)
		} else if field.Schema.Nullable {
			dst = append(dst, `,"default":null`...)
		}
		dst = append(dst, '}')
	}
	return append(dst, ']')
}

// ErrSchema says that a schema is not of the kind that Schema writes.
var ErrSchema = errors.New("its schema is not one of Kafka Connect's")

// Parse is the reverse of Schema. It also reads the text as a registry may have rewritten it.
func Parse(text string) (connect.Schema, error) {
	p := parser{records: map[string]connect.Schema{}, failed: !gjson.Valid(text)}
	s := p.parse(gjson.Parse(text), "")
	if p.failed {
		return connect.Schema{}, ErrSchema
	}
	return s, nil
}

type parser struct {
	// records has those that are complete, so that none can contain itself.
	records map[string]connect.Schema
	failed  bool
}

func (p *parser) parse(node gjson.Result, namespace string) (s connect.Schema) {
	if node.IsArray() {
		return p.parseUnion(node.Array(), namespace)
	}
	name := node.Str
	if node.IsObject() {
		name = node.Get("type").Str
		s.ReadDetails(node, detailPrefix)
	}
	switch name {
	case "record":
		return p.parseRecord(s, node, namespace)
	case "array", "map":
		s.Type, s.Items = connect.Type(name), new(p.parse(node.Get("[items,values].0"), namespace))
	case "int":
		s.Type = connect.Int32
		if narrow := connect.Type(node.Get(gjson.Escape(detailPrefix + "type")).Str); narrow == connect.Int8 || narrow == connect.Int16 {
			s.Type = narrow
		}
	case "long":
		s.Type = connect.Int64
	case "boolean", "float", "double", "string", "bytes":
		s.Type = connect.Type(name)
	default:
		s = p.records[fullName(name, namespace)]
		p.failed = p.failed || s.Type == ""
	}
	return s
}

func (p *parser) parseUnion(branches []gjson.Result, namespace string) (s connect.Schema) {
	for i, branch := range branches {
		if branch.Str != "null" && len(branches) == 2 && branches[1-i].Str == "null" {
			s = p.parse(branch, namespace)
			s.Nullable, s.NullLast = true, i == 0 && s.Default == ""
			p.failed = p.failed || nullBranch(&s) != int64(1-i)
		}
	}
	p.failed = p.failed || !s.Nullable
	return s
}

func (p *parser) parseRecord(s connect.Schema, node gjson.Result, namespace string) connect.Schema {
	if own := node.Get("namespace"); own.Exists() {
		namespace = own.Str
	}
	s.Type, s.Name = connect.Struct, fullName(node.Get("name").Str, namespace)
	namespace = s.Name[:max(0, strings.LastIndexByte(s.Name, '.'))]
	for _, field := range node.Get("fields").Array() {
		s.Fields = append(s.Fields, connect.Field{Name: unescape(field.Get("name").Str), Schema: p.parse(field.Get("type"), namespace)})
	}
	p.failed = p.failed || len(s.Fields) == 0 // so every value takes a byte, which bounds an array by its message
	p.records[s.Name] = s
	return s
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}
