package control

import (
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// Each side swaps a request by the bytes that it makes of it, so two releases must make the same.
func TestHoldRequestsKeepTheirBytes(t *testing.T) {
	for _, sample := range []string{
		`{"version":1,"value":{"id":"A","stage":"granted","limit":1000,"grant":"B"}}`,
		`{"version":1,"value":{"id":"A","stage":"decided","limit":1000,"grant":"B","changes":{"table/d/t":null},` +
			`"moves":true,"at":{"offset":9},"to":{"Source":"mysql:a","Encoded":{"offset":4}}}}`,
	} {
		if request, err := catalog.Unseal[Hold]([]byte(sample)); err != nil || string(request.sealed()) != sample {
			t.Errorf("%s became %s (%v)", sample, request.sealed(), err)
		}
	}
}

// An older leader or client must find the same key and the same JSON.
func TestSnapshotRequestsKeepTheirKeyAndBytes(t *testing.T) {
	server := miniredis.RunT(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	request := Snapshot{ID: "A", Tables: []change.TableName{{Database: "d", Table: "t"}}, Cancel: true, Limit: new(5)}
	if err := New(client, "p").PostSnapshot(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	const want = `{"version":1,"value":{"id":"A","tables":[{"database":"d","table":"t"}],"cancel":true,"limit":5}}`
	if got, err := server.Lpop("binrelay:{p}:snapshot-requests"); got != want {
		t.Errorf("Redis has %s (%v)", got, err)
	}
}
