package decide

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/queue"
)

// decision is a survey, the findings that it must give, and a part of their details.
type decision struct {
	name, settings string
	arrange        func(*Guard)
	want, because  string
}

func expect(t *testing.T, decisions []decision) {
	for _, d := range decisions {
		t.Run(d.name, func(t *testing.T) {
			g := guardOf(t, d.settings)
			if d.arrange != nil {
				d.arrange(g)
			}
			findings := g.findings()
			slices.SortFunc(findings, ByTopic)
			var got, details []string
			for _, f := range findings {
				got, details = append(got, fmt.Sprint(f.Kind, " ", f.Topic, " ", f.Action)), append(details, f.Detail)
			}
			if strings.Join(got, ", ") != d.want || !strings.Contains(strings.Join(details, "\n"), d.because) {
				t.Errorf("got %q because %q\nwant %q because %q", got, details, d.want, d.because)
			}
		})
	}
}

const (
	prefixed = "topics: {prefix: canal.}"
	grown    = "topics: {partitions: 4}"
)

func TestRoutes(t *testing.T) {
	expect(t, []decision{
		{name: "all is well"},
		{"a new prefix", prefixed, nil, "missing-prefix shop.orders move", "canal.shop.orders"},
		{"a prefix that the name happens to begin with", "topics: {prefix: shop}", nil, "missing-prefix shop.orders move", "shopshop.orders"},
		{"a prefix and a new name", "topics: {prefix: canal., rules: [{tables: '.*', topic: v2}]}", nil, "misrouted shop.orders move", "canal.v2"},
		{"an empty target", prefixed, func(g *Guard) { g.addTopic("canal.shop.orders", 0) }, "missing-prefix shop.orders move", ""},
		{"a target with others' messages", prefixed, func(g *Guard) { g.addTopic("canal.shop.orders", 5) }, "misrouted shop.orders switch", "stay behind"},
		{"a copy that was cut short", prefixed + "\naudit: {idle_after: 1s}", func(g *Guard) {
			g.silent(0)
			g.addTopic("canal.shop.orders", 5, 0)
			g.annotate("canal.shop.orders", note{CopyOf: g.Survey.Topics["shop.orders"].ID})
		}, "missing-prefix shop.orders move", ""},
		{"one table leaves a shared topic", "", func(g *Guard) { g.addTable(items, "shop.orders") }, "misrouted shop.orders provision", "shop.items to shop.items"},
		{"a new key", "topics: {rules: [{tables: '.*', key: [tenant]}]}", nil, "misrouted shop.orders switch", "the key (tenant)"},
		{"the same key in other letters", "topics: {rules: [{tables: '.*', key: [ID]}]}", nil, "", ""},
		{"a key that the table lacks", "topics: {rules: [{tables: '.*', key: [gone]}]}", nil, "misrouted shop.orders report", `no column "gone"`},
		{"another hash", "", func(g *Guard) {
			pin := g.Survey.Ledger.Pins[orders]
			pin.Hash = "other"
			g.Survey.Ledger.Pins[orders] = pin
		}, "misrouted shop.orders switch", "hashed as other"},
		{"a dropped table stays where it is", prefixed, func(g *Guard) { g.Survey.Tables = nil }, "", ""},
	})
}

func TestShapes(t *testing.T) {
	expect(t, []decision{
		{"too few partitions", grown, nil, "undersized shop.orders grow", "the rules ask for 4"},
		{"partitions that are not in use", grown, func(g *Guard) { g.addTopic("shop.orders", 1, 1, 0, 0) }, "undersized shop.orders switch", "2 of its 4"},
		{"too many partitions", "topics: {partitions: 1}", nil, "", ""},
		{"messages and no pin", grown, func(g *Guard) { clear(g.Survey.Ledger.Pins) }, "undersized shop.orders wait", "taken it over"},
		{"a setting", "topics: {settings: {retention.ms: 5}}", nil, "drift shop.orders configure", `not "5"`},
		{"a setting as Kafka formats it", "topics: {settings: {a: 0.50, b: 'X, y'}}", func(g *Guard) {
			g.Survey.Topics["shop.orders"].Settings["a"], g.Survey.Topics["shop.orders"].Settings["b"] = "0.5", "x,y"
		}, "", ""},
		{"replication", "topics: {replication: 3}", nil, "drift shop.orders report", "is 1, not 3"},
		{"a hot partition", "", func(g *Guard) { g.addTopic("shop.orders", 100, 900) }, "hot-partition shop.orders report", "partition 1 of 2 took 90%"},
		{"too few messages to tell", "", func(g *Guard) { g.addTopic("shop.orders", 0, 900) }, "", ""},
		{"unused partitions are not cold", "", func(g *Guard) { g.addTopic("shop.orders", 900, 800, 0, 0, 0, 0, 0, 0) }, "", ""},
		{"hot before a switch", "", func(g *Guard) {
			g.addTopic("shop.orders", 100, 900)
			g.annotate("shop.orders", note{Switched: noon.Add(-time.Hour)})
		}, "", ""},
	})
}

