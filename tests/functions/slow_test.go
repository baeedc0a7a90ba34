package functions_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// impatient puts the functions behind a gateway that gives up on each call above a size.
func impatient(f *fixture.Pipeline, most int64) {
	function := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: serve(f).Addr})
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.ContentLength > most {
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		function.ServeHTTP(w, request)
	}))
	f.T.Cleanup(gateway.Close)
	callAt(f, gateway.URL)
}

func TestABatchThatIsTooSlowIsSentInSmallerOnes(t *testing.T) {
	const rows = 900
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v text)")
	f.Configure("topics: {partitions: 1}")
	f.Start().Stop()
	f.Exec(fmt.Sprintf("INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) SELECT i, REPEAT('v', 1000) FROM n", rows))
	impatient(f, 750_000)
	relay := f.Start()
	f.CatchUp(relay)
	records := f.Records()
	if len(records) != rows {
		t.Fatalf("%d messages, want %d", len(records), rows)
	}
	for id, record := range records {
		wantText(t, string(record.Key), fmt.Sprintf(`"id":"%d"`, id))
	}
	wantText(t, relay.Log(), "going on with smaller ones")
}

func TestARowThatIsAlwaysTooSlowStopsTheRelay(t *testing.T) {
	rig.Thorough(t)
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v mediumtext)")
	f.Start().Stop()
	f.Exec("INSERT INTO t VALUES (1, REPEAT('v', 200000))")
	impatient(f, 100_000)
	f.WantStop("cannot be divided", "504", "time limit of the function and its gateway")
}

func TestAnEventLargerThanABatchIsDivided(t *testing.T) {
	const rows = 3000
	t.Parallel()
	mysql := rig.SharedMySQL(t, rig.MariaDB, "--binlog-row-event-max-size=16M")
	f := fixture.On(t, mysql)
	f.Configure(`{tables: {include: ['events\.t']}, topics: {partitions: 1}, messages: {format: maxwell}, functions: {batch: 64KiB}}`)
	f.Exec("CREATE DATABASE events")
	f.Exec("CREATE TABLE events.t (id int PRIMARY KEY, v text)")
	impatient(f, 200_000) // which the whole event is above
	relay := f.Start()
	f.Exec(fmt.Sprintf("INSERT INTO events.t SELECT seq, REPEAT(seq, 30) FROM events.seq_0_to_%d", rows-1))
	f.CatchUp(relay)
	records := f.Records()
	if len(records) != rows {
		t.Fatalf("%d messages, want %d", len(records), rows)
	}
	for id, record := range records {
		want := fmt.Sprintf(`[%d,%q,%[1]d]`, id, strings.Repeat(fmt.Sprint(id), 30))
		if id == rows-1 {
			want = fmt.Sprintf(`[%d,%q,true]`, id, strings.Repeat(fmt.Sprint(id), 30))
		}
		if got := gjson.GetBytes(record.Value, "[data.id,data.v,xoffset,commit]").Raw; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
