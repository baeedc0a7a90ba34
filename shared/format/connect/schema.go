// Package connect describes messages as Kafka Connect's schemas do, and writes those schemas as JSON.
package connect

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"binrelay/shared/format/jsontext"
)

// Type is the kind of a value, written as Connect's JsonConverter writes it.
type Type string

// The types.
const (
	Boolean Type = "boolean"
	Int8    Type = "int8"
	Int16   Type = "int16"
	Int32   Type = "int32"
	Int64   Type = "int64"
	Float   Type = "float"
	Double  Type = "double"
	String  Type = "string"
	Bytes   Type = "bytes"
	Array   Type = "array"
	// Map has strings for its keys.
	Map    Type = "map"
	Struct Type = "struct"
)

// Connect's own logical types, and the parameters of Decimal.
const (
	DecimalName   = "org.apache.kafka.connect.data.Decimal"
	DateName      = "org.apache.kafka.connect.data.Date"
	TimestampName = "org.apache.kafka.connect.data.Timestamp"
	Scale         = "scale"
	Precision     = "connect.decimal.precision"
)

// Schema describes a value.
type Schema struct {
	Type     Type
	Nullable bool
	// Name is a struct's full name, or says what a simple value means.
	Name       string
	Version    int
	Doc        string
	Parameters []Parameter
	// Default, which only a string may have, is none if it is empty.
	Default string
	// NullLast is set in a schema read from Avro whose union ends with null, as it does for a default of any type.
	NullLast bool
	Fields   []Field
	// Items describes the items of an array, or the values of a map.
	Items *Schema
}

// Parameter qualifies a named type, as the scale does a decimal.
type Parameter struct{ Name, Value string }

// Field is a member of a struct.
type Field struct {
	Name   string
	Schema Schema
}

// Record describes a struct.
func Record(name string, fields ...Field) Schema {
	return Schema{Type: Struct, Name: name, Fields: fields}
}

// ArrayOf describes an array.
func ArrayOf(items Schema) Schema { return Schema{Type: Array, Items: &items} }

// Decimal describes a number that is written as the two's complement of its digits.
func Decimal(precision, scale int) Schema {
	return Bytes.Named(DecimalName, Parameter{Scale, strconv.Itoa(scale)}, Parameter{Precision, strconv.Itoa(precision)})
}

// Named describes version 1 of a logical type.
func (t Type) Named(name string, parameters ...Parameter) Schema {
	return Schema{Type: t, Name: name, Version: 1, Parameters: parameters}
}

// Field makes a field that always has a value.
func (t Type) Field(name string) Field { return Schema{Type: t}.Field(name) }

// Optional makes a field that may be null.
func (t Type) Optional(name string) Field { return Schema{Type: t}.Optional(name) }

// Field makes a field that always has a value.
func (s Schema) Field(name string) Field { return Field{name, s} }

// Optional makes a field that may be null.
func (s Schema) Optional(name string) Field {
	s.Nullable = true
	return Field{name, s}
}

// Versioned returns the schema with a version.
func (s Schema) Versioned(version int) Schema {
	s.Version = version
	return s
}

// Parameter returns a parameter's value, or "".
func (s Schema) Parameter(name string) string {
	if i := slices.IndexFunc(s.Parameters, func(p Parameter) bool { return p.Name == name }); i >= 0 {
		return s.Parameters[i].Value
	}
	return ""
}

// Member returns the schema of a struct's field, which is zero if there is no such field.
func (s Schema) Member(name string) Schema {
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return s.Fields[i].Schema
	}
	return Schema{}
}

// Head is the beginning of a message with this schema. The payload and a closing brace follow it.
func (s Schema) Head() []byte {
	return append(s.appendMembers([]byte(`{"schema":{`)), `},"payload":`...)
}

// appendMembers keeps to the order of Connect's JsonConverter.
func (s Schema) appendMembers(dst []byte) []byte {
	dst = jsontext.AppendString(append(dst, `"type":`...), string(s.Type))
	switch s.Type {
	case Struct:
		dst = append(dst, `,"fields":[`...)
		for i, field := range s.Fields {
			dst = field.Schema.appendMembers(append(jsontext.AppendComma(dst, i), '{'))
			dst = append(AppendMember(dst, "field", field.Name), '}')
		}
		dst = append(dst, ']')
	case Array:
		dst = append(s.Items.appendMembers(append(dst, `,"items":{`...)), '}')
	case Map:
		dst = append(s.Items.appendMembers(append(dst, `,"keys":{"type":"string","optional":false},"values":{`...)), '}')
	default:
	}
	dst = strconv.AppendBool(append(dst, `,"optional":`...), s.Nullable)
	return s.AppendDetails(dst, "")
}

// AppendDetails appends, as members of a JSON object and each after a comma, what the schema says beside its type.
func (s Schema) AppendDetails(dst []byte, prefix string) []byte {
	if s.Name != "" {
		dst = AppendMember(dst, prefix+"name", s.Name)
	}
	if s.Version != 0 {
		dst = strconv.AppendInt(append(dst, `,"`+prefix+`version":`...), int64(s.Version), 10)
	}
	if s.Doc != "" {
		dst = AppendMember(dst, prefix+"doc", s.Doc)
	}
	if len(s.Parameters) > 0 {
		dst = append(dst, `,"`+prefix+`parameters":{`...)
		for i, p := range s.Parameters {
			dst = jsontext.AppendString(append(jsontext.AppendString(jsontext.AppendComma(dst, i), p.Name), ':'), p.Value)
		}
		dst = append(dst, '}')
	}
	if s.Default != "" {
		dst = AppendMember(dst, prefix+"default", s.Default)
	}
	return dst
}

// ReadDetails is the reverse of AppendDetails.
func (s *Schema) ReadDetails(object gjson.Result, prefix string) {
	get := func(name string) gjson.Result { return object.Get(gjson.Escape(prefix + name)) }
	s.Name, s.Version, s.Doc, s.Default = get("name").Str, int(get("version").Int()), get("doc").Str, get("default").Str
	get("parameters").ForEach(func(name, value gjson.Result) bool {
		s.Parameters = append(s.Parameters, Parameter{name.Str, value.Str})
		return true
	})
}

// AppendMember appends a comma and a member of a JSON object.
func AppendMember(dst []byte, name, value string) []byte {
	return jsontext.AppendString(append(jsontext.AppendString(append(dst, ','), name), ':'), value)
}

// Parse reads the member "schema" of a message.
func Parse(object gjson.Result) Schema {
	s := Schema{Type: Type(object.Get("type").Str), Nullable: object.Get("optional").Bool()}
	s.ReadDetails(object, "")
	for _, field := range object.Get("fields").Array() {
		s.Fields = append(s.Fields, Field{field.Get("field").Str, Parse(field)})
	}
	if items := object.Get("[items,values].0"); items.Exists() {
		s.Items = new(Parse(items))
	}
	return s
}
