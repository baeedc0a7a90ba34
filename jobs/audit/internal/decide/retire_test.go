package decide

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/queue"
)

func (g *Guard) editPin(name change.TableName, edit func(*change.Pin)) {
	pin := g.Survey.Ledger.Pins[name]
	edit(&pin)
	g.Survey.Ledger.Pins[name] = pin
}

// depart makes the table one that the pipeline saw dropped, or renamed to another name, 40 days ago.
func (g *Guard) depart(name, renamedTo change.TableName) {
	g.Survey.Tables = slices.DeleteFunc(g.Survey.Tables, func(t change.Table) bool { return t.Name == name })
	g.editPin(name, func(pin *change.Pin) { pin.Gone = &change.Departure{At: noon.Add(-40 * day), RenamedTo: renamedTo} })
}

func (g *Guard) drop() { g.depart(orders, change.TableName{}) }

// hide leaves shop.orders in the catalog alone.
func (g *Guard) hide() {
	g.Survey.Tables, g.Survey.Ledger.Entries = nil, change.Entries{"table/shop/orders": []byte("{}")}
}

func (g *Guard) compact() { g.Survey.Topics["shop.orders"].Settings[cleanupPolicy] = "compact" }

func (g *Guard) retire() {
	g.editPin(orders, func(pin *change.Pin) { pin.Retired = true })
	g.Survey.Ledger.Pins[change.RetirementName("shop.orders")] = change.Pin{Topic: "shop.orders", TopicID: g.Survey.Topics["shop.orders"].ID, Retired: true}
	n := g.Survey.Ledger.notes["shop.orders"]
	n.Retired = noon.Add(-time.Hour)
	g.annotate("shop.orders", n)
}

func (g *Guard) fallBehind() { g.Evidence.Behind = "behind" }

func (g *Guard) wasRead() {
	g.Survey.Audiences = map[string]Audience{"shop.orders": {"etl": noon.Add(-35 * day)}}
}

func all(edits ...func(*Guard)) func(*Guard) {
	return func(g *Guard) {
		for _, edit := range edits {
			edit(g)
		}
	}
}

func TestADeletionNeedsProof(t *testing.T) {
	due := func(also ...func(*Guard)) func(*Guard) {
		return all(func(g *Guard) { g.flagged(7 * day) }, all(also...))
	}
	compact, drop, hide, retire, behind, wasRead := (*Guard).compact, (*Guard).drop, (*Guard).hide, (*Guard).retire, (*Guard).fallBehind, (*Guard).wasRead
	unlist := func(g *Guard) { g.Survey.Tables = nil }
	rename := func(g *Guard) { g.depart(orders, items) }
	const deleted, waits, reported = "idle shop.orders delete", "idle shop.orders wait", "idle shop.orders report"
	expect(t, []decision{
		{"compacted, and dropped", "", due(compact, drop), deleted, ""},
		{"compacted, and hidden", "", due(compact, hide), reported, "has not seen shop.orders dropped"},
		{"compacted, and hidden from the first start on", "", due(compact, unlist), reported, "has not seen shop.orders dropped"},
		{"compacted, and renamed", "", due(compact, rename), reported, "may exist"},
		{"compacted, renamed and dropped", "", due(compact, rename, func(g *Guard) { g.depart(items, change.TableName{}) }), deleted, ""},
		{"compacted, and renamed in a ring", "", due(compact, rename, func(g *Guard) { g.depart(items, orders) }), reported, "may exist"},
		{"compacted, dropped, and created while excluded", "", due(compact, drop, hide), reported, "may exist"},
		{"hidden, and nobody could create it again", "topics: {create: never}", due(hide), reported, "would stop"},

		{"it survived its deletion", "", due(retire), deleted, ""},
		{"it survived, and is now compacted", "", due(retire, compact), reported, "its table exists"},
		{"it survived, and its table is now protected", `audit: {protect: 'shop\.items'}`, due(func(g *Guard) { g.addTable(items, "shop.orders") }, retire), "misrouted shop.orders provision", ""},

		{"the relay is behind a dropped table", "", due(behind, drop), deleted, ""},
		{"the relay is behind a table that an earlier release saw dropped", "", due(behind, unlist), deleted, ""},
		{"the relay is behind a hidden table", "", due(behind, hide), waits, "behind"},

		{"a group's offsets have expired", "", due(wasRead), reported, "may only have expired: etl"},
		{"a group still has offsets", "", due(wasRead, func(g *Guard) { g.Evidence.Readers.Add("shop.orders", "etl") }), waits, "an offset on it: etl"},
		{"a group has moved with the table", "", due(wasRead, unlist, func(g *Guard) {
			clear(g.Survey.Ledger.Pins)
			g.annotate("shop.orders", note{Left: []change.TableName{orders}})
		}), "idle shop.orders flag", "moved away"},
		{"a dispatcher reads it", "", due(func(g *Guard) { g.Survey.Neighbours.Dispatchers = map[string]string{"shop.orders": "fan"} }), reported, "dispatch.topic of pipeline fan"},
		{"no room for a new topic", "topics: {max: 1}", func(g *Guard) { g.addTable(items, "") }, "missing shop.items wait", "topics.max"},
	})
}

