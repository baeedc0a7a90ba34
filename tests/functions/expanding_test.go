package functions_test

import (
	"bytes"
	"strings"
	"testing"

	"binrelay/infra/protocol"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

func TestBodiesThatExpandAreRefusedAndProduceNothing(t *testing.T) {
	f := newFixture(t)
	function := serve(f)
	batch := change.Batch{Mark: change.Mark{ID: "m"}, Tables: []change.Table{{
		Name:       change.TableName{Database: "d", Table: "t"},
		Definition: &change.Definition{Columns: []change.Column{{Name: strings.Repeat("n", 200_000)}}},
		Placement:  change.Placement{Pin: change.Pin{Topic: f.Prefix + "t", Partitions: 1}, TopicMaxBytes: 1 << 20},
	}}}
	for i := range int32(10_000) {
		batch.Changes = append(batch.Changes, change.Change{Kind: change.Insert, Index: i})
		batch.Cells.Close(change.Null)
	}
	wire, err := batch.Wire(maxBody)
	assert.NoError(t, err)
	wantText(t, outcome(newCall(t, function, "/route", protocol.Commit, bytes.NewReader(wire))), "status 413", "128 MiB")

	// Many at once wait their turn, and each gets its answer.
	order, answers := gzipped(t, []byte(`{"tables":[`+strings.Repeat("{},", 1_000_000)+"{}]}")), make(chan string)
	const callers = 8
	for range callers {
		request := newCall(t, function, "/ddl", protocol.Provision, bytes.NewReader(order))
		request.Header.Set("Content-Encoding", "gzip")
		go func() { answers <- outcome(request) }()
	}
	for range callers {
		wantText(t, <-answers, "status 413", "500000 items")
	}

	repeated := newCall(t, function, "/route", protocol.Commit, strings.NewReader(`{"bytes":500000000,"offsets":[0,1,0]}`))
	repeated.Header.Set("Content-Type", protocol.PartsMedia)
	wantText(t, outcome(repeated), "status 400", "each of its parts once")
	wantNothingMade(f)
}
