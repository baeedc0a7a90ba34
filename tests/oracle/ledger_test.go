package oracle

import (
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// prices is a server whose one table, shop.item, holds these prices by id.
type prices map[string]string

func (p prices) Run(statement string) ([][]sql.NullString, error) {
	if statement == listColumns {
		return [][]sql.NullString{texts("shop", "item", "id", "int", "10"), texts("shop", "item", "price", "decimal", "4")}, nil
	}
	var rows [][]sql.NullString
	for id, price := range p {
		rows = append(rows, texts(id, price))
	}
	return rows, nil
}

func texts(values ...string) (row []sql.NullString) {
	for _, value := range values {
		row = append(row, sql.NullString{String: value, Valid: true})
	}
	return row
}

func flat(kind, id, price, old string) string {
	return fmt.Sprintf(`{"database":"shop","table":"item","isDdl":false,"type":%q,`+
		`"mysqlType":{"id":"int(11)","price":"decimal(4,2)"},"data":[{"id":%q,"price":%q}],"old":%s}`, kind, id, price, old)
}

// The messages of history.
var (
	create      = `{"isDdl":true,"type":"CREATE"}`
	insert      = flat("INSERT", "1", "9.00", "null")
	update      = flat("UPDATE", "1", "7.50", `[{"price":"9.00"}]`)
	deleteOlder = flat("DELETE", "2", "1.00", "null")
)

func history(t *testing.T) *Ledger {
	t.Helper()
	table := prices{"2": "1.00"}
	ledger, err := NewLedger(table)
	assert.NoError(t, err)
	for _, write := range []func(){
		func() { table["1"] = "9.00" },
		func() { table["1"] = "7.50" },
		func() { delete(table, "2") },
	} {
		write()
		assert.NoError(t, ledger.ObserveWrite())
	}
	return ledger
}

func records(messages ...string) []rig.Record {
	all := make([]rig.Record, len(messages))
	for i, value := range messages {
		all[i] = rig.Record{Topic: "shop.item", Value: []byte(value), Headers: map[string]string{"binrelay.seq": strconv.Itoa(i)}}
	}
	return all
}

func TestCheck(t *testing.T) {
	split := records(insert, update, deleteOlder)
	split[1].Partition = 1
	falling := records(insert, update, deleteOlder)
	falling[1], falling[2] = falling[2], falling[1]
	with := func(old, replacement string) []rig.Record {
		return records(insert, update, strings.Replace(deleteOlder, old, replacement, 1))
	}

	for name, c := range map[string]struct {
		records []rig.Record
		want    error
	}{
		"faithful":              {records(create, insert, update, deleteOlder), nil},
		"lost insert":           {records(update, deleteOlder), ErrLost},
		"lost delete":           {records(insert, update), ErrLost},
		"repeated insert":       {records(insert, insert, update, deleteOlder), ErrSurplus},
		"repeated update":       {records(insert, update, update, deleteOlder), ErrSurplus},
		"uncommitted":           {records(insert, update, deleteOlder, flat("INSERT", "3", "1.00", "null")), ErrSurplus},
		"garbled value":         {with(`"1.00"`, `"1.0"`), ErrLost},
		"garbled type":          {with("int(11)", "bigint"), ErrLost},
		"garbled table":         {with("item", "other"), ErrLost},
		"garbled old value":     {records(insert, flat("UPDATE", "1", "7.50", "[{}]"), deleteOlder), ErrLost},
		"reordered":             {records(update, insert, deleteOlder), ErrReordered},
		"key in two partitions": {split, ErrReordered},
		"falling sequence":      {falling, ErrReordered},
		"number for a string":   {with(`"1.00"`, "1.00"), ErrMalformed},
		"invalid UTF-8":         {with("item", "\xff"), ErrMalformed},
		"update without old":    {with("DELETE", "UPDATE"), ErrMalformed},
	} {
		t.Run(name, func(t *testing.T) {
			if err := history(t).Check(c.records); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestAStoppedRelayMayOmitButNotInvent(t *testing.T) {
	if err := history(t).CheckNothingInvented(records(insert)); err != nil {
		t.Errorf("a prefix of the changes: %v", err)
	}
	if err := history(t).CheckNothingInvented(records(flat("INSERT", "1", "0.00", "null"))); !errors.Is(err, ErrSurplus) {
		t.Errorf("an invented row: got %v, want %v", err, ErrSurplus)
	}
}

func TestRowsMadeByDDLNeedNoMessage(t *testing.T) {
	table := prices{"2": "1"}
	ledger, err := NewLedger(table)
	assert.NoError(t, err)
	table["2"] = "1.00"
	altered := ledger.ObserveDDL()
	delete(table, "2")
	if err := errors.Join(altered, ledger.ObserveWrite(), ledger.Check(records(deleteOlder))); err != nil {
		t.Error(err)
	}
}
