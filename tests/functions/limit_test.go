package functions_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"binrelay/infra/protocol"
	"binrelay/tests/assert"
)

const maxBody = 16 << 10

// limited puts the functions behind a gateway that fails the test on any body
// above maxBody. The map notes the types of the events that were lists of parts.
func (f *fixture) limited() *sync.Map {
	f.Configure(fmt.Sprintf("functions: {max_body: %d}", maxBody))
	inParts := &sync.Map{}
	inspect := func(header http.Header, size int64) {
		if size < 0 || size > maxBody {
			f.t.Errorf("a body of %d bytes in %s", size, header.Get("Ce-Type"))
		}
		if header.Get("Content-Type") == protocol.PartsMedia {
			inParts.Store(protocol.EventOf(header).Type, true)
		}
	}
	function := &url.URL{Scheme: "http", Host: f.serve().Addr}
	gateway := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			inspect(request.In.Header, request.In.ContentLength)
			request.SetURL(function)
		},
		ModifyResponse: func(response *http.Response) error {
			inspect(response.Header, response.ContentLength)
			return nil
		},
	})
	f.t.Cleanup(gateway.Close)
	f.callAt(gateway.URL)
	return inParts
}

// forgetCheckpoint makes the next leader ask for the catalog.
func (f *fixture) forgetCheckpoint() {
	client := redis.NewClient(&redis.Options{Addr: f.redis.Addr})
	defer client.Close()
	keys, err := client.Keys(f.t.Context(), "*"+f.Name+"*").Result()
	assert.NoError(f.t, err)
	assert.NoError(f.t, client.Del(f.t.Context(), keys...).Err())
}

func TestMaxBodyBoundsEveryCallAndAnswer(t *testing.T) {
	const tables, rows = 120, 900
	f := newFixture(t)
	for i := range tables {
		f.Exec(fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, v text)", i))
	}
	f.Configure(fmt.Sprintf(`topics: {rules: [{tables: '%s\..*', topic: shards, partitions: 1}]}`, f.database))
	inParts := f.limited()
	relay := f.Start()
	f.Exec(fmt.Sprintf(`INSERT INTO t7 WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
		SELECT i, REPEAT('v', IF(i %% 300 = 150, %d, 20)) FROM n`, rows, maxBody-10))
	relay.Stop()
	f.forgetCheckpoint()
	f.Exec("DROP DATABASE " + f.database)
	f.CatchUp(f.Start())

	records := f.Records()
	if len(records) != rows+1 {
		t.Fatalf("%d messages, want %d rows and the DROP", len(records), rows)
	}
	for id, record := range records[:rows] {
		wantText(t, string(record.Key), fmt.Sprintf(`"id":"%d"`, id))
	}
	for _, event := range []protocol.Type{protocol.Commit, protocol.Provision, protocol.Provision.Answer(), protocol.Catalog.Answer()} {
		if _, seen := inParts.Load(event); !seen {
			t.Errorf("no %s was large enough to travel in parts", event)
		}
	}
}

func TestRowAboveMaxBodyIsAnOversizedRow(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v mediumtext)")
	f.Configure("topics: {partitions: 1}")
	f.limited()
	f.Start().Stop()
	f.Exec(fmt.Sprintf("INSERT INTO t VALUES (1, 'a'), (2, REPEAT('b', %d)), (3, 'c')", maxBody))
	f.wantStop("422", `"id":"2"`, "functions.max_body", "messages.dead_letter_topic")
	if records := f.Records(); len(records) > 1 {
		t.Errorf("%d messages passed the row", len(records))
	}

	deadLetters := f.Prefix + "dead"
	f.Configure("messages: {dead_letter_topic: " + deadLetters + "}")
	f.limited()
	f.CatchUp(f.Start())
	var ids []string
	for _, record := range f.Records() {
		var key struct{ Key struct{ ID string } }
		assert.NoError(t, json.Unmarshal(record.Key, &key))
		ids = append(ids, key.Key.ID)
	}
	if got := strings.Join(ids, " "); got != "1 3 2" {
		t.Fatalf("the table's topic and then the dead letters have the rows %s", got)
	}
	wantText(t, string(f.kafka.Read(t, deadLetters)[0].Value), "functions.max_body", fmt.Sprintf(`"bytes":%d`, maxBody+1))
}
