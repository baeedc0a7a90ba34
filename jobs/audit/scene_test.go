package audit

import (
	"crypto/md5"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
	"binrelay/shared/config"
)

const day = 24 * time.Hour

var (
	noon   = time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)
	orders = change.TableName{Database: "shop", Table: "orders"}
	items  = change.TableName{Database: "shop", Table: "items"}
)

// newGuard sees shop.orders on its own topic of two partitions, written a minute ago, and no consumer.
func newGuard(t *testing.T, settings string) *guard {
	t.Helper()
	path := filepath.Join(t.TempDir(), "binrelay.yaml")
	if err := os.WriteFile(path, []byte("name: shop\n"+settings), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := config.Load(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if topics := &loaded.Pipelines[0].Topics; topics.Partitions == 6 {
		topics.Partitions = 2
	}
	g := &guard{
		scene: &scene{
			pipeline: loaded.Pipelines[0], now: noon, topics: map[string]topic{},
			ledger: ledger{pins: map[change.TableName]change.Pin{}, notes: map[string]note{}},
		},
		evidence:  evidence{readers: readership{}, foreign: map[string]time.Time{}},
		deletions: 10,
	}
	g.addTopic("shop.orders", 10, 10)
	g.addTable(orders, "shop.orders")
	return g
}

// addTopic takes the end offset of each partition.
func (g *guard) addTopic(name string, ends ...int64) {
	t := topic{TopicDetail: kadm.TopicDetail{Topic: name, ID: md5.Sum([]byte(name)), Partitions: kadm.PartitionDetails{}}, settings: map[string]string{}}
	for p, end := range ends {
		t.Partitions[int32(p)] = kadm.PartitionDetail{Partition: int32(p), Replicas: []int32{0}}
		t.logs = append(t.logs, span{end: end, recent: end, newest: noon.Add(-time.Minute)})
	}
	t.sighting = t.sight(sighting{}, noon)
	g.topics[name] = t
}

func (g *guard) addTable(name change.TableName, topic string) {
	definition := &change.Definition{Columns: []change.Column{{Name: "id"}, {Name: "tenant"}}, PrimaryKey: []string{"id"}}
	g.tables = append(g.tables, change.Table{Name: name, Definition: definition})
	slices.SortFunc(g.tables, func(a, b change.Table) int { return a.Name.Compare(b.Name) })
	if topic != "" {
		g.ledger.pins[name] = change.Pin{Topic: topic, TopicID: g.topics[topic].id(), Partitions: 2, Hash: "canal", Key: []string{"id"}, KeyFrom: change.PrimaryKey}
	}
}

func (g *guard) annotate(topic string, n note) {
	n.TopicID = g.topics[topic].id()
	g.ledger.notes[topic] = n
}

// flagged makes shop.orders a topic that was last written 40 days ago, and flagged some time ago.
func (g *guard) flagged(ago time.Duration) {
	g.silent(40 * day)
	g.annotate("shop.orders", note{Flag: &flag{noon.Add(-ago), g.topics["shop.orders"].sighting}})
}

func (g *guard) silent(since time.Duration) {
	t := g.topics["shop.orders"]
	t.sighting.LastWrite = noon.Add(-since)
	g.topics["shop.orders"] = t
}

func (g *guard) findings() []Finding {
	g.held = g.holdings()
	return g.vet(g.check(nil))
}
