package decide

import (
	"maps"
	"testing"

	"binrelay/shared/change"
)

// sharedWith gives shop.orders to another pipeline too, with the count that it uses and the one that it has agreed to.
func (g *Guard) sharedWith(pipeline string, uses, allows int32) {
	n, id := &g.Survey.Neighbours, g.Survey.Topics["shop.orders"].ID
	if n.Sharers == nil {
		n.Sharers, n.Consents = map[string]map[string]Sharer{}, map[string]Consent{}
	}
	n.share(pipeline, "shop.orders", change.Pin{TopicID: id, Partitions: uses})
	n.Consents[pipeline] = Consent{id: allows}
}

func TestSharedTopics(t *testing.T) {
	const reported = "undersized shop.orders report"
	with := func(uses, allows int32) func(*Guard) { return func(g *Guard) { g.sharedWith("crm", uses, allows) } }
	expect(t, []decision{
		{name: "all is well", arrange: with(2, 0)},
		{"all agree", grown, with(2, 4), "undersized shop.orders grow", "the rules ask for 4"},
		{"another asks for more", grown, with(2, 8), "undersized shop.orders grow", "the rules ask for 4"},
		{"another asks for fewer", grown, with(2, 3), reported, "pipeline crm, whose own audit has not agreed to 4"},
		{"one of two has not agreed", grown, func(g *Guard) { g.sharedWith("crm", 2, 4); g.sharedWith("erp", 2, 0) }, reported, "pipeline erp, whose"},
		{"another has it without a pin", grown, func(g *Guard) {
			g.Survey.Neighbours.Sharers = map[string]map[string]Sharer{"shop.orders": {"crm": {}}}
		}, reported, "catalog of pipeline crm"},
		{"on RocketMQ", grown, func(g *Guard) { g.sharedWith("crm", 2, 4); g.Survey.Settings.StateInRedis = true }, reported, "RocketMQ"},
		{"compacted", grown, func(g *Guard) {
			g.sharedWith("crm", 2, 4)
			g.Survey.Topics["shop.orders"].Settings[cleanupPolicy] = "compact"
		}, reported, "compacted"},
		{"another is ahead", "", func(g *Guard) {
			g.addTopic("shop.orders", 10, 10, 0, 0)
			g.sharedWith("crm", 4, 0)
		}, "undersized shop.orders switch", "pipeline crm uses 4, so one key has two partitions"},
		{"another is behind", "", with(1, 0), reported, "pipeline crm uses 1, so one key has two partitions"},
	})
}

func TestConsent(t *testing.T) {
	const id = "id of shop.orders"
	for _, c := range []struct {
		name, settings   string
		mayGrow, dropped bool
		saved, want      Consent
	}{
		{name: "a repair gives it", settings: grown, mayGrow: true, want: Consent{id: 4}},
		{name: "a report does not", settings: grown},
		{name: "a report keeps it", settings: grown, saved: Consent{id: 4}, want: Consent{id: 4}},
		{name: "other rules end it", saved: Consent{id: 4}},
		{name: "no table is left", mayGrow: true, dropped: true, want: Consent{id: anyCount}},
		{name: "no transactions", settings: grown + "\nkafka: {delivery: at-least-once}", mayGrow: true},
	} {
		g := guardOf(t, c.settings)
		g.sharedWith("crm", 2, 0)
		if c.dropped {
			g.Survey.Tables = nil
		}
		if got := g.Survey.NextConsent(c.saved, func(string) bool { return c.mayGrow }); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestOnlyAnAuditThatMayFindSomethingNeedsTheNeighbours(t *testing.T) {
	well, spare := guardOf(t, ""), guardOf(t, "")
	spare.addTopic("shop.orders", 10, 10, 0, 0)
	for g, want := range map[*Guard]bool{well: false, spare: true, guardOf(t, grown): true} {
		if got := g.Survey.NeedsNeighbours(nil); got != want {
			t.Errorf("got %t with the findings %v", got, g.findings())
		}
	}
}
