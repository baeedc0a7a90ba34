package versus_test

import "github.com/tidwall/gjson"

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
func (t *tally) addMessage(format string, message []byte) {
	kindPath, idPath := "type", "data.id"
	switch format {
	case "canal":
		idPath = "data.#.id"
	case "debezium":
		kindPath, idPath = "op", "after.id"
	}
	kind, isRow := kinds[gjson.GetBytes(message, kindPath).Str]
	if !isRow {
		return
	}
	if format == "debezium" && kind == deleted {
		idPath = "before.id"
	}
	for _, id := range gjson.GetBytes(message, idPath).Array() {
		t.add(kind, id.Int())
	}
}
