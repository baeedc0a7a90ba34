package routing_test

import (
	"maps"
	"strings"
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// repairUntil audits again while the groups or catalogs of other tests keep a safeguard in doubt.
func repairUntil(f *fixture.Pipeline, kind string, done func(rig.Result) bool) {
	f.T.Helper()
	var last rig.Result
	defer func() { f.T.Log(last.Stdout, last.Stderr) }()
	rig.WaitFor(f.T, "the repair of what is "+kind, func() bool {
		result := f.Call("audit", "--apply="+kind)
		last = result
		return done(result)
	})
}

func settled(result rig.Result) bool { return result.Code == 0 }

func TestBranchesAreGrownRetiredAndRevived(t *testing.T) {
	t.Parallel()
	rig.RequireApacheKafka(t)
	f := begun(t, byRegion, createOrders)
	f.Exec("INSERT INTO orders VALUES (1, 'eu')")
	f.RelayAll()

	f.Configure("topics: {partitions: 3}")
	relay := f.Start()
	f.Exec("INSERT INTO orders VALUES (2, 'us')")
	f.CatchUp(relay)
	f.WantTopics(map[string]int{"orders_eu": 2, "orders_us": 3})
	f.Run("audit", 3, "undersized", f.Topic("orders_eu"))
	repairUntil(f, "undersized", settled)
	f.WantTopics(map[string]int{"orders_eu": 3, "orders_us": 3})

	f.Configure("audit: {idle_after: 1ms, grace: 1ms, protect: ['.*_us', 'rig\\..*']}")
	repairUntil(f, "idle", func(rig.Result) bool { return maps.Equal(f.Topics(), map[string]int{f.Topic("orders_us"): 3}) })
	f.Exec("TRUNCATE orders")
	f.CatchUp(relay)
	f.WantTopics(map[string]int{"orders_us": 3})
	f.Exec("INSERT INTO orders VALUES (3, 'eu')", "TRUNCATE orders")
	f.CatchUp(relay)
	wantRouted(f, "orders_us: INSERT orders id=2 region=us", "orders_us: TRUNCATE orders",
		"orders_eu: INSERT orders id=3 region=eu", "orders_eu: TRUNCATE orders", "orders_us: TRUNCATE orders")

	relay.Stop()
	f.DeleteTopics(f.Topic("orders_eu"))
	f.Run("provision", 0, "DB.orders[eu]", "restored")
}

func TestOnlyARepairChangesHowATableIsRouted(t *testing.T) {
	t.Parallel()
	rig.RequireApacheKafka(t)
	f := begun(t, "topics: {partitions: 2}", createOrders)
	f.Configure(byRegion)
	relay := f.Start()
	f.Exec("INSERT INTO orders VALUES (1, 'eu')")
	f.CatchUp(relay)
	f.WantText(relay.Log(), "pin overrules")
	f.Run("explain DB.orders", 0, "overrules the rules")
	f.Run("audit", 3, "misrouted", "the rules route DB.orders")
	repairUntil(f, "misrouted", func(r rig.Result) bool { return strings.Contains(r.Stdout, "idle") })
	f.Exec("INSERT INTO orders VALUES (2, 'eu')")
	f.CatchUp(relay)
	relay.Stop()

	f.Configure(strings.Replace(byRegion, "region", "id", 1))
	f.Exec("INSERT INTO orders VALUES (3, 'us')")
	f.WantText(f.RelayAll(), "pin overrules")
	f.Run("audit", 3, `is routed by the column "region", but the rules name "id"`)
	wantRouted(f, "DB.orders: INSERT orders id=1 region=eu", "orders_eu: INSERT orders id=2 region=eu", "orders_us: INSERT orders id=3 region=us")

	f.Configure(`topics: {rules: [{tables: 'DB\.orders', topic: whole}]}`)
	relay = f.Start()
	f.Exec("INSERT INTO orders VALUES (4, 'asia')")
	f.CatchUp(relay)
	repairUntil(f, "misrouted", func(rig.Result) bool { return !strings.Contains(f.Call("audit").Stdout, "misrouted") })
	f.Exec("DELETE FROM orders WHERE id = 2")
	f.CatchUp(relay)
	f.Run("tail "+f.Topic("whole")+" --last 2 --count 2", 0, "id=4", "DELETE")
}
