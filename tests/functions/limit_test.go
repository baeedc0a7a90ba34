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
	"binrelay/tests/fixture"
)

const maxBody = 16 << 10

// limitBodies puts the functions behind a gateway that fails the test on any body
// above maxBody. The map notes the types of the events that were lists of parts.
func limitBodies(f *fixture.Pipeline) *sync.Map {
	f.Configure(fmt.Sprintf("functions: {max_body: %d}", maxBody))
	inParts := &sync.Map{}
	inspect := func(header http.Header, size int64) {
		if size < 0 || size > maxBody {
			f.T.Errorf("a body of %d bytes in %s", size, header.Get("Ce-Type"))
		}
		if header.Get("Content-Type") == protocol.PartsMedia {
			inParts.Store(protocol.EventOf(header).Type, true)
		}
	}
	function := &url.URL{Scheme: "http", Host: serve(f).Addr}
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
	f.T.Cleanup(gateway.Close)
	callAt(f, gateway.URL)
	return inParts
}

// forgetCheckpoint makes the next leader ask for the catalog.
func forgetCheckpoint(f *fixture.Pipeline) {
	client := redis.NewClient(&redis.Options{Addr: f.Redis.Addr})
	defer client.Close()
	keys, err := client.Keys(f.T.Context(), "*"+f.Name+"*").Result()
	assert.NoError(f.T, err)
	assert.NoError(f.T, client.Del(f.T.Context(), keys...).Err())
}

func TestMaxBodyBoundsEveryCallAndAnswer(t *testing.T) {
	const tables, rows = 120, 900
	f := newFixture(t)
	for i := range tables {
		f.Exec(fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, v text)", i))
	}
	f.Configure(fmt.Sprintf(`topics: {rules: [{tables: '%s\..*', topic: shards, partitions: 1}]}`, f.DB))
	inParts := limitBodies(f)
	relay := f.Start()
	f.Exec(fmt.Sprintf(`INSERT INTO t7 WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
		SELECT i, REPEAT('v', IF(i %% 300 = 150, %d, 20)) FROM n`, rows, maxBody-10))
	relay.Stop()
	forgetCheckpoint(f)
	f.Exec("DROP DATABASE " + f.DB)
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
	limitBodies(f)
	f.Start().Stop()
	f.Exec(fmt.Sprintf("INSERT INTO t VALUES (1, 'a'), (2, REPEAT('b', %d)), (3, 'c')", maxBody))
	f.WantStop("422", `"id":"2"`, "functions.max_body", "messages.dead_letter_topic")
	if records := f.Records(); len(records) > 1 {
		t.Errorf("%d messages passed the row", len(records))
	}

	deadLetters := f.Prefix + "dead"
	f.Configure("messages: {dead_letter_topic: " + deadLetters + "}")
	limitBodies(f)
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
	wantText(t, string(f.Kafka.Read(t, deadLetters)[0].Value), "functions.max_body", fmt.Sprintf(`"bytes":%d`, maxBody+1))
}
