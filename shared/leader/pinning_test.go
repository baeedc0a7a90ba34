package leader

import (
	"testing"

	"binrelay/shared/change"
)

func TestAClaimMustNotChangeWhereStatementsGo(t *testing.T) {
	routed, retired, fresh := change.TableName{Table: "routed"}, change.TableName{Table: "retired"}, change.TableName{Table: "fresh"}
	pins := change.Pins{retired: {Topic: "retired", Retired: true}}
	for name, c := range map[string]struct {
		kind            change.Kind
		table, newcomer change.TableName
		want            bool
	}{
		"DDL and a new branch":              {change.CreateTable, routed, routed.On("eu"), false},
		"DDL and a retired topic":           {change.CreateTable, retired, retired, true},
		"rows and a new branch":             {change.Insert, routed, routed.On("eu"), false},
		"DDL and another table's branch":    {change.CreateTable, fresh, routed.On("eu"), false},
		"a new table's CREATE, with no pin": {change.CreateTable, fresh, fresh, false},
	} {
		batch := &change.Batch{Tables: []change.Table{{Name: c.table}}, Changes: []change.Change{{Kind: c.kind}}}
		if got := claimWouldAddStatements(batch, []change.TableName{c.newcomer}, pins); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
