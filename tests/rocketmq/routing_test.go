package rocketmq_test

import (
	"fmt"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestRoutesByAColumnAndPublishesEvents(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.Configure(`topics: {partitions: 2, rules: [{tables: 'DB\.t', topic: 't_{row.v}'}, {tables: 'DB\.outbox', outbox: true}]}`)
	f.Exec("CREATE TABLE outbox (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload text)")
	relay := f.Start()
	f.Exec("INSERT INTO t VALUES (1, 'a_b'), (2, 'a.b'), (3, REPEAT('x', 100))", "UPDATE t SET v = NULL WHERE id = 1",
		"INSERT INTO outbox VALUES (1, 'Order', 'k', 'made'), (2, 'Order', 'k', NULL)", "DELETE FROM outbox")
	f.CatchUp(relay)
	f.Run("verify DB.t", 0, "equal")
	f.Run("audit", 0)
	assert.Equal(t, len(f.Topics()), 5)
	var events []string
	for _, r := range rig.InSequence(f.Records()) {
		if strings.HasSuffix(r.Topic, "outbox_event_Order") {
			events = append(events, fmt.Sprintf("%s %s %q", r.Key, r.Headers["id"], r.Value))
		}
	}
	assert.Lines(t, events, `k 1 "made"`, `k 2 ""`)
}
