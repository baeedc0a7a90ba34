package avro

import (
	"reflect"
	"regexp"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/shared/format/connect"
)

func TestNamesAreLegalAndReadBack(t *testing.T) {
	legal := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	for _, name := range []string{"a_b", "a b", "a_u0020b", "a_u005fu0020b", "2x", "_u00é", "界😀", "a.b", "_user"} {
		if adjusted := Name(name); !legal.MatchString(adjusted) || unescape(adjusted) != name {
			t.Errorf("%q becomes %q, which reads back as %q", name, adjusted, unescape(adjusted))
		}
	}
}

func TestAFixedRecordReadsBackUnlessItIsCut(t *testing.T) {
	item := connect.Record("a.Item", connect.Int16.Field("my col"), connect.Decimal(5, 2).Optional("price"))
	schema := connect.Record("a.b.List", connect.ArrayOf(item).Optional("items"), item.Optional("last"),
		connect.Schema{Type: connect.String, Default: "no"}.Optional("state")).Versioned(1)
	parsed, err := Parse(Schema(schema))
	if err != nil || !reflect.DeepEqual(parsed, schema) {
		t.Fatalf("%s reads back as %+v, %v", Schema(schema), parsed, err)
	}
	const payload = `{"items":[{"my col":-3,"price":"ASs="},{"my col":4,"price":null}],"last":null,"state":"yes"}`
	message := FromJSON(AppendHead(nil, 7), &schema, gjson.Parse(payload))
	if got, err := ToJSON(&parsed, message); err != nil || string(got) != payload {
		t.Errorf("got %s, %v", got, err)
	}
	for length := range message {
		if _, err := ToJSON(&parsed, message[:length]); err == nil {
			t.Errorf("the first %d bytes were read", length)
		}
	}
}

// Debezium writes this for a column that allows NULL and has a default.
func TestNullMayBeTheLastBranch(t *testing.T) {
	schema, err := Parse(`{"type":"record","name":"r","fields":[{"name":"n","type":[{"type":"int","connect.default":7},"null"],"default":7}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for body, want := range map[string]string{"\x00\x06": `{"n":3}`, "\x02": `{"n":null}`} {
		if got, err := ToJSON(&schema, append(AppendHead(nil, 1), body...)); err != nil || string(got) != want {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	}
}
