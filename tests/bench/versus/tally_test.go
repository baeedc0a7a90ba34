package versus_test

import (
	"context"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/debezium"
	"binrelay/shared/format/message"
)

const avro = "debezium-avro"

// registry is a stand-in, since it is asked only once for each table, and a JVM would take CPU from the runs.
var registry = sync.OnceValue(func() *srfake.Registry { return srfake.New() })

var avroFormat = sync.OnceValue(func() message.Format {
	return debezium.AvroFormat(debezium.Options{}, debezium.Registry{Client: config.Registry{URL: registry().URL()}.Client()})
})

// addAvro counts nothing for a message that cannot be read, so the run fails.
func (t *tally) addAvro(value []byte) {
	format, encoded := avroFormat(), message.Encoded{Value: value}
	if !format.Recognizes(encoded) || format.Fetch(context.Background(), encoded) != nil {
		return
	}
	if m, err := format.Read(encoded); err == nil {
		t.add(map[change.Kind]int{change.Insert: inserted, change.Update: updated, change.Delete: deleted}[m.Kind], message.Find(m.Rows[0].Data, "id", 0).Int())
	}
}

// The kinds of change.
const (
	inserted = iota
	updated
	deleted
)

// tally counts the rows of each kind and sums their ids, so that a repeat cannot hide a loss.
type tally [3]struct{ rows, ids int64 }

func (t *tally) add(kind int, id int64) { t[kind].rows, t[kind].ids = t[kind].rows+1, t[kind].ids+id }

func (t *tally) rows() int64 { return t[inserted].rows + t[updated].rows + t[deleted].rows }

var kinds = map[string]int{
	"INSERT": inserted, "UPDATE": updated, "DELETE": deleted,
	"insert": inserted, "update": updated, "delete": deleted,
	"c": inserted, "u": updated, "d": deleted,
}

// addMessage counts a message's rows. DDL and tombstones have none.
func (t *tally) addMessage(format string, value []byte) {
	kindPath, idPath := "type", "data.id"
	switch format {
	case avro:
		t.addAvro(value)
		return
	case "canal":
		idPath = "data.#.id"
	case "debezium":
		kindPath, idPath = "op", "after.id"
	}
	kind, isRow := kinds[gjson.GetBytes(value, kindPath).Str]
	if !isRow {
		return
	}
	if format == "debezium" && kind == deleted {
		idPath = "before.id"
	}
	for _, id := range gjson.GetBytes(value, idPath).Array() {
		t.add(kind, id.Int())
	}
}
