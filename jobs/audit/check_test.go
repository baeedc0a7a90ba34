package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
)

// decision is a scene, the findings that it must give, and a part of their details.
type decision struct {
	name, settings string
	arrange        func(*guard)
	want, because  string
}

func decide(t *testing.T, decisions []decision) {
	for _, d := range decisions {
		t.Run(d.name, func(t *testing.T) {
			g := newGuard(t, d.settings)
			if d.arrange != nil {
				d.arrange(g)
			}
			findings := g.findings()
			slices.SortFunc(findings, byTopic)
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
	decide(t, []decision{
		{name: "all is well"},
		{"a new prefix", prefixed, nil, "missing-prefix shop.orders move", "canal.shop.orders"},
		{"a prefix that the name happens to begin with", "topics: {prefix: shop}", nil, "missing-prefix shop.orders move", "shopshop.orders"},
		{"a prefix and a new name", "topics: {prefix: canal., rules: [{tables: '.*', topic: v2}]}", nil, "misrouted shop.orders move", "canal.v2"},
		{"an empty target", prefixed, func(g *guard) { g.addTopic("canal.shop.orders", 0) }, "missing-prefix shop.orders move", ""},
		{"a target with others' messages", prefixed, func(g *guard) { g.addTopic("canal.shop.orders", 5) }, "misrouted shop.orders switch", "stay behind"},
		{"a copy that was cut short", prefixed + "\naudit: {idle_after: 1s}", func(g *guard) {
			g.silent(0)
			g.addTopic("canal.shop.orders", 5, 0)
			g.annotate("canal.shop.orders", note{CopyOf: g.topics["shop.orders"].id()})
		}, "missing-prefix shop.orders move", ""},
		{"one table leaves a shared topic", "", func(g *guard) { g.addTable(items, "shop.orders") }, "misrouted shop.orders provision", "shop.items to shop.items"},
		{"a new key", "topics: {rules: [{tables: '.*', key: [tenant]}]}", nil, "misrouted shop.orders switch", "the key (tenant)"},
		{"the same key in other letters", "topics: {rules: [{tables: '.*', key: [ID]}]}", nil, "", ""},
		{"a key that the table lacks", "topics: {rules: [{tables: '.*', key: [gone]}]}", nil, "misrouted shop.orders report", `no column "gone"`},
		{"another hash", "", func(g *guard) {
			pin := g.ledger.pins[orders]
			pin.Hash = "other"
			g.ledger.pins[orders] = pin
		}, "misrouted shop.orders switch", "hashed as other"},
		{"a dropped table stays where it is", prefixed, func(g *guard) { g.tables = nil }, "", ""},
	})
}

func TestShapes(t *testing.T) {
	decide(t, []decision{
		{"too few partitions", grown, nil, "undersized shop.orders grow", "the rules ask for 4"},
		{"partitions that are not in use", grown, func(g *guard) { g.addTopic("shop.orders", 1, 1, 0, 0) }, "undersized shop.orders switch", "2 of its 4"},
		{"too many partitions", "topics: {partitions: 1}", nil, "", ""},
		{"messages and no pin", grown, func(g *guard) { clear(g.ledger.pins) }, "undersized shop.orders wait", "taken it over"},
		{"a setting", "topics: {settings: {retention.ms: 5}}", nil, "drift shop.orders configure", `not "5"`},
		{"a setting as Kafka spells it", "topics: {settings: {a: 0.50, b: 'X, y'}}", func(g *guard) {
			g.topics["shop.orders"].settings["a"], g.topics["shop.orders"].settings["b"] = "0.5", "x,y"
		}, "", ""},
		{"replication", "topics: {replication: 3}", nil, "drift shop.orders report", "is 1, not 3"},
		{"a hot partition", "", func(g *guard) { g.addTopic("shop.orders", 100, 900) }, "hot-partition shop.orders report", "partition 1 of 2 took 90%"},
		{"too few messages to tell", "", func(g *guard) { g.addTopic("shop.orders", 0, 900) }, "", ""},
		{"unused partitions are not cold", "", func(g *guard) { g.addTopic("shop.orders", 900, 800, 0, 0, 0, 0, 0, 0) }, "", ""},
		{"hot before a switch", "", func(g *guard) {
			g.addTopic("shop.orders", 100, 900)
			g.annotate("shop.orders", note{Switched: noon.Add(-time.Hour)})
		}, "", ""},
	})
}

func TestAbsences(t *testing.T) {
	retire := func(g *guard) {
		g.ledger.pins[orders] = change.Pin{Topic: "shop.orders", TopicID: "earlier", Retired: true}
		g.ledger.notes["shop.orders"] = note{TopicID: "earlier", Retired: noon}
	}
	decide(t, []decision{
		{"a new table", "", func(g *guard) { g.addTable(items, "") }, "missing shop.items provision", "no topic for shop.items"},
		{"topics.create is never", "topics: {create: never}", func(g *guard) { g.addTable(items, "") }, "missing shop.items report", "yourself"},
		{"a deleted topic", "", func(g *guard) { clear(g.topics) }, "missing shop.orders provision", "was deleted"},
		{"a replaced topic", "", func(g *guard) {
			g.ledger.pins[orders] = change.Pin{Topic: "shop.orders", TopicID: "earlier"}
		}, "missing shop.orders provision", "made again"},
		{"a retired topic", "", func(g *guard) { retire(g); clear(g.topics) }, "", ""},
		{"a resurrected topic", "", func(g *guard) { retire(g); g.readers.of("shop.orders", "etl") }, "resurrected shop.orders report", "on it: etl"},
		{"a stranger's topic", "", func(g *guard) { g.addTopic("shop.other", 0) }, "", ""},
		{"topics under the prefix", "topics: {prefix: c.}\nmessages: {dead_letter_topic: c.dead}\naudit: {protect: c.kept}", func(g *guard) {
			g.tables, g.neighbours.owners = nil, map[string]string{"c.theirs": "crm"}
			for _, name := range []string{"c.dead", "c.kept", "c.theirs", "c.old"} {
				g.addTopic(name, 0)
			}
		}, "stray c.old report", "--adopt"},
	})
}

func TestRetiring(t *testing.T) {
	due := func(also func(*guard)) func(*guard) { return func(g *guard) { g.flagged(7 * day); also(g) } }
	compact := func(g *guard) { g.topics["shop.orders"].settings[cleanupPolicy] = "compact,delete" }
	const deleted, waits, reported = "idle shop.orders delete", "idle shop.orders wait", "idle shop.orders report"
	decide(t, []decision{
		{"not yet idle", "", func(g *guard) { g.silent(30*day - time.Second) }, "", ""},
		{"idle", "", func(g *guard) { g.silent(30 * day) }, "idle shop.orders flag", "since 2030-05-02"},
		{"in grace", "", func(g *guard) { g.flagged(6 * day) }, waits, "until 2030-06-02"},
		{"after grace", "", due(func(*guard) {}), deleted, "flagged at"},
		{"Redis has lost the sighting", "", due(func(g *guard) { g.silent(0) }), deleted, "since 2030-04-22"},
		{"a write clears the flag", "", due(func(g *guard) { g.addTopic("shop.orders", 10, 12); g.silent(31 * day) }), "idle shop.orders flag", ""},
		{"left by its tables", "", func(g *guard) {
			g.tables, g.ledger.pins = nil, nil
			g.annotate("shop.orders", note{Left: []change.TableName{orders}})
		}, "idle shop.orders flag", "moved away"},
		{"left, and written since its flag", "", func(g *guard) {
			g.tables, g.ledger.pins = nil, nil
			g.annotate("shop.orders", note{Left: []change.TableName{orders}, Flag: &flag{}})
		}, "", ""},
		{"protected", `audit: {protect: 'shop\..*'}`, due(func(*guard) {}), "", ""},
		{"a group", "", due(func(g *guard) { g.readers.of("shop.orders", "etl") }), waits, "etl"},
		{"groups unknown", "", due(func(g *guard) { g.groupsDoubt = "could not tell" }), waits, "could not tell"},
		{"offsets unknown", "", due(func(g *guard) {
			g.topics["shop.orders"] = topic{TopicDetail: g.topics["shop.orders"].TopicDetail}
		}), "", ""},
		{"the relay is behind", "", due(func(g *guard) { g.behind = "behind" }), waits, "behind"},
		{"enough deletions", "", due(func(g *guard) { g.deletions = 0 }), waits, "max_deletions"},
		{"compacted", "", due(compact), reported, "its table exists"},
		{"compacted, of an excluded table", "tables: {exclude: '.*'}", due(func(g *guard) { compact(g); g.tables = nil }), reported, "may exist"},
		{"a neighbour's", "", due(func(g *guard) { g.neighbours.owners = map[string]string{"shop.orders": "crm"} }), reported, "pipeline crm"},
		{"at least once", "kafka: {delivery: at-least-once}", due(func(*guard) {}), reported, "exactly-once"},
		{"nobody could create it again", "topics: {create: never}", due(func(*guard) {}), reported, "would stop"},
	})
}

func TestSwitchingAndMoving(t *testing.T) {
	etl := func(also func(*guard, *reader)) func(*guard) {
		return func(g *guard) {
			g.addTopic("shop.orders", 10, 10, 0, 0)
			also(g, g.readers.of("shop.orders", "etl"))
		}
	}
	ready := func(r *reader) { r.members[2], r.offsets[3] = "m", kadm.Offset{} }
	const switches, moves, waits = "undersized shop.orders switch", "missing-prefix shop.orders move", "missing-prefix shop.orders wait"
	decide(t, []decision{
		{"a member or an offset on each", grown, etl(func(_ *guard, r *reader) { ready(r) }), switches, ""},
		{"one is not taken up", grown, etl(func(_ *guard, r *reader) { r.members[2] = "m" }), "undersized shop.orders wait", "partition 3"},
		{"stopped", grown, etl(func(g *guard, _ *reader) { g.stopped = []string{"etl"} }), switches, ""},
		{"said to be stopped", grown, etl(func(g *guard, r *reader) { g.stopped, r.live = []string{"etl"}, true }), "undersized shop.orders wait", "partition 2"},
		{"a little behind", grown, etl(func(_ *guard, r *reader) { ready(r); r.unread = noon.Add(-20 * time.Second) }), switches, ""},
		{"far behind", grown, etl(func(_ *guard, r *reader) { ready(r); r.unread = noon.Add(-21 * time.Second) }), "undersized shop.orders wait", "etl is behind"},
		{"offsets block a move", prefixed, etl(func(*guard, *reader) {}), waits, "may be running: etl"},
		{"confirmed", prefixed, etl(func(g *guard, _ *reader) { g.stopped = []string{"etl"} }), moves, ""},
		{"confirmed, but on the new topic", prefixed, etl(func(g *guard, _ *reader) {
			g.stopped, g.readers.of("canal.shop.orders", "etl").live = []string{"etl"}, true
		}), waits, "have members: etl"},
		{"another producer", prefixed, func(g *guard) { g.foreign["shop.orders"] = noon.Add(-day) }, "missing-prefix shop.orders report", "another producer"},
		{"another producer, long ago", prefixed, func(g *guard) { g.foreign["shop.orders"] = noon.Add(-31 * day) }, moves, ""},
	})
}

func TestAMemberMustKeepItsNewPartition(t *testing.T) {
	look := func(member string) (*guard, Finding) {
		g := newGuard(t, "topics: {partitions: 3}")
		g.addTopic("shop.orders", 1, 1, 0)
		g.readers.assign("etl", member, "shop.orders", []int32{2})
		return g, g.findings()[0]
	}
	earlier, _ := look("first")
	for member, want := range map[string]string{"first": "", "second": "group etl has only just taken up partition 2 of shop.orders"} {
		if now, f := look(member); now.unsettled(f, *earlier) != want {
			t.Errorf("member %s: got %q, want %q", member, now.unsettled(f, *earlier), want)
		}
	}
}

func TestSightings(t *testing.T) {
	week, month := noon.Add(-7*day), noon.Add(-30*day)
	id := topic{}.id()
	for name, c := range map[string]struct {
		logs    []span
		earlier sighting
		want    time.Time
	}{
		"the newest message":             {[]span{{end: 3, newest: month}, {end: 1, newest: week}, {}}, sighting{}, week},
		"never written":                  {[]span{{}}, sighting{}, noon},
		"emptied, and never seen":        {[]span{{end: 3, newest: month}, {start: 1, end: 1}}, sighting{}, noon},
		"emptied since it was seen":      {[]span{{start: 4, end: 4}}, sighting{id, 4, month}, month},
		"written and emptied since":      {[]span{{start: 5, end: 5}}, sighting{id, 4, month}, noon},
		"another topic of the same name": {[]span{{start: 4, end: 4}}, sighting{"other", 4, month}, noon},
		"a clock that is ahead":          {[]span{{end: 1, newest: noon.Add(day)}}, sighting{}, noon},
	} {
		if got := (topic{logs: c.logs}).sight(c.earlier, noon).LastWrite; !got.Equal(c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
