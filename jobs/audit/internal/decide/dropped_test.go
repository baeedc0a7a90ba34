package decide

import (
	"fmt"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

func TestDroppedTables(t *testing.T) {
	drop := (*Guard).drop
	// flaggedAsDropped is a topic whose table was dropped 40 days ago.
	flaggedAsDropped := func(ago time.Duration) func(*Guard) {
		return func(g *Guard) {
			g.annotate("shop.orders", note{Flag: &flag{noon.Add(-ago), g.Survey.Topics["shop.orders"].Sighting, noon.Add(-40 * day)}})
		}
	}
	silent := func(g *Guard) { g.silent(40 * day) }
	for name, c := range map[string]struct {
		arrange func(*Guard)
		want    string
	}{
		"at once":                       {drop, "dropped flag"},
		"within the grace":              {all(drop, flaggedAsDropped(day)), "dropped wait"},
		"after the grace":               {all(drop, flaggedAsDropped(8*day)), "dropped delete"},
		"idle too":                      {all(drop, silent), "idle flag"},
		"idle too, and the kind named":  {all(drop, silent, func(g *Guard) { g.Survey.Scope.Dropped = true }), "dropped flag"},
		"hidden":                        {(*Guard).hide, ""},
		"renamed":                       {func(g *Guard) { g.depart(orders, items) }, ""},
		"another table shares it":       {all(func(g *Guard) { g.addTable(items, "shop.orders") }, drop), ""},
		"created again, and then quiet": {all(silent, flaggedAsDropped(8*day)), "idle flag"},
		"created and dropped again": {all(drop, flaggedAsDropped(8*day), func(g *Guard) {
			g.editPin(orders, func(pin *change.Pin) { pin.Gone.At = noon.Add(-time.Hour) })
		}), "dropped flag"},
		"a group reads it": {all(drop, flaggedAsDropped(8*day), func(g *Guard) {
			g.Evidence.Readers["shop.orders"] = map[string]*queue.Subscription{"etl": {Live: true}}
		}), "dropped wait"},
		"outside --topic": {all(drop, func(g *Guard) { g.Survey.Scope.Topics = only(t, "shop.items") }), ""},
	} {
		g, got := guardOf(t, ""), ""
		c.arrange(g)
		for _, f := range g.findings() {
			if f.Kind != config.Misrouted {
				got += fmt.Sprint(f.Kind, " ", f.Action)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if (config.Apply{"true"}).Allows(config.Dropped) {
		t.Error("apply: true retires a dropped table's topic")
	}
}

func only(t *testing.T, topic string) rules.Patterns {
	t.Helper()
	patterns := make(rules.Patterns, 1)
	if err := patterns[0].UnmarshalText([]byte(topic)); err != nil {
		t.Fatal(err)
	}
	return patterns
}

func TestALimitedRunForgetsNothingOfOtherTopics(t *testing.T) {
	g := guardOf(t, "")
	g.addTopic("shop.items", 1, 1)
	g.addTable(items, "shop.items")
	g.Survey.Scope = Scope{Topics: only(t, "shop.items"), Forget: []string{"etl"}}
	seen := Audience{"etl": noon}
	next := g.Survey.NextAudiences(map[string]Audience{"shop.orders": seen, "shop.items": seen}, nil)
	if len(next) != 1 || len(next["shop.orders"]) != 1 {
		t.Errorf("remembers %v", next)
	}

	all((*Guard).drop, (*Guard).retire)(g)
	delete(g.Survey.Topics, "shop.orders")
	if changes, _ := g.Survey.Tidied(); len(changes) > 0 {
		t.Errorf("removes %v", changes)
	}
}