func TestAbsences(t *testing.T) {
	retire := func(g *Guard) {
		g.Survey.Ledger.Pins[orders] = change.Pin{Topic: "shop.orders", TopicID: "earlier", Retired: true}
		g.Survey.Ledger.notes["shop.orders"] = note{TopicID: "earlier", Retired: noon}
	}
	expect(t, []decision{
		{"a new table", "", func(g *Guard) { g.addTable(items, "") }, "missing shop.items provision", "no topic for shop.items"},
		{"topics.create is never", "topics: {create: never}", func(g *Guard) { g.addTable(items, "") }, "missing shop.items report", "yourself"},
		{"a deleted topic", "", func(g *Guard) { clear(g.Survey.Topics) }, "missing shop.orders provision", "was deleted"},
		{"a replaced topic", "", func(g *Guard) {
			g.Survey.Ledger.Pins[orders] = change.Pin{Topic: "shop.orders", TopicID: "earlier"}
		}, "missing shop.orders provision", "made again"},
		{"a retired topic", "", func(g *Guard) { retire(g); clear(g.Survey.Topics) }, "", ""},
		{"a resurrected topic", "", func(g *Guard) { retire(g); g.Evidence.Readers.Add("shop.orders", "etl") }, "resurrected shop.orders report", "on it: etl"},
		{"a stranger's topic", "", func(g *Guard) { g.addTopic("shop.other", 0) }, "", ""},
		{"topics under the prefix", "topics: {prefix: c.}\nmessages: {dead_letter_topic: c.dead}\naudit: {protect: c.kept}", func(g *Guard) {
			g.Survey.Tables, g.Survey.Neighbours.Sharers = nil, map[string]map[string]Sharer{"c.theirs": {"crm": {}}}
			for _, name := range []string{"c.dead", "c.kept", "c.theirs", "c.old"} {
				g.addTopic(name, 0)
			}
		}, "stray c.old report", "--adopt"},
	})
}

func TestRetiring(t *testing.T) {
	due := func(also func(*Guard)) func(*Guard) { return func(g *Guard) { g.flagged(7 * day); also(g) } }
	compact := func(g *Guard) { g.Survey.Topics["shop.orders"].Settings[cleanupPolicy] = "compact,delete" }
	const deleted, waits, reported = "idle shop.orders delete", "idle shop.orders wait", "idle shop.orders report"
	expect(t, []decision{
		{"not yet idle", "", func(g *Guard) { g.silent(30*day - time.Second) }, "", ""},
		{"idle", "", func(g *Guard) { g.silent(30 * day) }, "idle shop.orders flag", "since 2030-05-02"},
		{"in grace", "", func(g *Guard) { g.flagged(6 * day) }, waits, "until 2030-06-02"},
		{"after grace", "", due(func(*Guard) {}), deleted, "flagged at"},
		{"Redis has lost the sighting", "", due(func(g *Guard) { g.silent(0) }), deleted, "since 2030-04-22"},
		{"a write clears the flag", "", due(func(g *Guard) { g.addTopic("shop.orders", 10, 12); g.silent(31 * day) }), "idle shop.orders flag", ""},
		{"left by its tables", "", func(g *Guard) {
			g.Survey.Tables, g.Survey.Ledger.Pins = nil, nil
			g.annotate("shop.orders", note{Left: []change.TableName{orders}})
		}, "idle shop.orders flag", "moved away"},
		{"left, and written since its flag", "", func(g *Guard) {
			g.Survey.Tables, g.Survey.Ledger.Pins = nil, nil
			g.annotate("shop.orders", note{Left: []change.TableName{orders}, Flag: &flag{}})
		}, "", ""},
		{"protected", `audit: {protect: 'shop\..*'}`, due(func(*Guard) {}), "", ""},
		{"a group", "", due(func(g *Guard) { g.Evidence.Readers.Add("shop.orders", "etl") }), waits, "etl"},
		{"groups unknown", "", due(func(g *Guard) { g.Evidence.GroupsDoubt = "could not tell" }), waits, "could not tell"},
		{"offsets unknown", "", due(func(g *Guard) {
			g.Survey.Topics["shop.orders"] = Topic{Topic: g.Survey.Topics["shop.orders"].Topic}
		}), "", ""},
		{"the relay is behind", "", due(func(g *Guard) { g.Evidence.Behind = "behind" }), waits, "behind"},
		{"enough deletions", "", due(func(g *Guard) { g.deletions = 0 }), waits, "max_deletions"},
		{"compacted", "", due(compact), reported, "its table exists"},
		{"compacted, of an excluded table", "tables: {exclude: '.*'}", due(func(g *Guard) { compact(g); g.Survey.Tables = nil }), reported, "may exist"},
		{"a neighbour's", "", due(func(g *Guard) { g.sharedWith("crm", 2, 0) }), reported, "pipeline crm"},
		{"at least once", "kafka: {delivery: at-least-once}", due(func(*Guard) {}), reported, "exactly-once"},
		{"nobody could create it again", "topics: {create: never}", due(func(*Guard) {}), reported, "would stop"},
	})
}