func TestWhoIsRemembered(t *testing.T) {
	earlier := []Audience{{"quiet": noon.Add(-90 * day), "stopped": noon, "twice": noon.Add(-99 * day)}, {"twice": noon.Add(-day)}}
	for lastWrite, want := range map[time.Duration]string{80 * day: "new quiet twice", 50 * day: "new twice"} {
		got := nextAudience(earlier, []string{"new"}, []string{"stopped", "new"}, noon.Add(-lastWrite), noon)
		if names := strings.Join(slices.Sorted(maps.Keys(got)), " "); names != want {
			t.Errorf("last written %s ago: got %q, want %q", lastWrite, names, want)
		}
	}
}

func TestABackdatedMessageCountsFromWhenItIsSeen(t *testing.T) {
	written := Topic{Logs: []Log{{Partition: queue.Partition{End: 5}, Newest: noon.Add(-40 * day)}}, Sighting: Sighting{"", 4, noon.Add(-40 * day)}}
	if got := written.Sight(noon).LastWrite; !got.Equal(noon) {
		t.Errorf("the last write is %s", got)
	}
}

func TestWhatIsForgotten(t *testing.T) {
	deleted := func(g *Guard) { clear(g.Survey.Topics) }
	drop, hide, retire := (*Guard).drop, (*Guard).hide, (*Guard).retire
	const table, everything = "pin/shop/orders repair/shop/orders snapshot/shop/orders", "pin//shop.orders pin/shop/orders repair/shop/orders snapshot/shop/orders topic/shop.orders/"
	for name, c := range map[string]struct {
		arrange func(*Guard)
		want    string
	}{
		"a dropped table's topic exists":       {drop, ""},
		"a dropped table's topic is retired":   {all(drop, retire, deleted), everything},
		"a dropped table's topic has survived": {all(drop, retire), ""},
		"a dropped table's topic was deleted":  {all(drop, deleted), table},
		"a living table's topic is retired":    {all(retire, deleted), ""},
		"a hidden table's topic was deleted":   {all(hide, deleted), ""},
		"a dump is being reloaded": {all(drop, deleted, func(g *Guard) {
			g.editPin(orders, func(pin *change.Pin) { pin.Gone.At = noon.Add(-time.Hour) })
		}), ""},
		"one of two tables is dropped": {all(func(g *Guard) { g.addTable(items, "shop.orders") }, drop, retire, deleted), table},
	} {
		g := guardOf(t, "")
		c.arrange(g)
		changes, _ := g.Survey.Tidied()
		if got := strings.Join(slices.Sorted(maps.Keys(changes)), " "); got != c.want {
			t.Errorf("%s: removes %q, want %q", name, got, c.want)
		}
	}
}

// The sample is never edited: releases have stored it.
func TestReadsAudiencesAndTopicsThatWereTakenBack(t *testing.T) {
	l, err := DecodeLedger(change.Entries{
		"readers/old/":    []byte(`{"version":1,"value":{"etl":"2030-06-01T12:00:00Z"}}`),
		"topic/old/":      []byte(`{"version":1,"value":{"topic_id":"a","retired":"2030-06-01T12:00:00Z"}}`),
		"pin/shop/orders": []byte(`{"version":1,"value":{"topic":"old","topic_id":"a","partitions":1,"hash":"canal"}}`),
	})
	if err != nil || !l.audiences["old"]["etl"].Equal(noon) || !l.notes["old"].Retired.IsZero() {
		t.Errorf("got %+v, %v", l, err)
	}
}
