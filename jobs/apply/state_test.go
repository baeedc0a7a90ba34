package apply

import (
	"strings"
	"testing"

	"binrelay/shared/change"
)

// The names are stored in targets, so every later release must write them alike.
func TestTheStoredNamesOfNotes(t *testing.T) {
	orders := change.TableName{Database: "shop", Table: "orders"}
	for want, note := range map[string]change.TableName{
		"move ID": noteOn(moveNote, "ID"), "former east": noteOn(formerNote, "east"), "met east": noteOn(metNote, "east"), "other west": noteOn(otherNote, "west"),
		"late `shop`.`orders`": tableNote(lateNote, orders), "begun `shop`.`orders`": tableNote(begunNote, orders),
		"late a92efd82109373e58f9a2056dee01e807e216ce6075f7051207c0a9f7d666e50": noteOn(lateNote, strings.Repeat("a", 201)),
	} {
		if note != (change.TableName{Table: want}) {
			t.Errorf("%q is stored as %#v", want, note)
		}
	}
}