func TestSwitchingAndMoving(t *testing.T) {
	etl := func(also func(*Guard, *queue.Subscription)) func(*Guard) {
		return func(g *Guard) {
			g.addTopic("shop.orders", 10, 10, 0, 0)
			also(g, g.Evidence.Readers.Add("shop.orders", "etl"))
		}
	}
	ready := func(r *queue.Subscription) { r.Members[2], r.Offsets[3] = "m", queue.Offset{} }
	lagging := func(lag time.Duration) func(*Guard, *queue.Subscription) {
		return func(g *Guard, r *queue.Subscription) {
			ready(r)
			g.Evidence.Unread = map[string]map[string]time.Time{"shop.orders": {"etl": noon.Add(-lag)}}
		}
	}
	const switches, moves, waits = "undersized shop.orders switch", "missing-prefix shop.orders move", "missing-prefix shop.orders wait"
	expect(t, []decision{
		{"a member or an offset on each", grown, etl(func(_ *Guard, r *queue.Subscription) { ready(r) }), switches, ""},
		{"one is not taken up", grown, etl(func(_ *Guard, r *queue.Subscription) { r.Members[2] = "m" }), "undersized shop.orders wait", "partition 3"},
		{"stopped", grown, etl(func(g *Guard, _ *queue.Subscription) { g.stopped = []string{"etl"} }), switches, ""},
		{"said to be stopped", grown, etl(func(g *Guard, r *queue.Subscription) { g.stopped, r.Live = []string{"etl"}, true }), "undersized shop.orders wait", "partition 2"},
		{"a little behind", grown, etl(lagging(20 * time.Second)), switches, ""},
		{"far behind", grown, etl(lagging(21 * time.Second)), "undersized shop.orders wait", "etl is behind"},
		{"offsets block a move", prefixed, etl(func(*Guard, *queue.Subscription) {}), waits, "may be running: etl"},
		{"confirmed", prefixed, etl(func(g *Guard, _ *queue.Subscription) { g.stopped = []string{"etl"} }), moves, ""},
		{"confirmed, but on the new topic", prefixed, etl(func(g *Guard, _ *queue.Subscription) {
			g.stopped, g.Evidence.Readers.Add("canal.shop.orders", "etl").Live = []string{"etl"}, true
		}), waits, "have members: etl"},
		{"another producer", prefixed, func(g *Guard) { g.Evidence.Foreign["shop.orders"] = noon.Add(-day) }, "missing-prefix shop.orders report", "another producer"},
		{"another producer, long ago", prefixed, func(g *Guard) { g.Evidence.Foreign["shop.orders"] = noon.Add(-31 * day) }, moves, ""},
	})
}

func TestAMemberMustKeepItsNewPartition(t *testing.T) {
	look := func(member string) (*Guard, Finding) {
		g := guardOf(t, "topics: {partitions: 3}")
		g.addTopic("shop.orders", 1, 1, 0)
		g.Evidence.Readers.Add("shop.orders", "etl").Members[2] = member
		return g, g.findings()[0]
	}
	earlier, _ := look("first")
	for member, want := range map[string]string{"first": "", "second": "group etl has only just taken up partition 2 of shop.orders"} {
		if now, f := look(member); now.Unsettled(f, *earlier) != want {
			t.Errorf("member %s: got %q, want %q", member, now.Unsettled(f, *earlier), want)
		}
	}
}

func TestSightings(t *testing.T) {
	week, month := noon.Add(-7*day), noon.Add(-30*day)
	const id = "a"
	for name, c := range map[string]struct {
		logs    []Log
		earlier Sighting
		want    time.Time
	}{
		"the newest message":             {[]Log{{Partition: queue.Partition{End: 3}, Newest: month}, {Partition: queue.Partition{End: 1}, Newest: week}, {}}, Sighting{}, week},
		"never written":                  {[]Log{{}}, Sighting{}, noon},
		"emptied, and never seen":        {[]Log{{Partition: queue.Partition{End: 3}, Newest: month}, {Partition: queue.Partition{Start: 1, End: 1}}}, Sighting{}, noon},
		"emptied since it was seen":      {[]Log{{Partition: queue.Partition{Start: 4, End: 4}}}, Sighting{id, 4, month}, month},
		"written and emptied since":      {[]Log{{Partition: queue.Partition{Start: 5, End: 5}}}, Sighting{id, 4, month}, noon},
		"another topic of the same name": {[]Log{{Partition: queue.Partition{Start: 4, End: 4}}}, Sighting{"other", 4, month}, noon},
		"a clock that is ahead":          {[]Log{{Partition: queue.Partition{End: 1}, Newest: noon.Add(day)}}, Sighting{}, noon},
	} {
		if got := (Topic{Topic: queue.Topic{ID: id}, Logs: c.logs, Sighting: c.earlier}).Sight(noon).LastWrite; !got.Equal(c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
