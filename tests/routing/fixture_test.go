// Package routing_test routes rows by a column, and publishes an outbox's events, between real servers.
package routing_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

const (
	byRegion     = `topics: {partitions: 2, rules: [{tables: 'DB\.orders.*', topic: 'orders_{row.region}'}]}`
	createOrders = "CREATE TABLE orders (id int PRIMARY KEY, region varchar(300))"
	asOutbox     = `topics: {partitions: 2, rules: [{tables: 'DB\.outbox', outbox: true}]}`
	createOutbox = "CREATE TABLE outbox (id char(36) PRIMARY KEY, aggregatetype varchar(255), aggregateid varchar(255), type varchar(255), payload text)"
)

// begun returns a pipeline that has run once, after the statements.
func begun(t *testing.T, settings string, statements ...string) *fixture.Pipeline {
	t.Helper()
	f := fixture.New(t)
	f.Configure(settings)
	f.Exec(statements...)
	f.Begin()
	return f
}

// fromManual returns a block of code from the manual's page, for the test's database.
func fromManual(t *testing.T, language string, index int) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/routing.md")
	assert.NoError(t, err)
	block := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1)[index][1]
	return strings.ReplaceAll(block, "shop", "DB")
}

// wantRouted checks all that was sent, each message after its topic.
func wantRouted(f *fixture.Pipeline, want ...string) {
	f.T.Helper()
	var got []string
	for _, m := range f.Messages() {
		got = append(got, strings.TrimPrefix(m.Topic, f.Prefix)+": "+m.String())
	}
	for i := range want {
		want[i] = f.Expand(want[i])
	}
	assert.Lines(f.T, got, want...)
}

// wantEvents checks all that was sent, each record as its topic, key, id and value.
func wantEvents(f *fixture.Pipeline, want ...string) {
	f.T.Helper()
	shown := func(bytes []byte) string {
		if bytes == nil {
			return "null"
		}
		return fmt.Sprintf("%.60q", bytes)
	}
	var got []string
	for _, r := range rig.InSequence(f.Records()) {
		got = append(got, fmt.Sprintf("%s %s %s %s", strings.TrimPrefix(r.Topic, f.Prefix), shown(r.Key), r.Headers["id"], shown(r.Value)))
	}
	assert.Lines(f.T, got, want...)
}

// useFunctions has the pipeline's relays call the handlers over HTTP.
func useFunctions(f *fixture.Pipeline) {
	f.Configure("functions: {token: " + fixture.Secret + "}")
	f.Configure(fmt.Sprintf("functions: {route_url: http://%[1]s/route, ddl_url: http://%[1]s/ddl}", f.Start("serve").Addr))
}
