package decide

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
)

const day = 24 * time.Hour

var (
	noon   = time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)
	orders = change.TableName{Database: "shop", Table: "orders"}
	items  = change.TableName{Database: "shop", Table: "items"}
)

// guardOf sees shop.orders on its own topic of two partitions, written a minute ago, and no consumer.
func guardOf(t *testing.T, settings string) *Guard {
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
	g := &Guard{
		Survey: &Survey{
			Settings: SettingsOf(loaded.Pipelines[0]), Now: noon, Topics: map[string]Topic{},
			Ledger: Ledger{Pins: change.Pins{}, notes: map[string]note{}},
		},
		Evidence:  Evidence{Readers: queue.Readership{}, Foreign: map[string]time.Time{}},
		deletions: 10,
	}
	g.addTopic("shop.orders", 10, 10)
	g.addTable(orders, "shop.orders")
	return g
}

// addTopic takes the end offset of each partition.
func (g *Guard) addTopic(name string, ends ...int64) {
	t := Topic{Topic: queue.Topic{Name: name, ID: "id of " + name, Partitions: int32(len(ends)), MinReplicas: 1, MaxReplicas: 1}, Settings: map[string]string{}}
	for p, end := range ends {
		t.Logs = append(t.Logs, Log{queue.Partition{Number: int32(p), End: end}, noon.Add(-time.Minute), end})
	}
	t.Sighting = t.Sight(noon)
	g.Survey.Topics[name] = t
}

func (g *Guard) addTable(name change.TableName, topic string) {
	definition := &change.Definition{Columns: []change.Column{{Name: "id"}, {Name: "tenant"}}, PrimaryKey: []string{"id"}}
	g.Survey.Tables = append(g.Survey.Tables, change.Table{Name: name, Definition: definition})
	slices.SortFunc(g.Survey.Tables, func(a, b change.Table) int { return a.Name.Compare(b.Name) })
	if topic != "" {
		g.Survey.Ledger.Pins[name] = change.Pin{Topic: topic, TopicID: g.Survey.Topics[topic].ID, Partitions: 2, Hash: "canal", Key: []string{"id"}, KeyFrom: change.PrimaryKey}
	}
}

func (g *Guard) annotate(topic string, n note) {
	n.TopicID = g.Survey.Topics[topic].ID
	g.Survey.Ledger.notes[topic] = n
}

// flagged makes shop.orders a topic that was last written 40 days ago, and flagged some time ago.
func (g *Guard) flagged(ago time.Duration) {
	g.silent(40 * day)
	g.annotate("shop.orders", note{Flag: &flag{At: noon.Add(-ago), Sighting: g.Survey.Topics["shop.orders"].Sighting}})
}

func (g *Guard) silent(since time.Duration) {
	t := g.Survey.Topics["shop.orders"]
	t.Sighting.LastWrite = noon.Add(-since)
	g.Survey.Topics["shop.orders"] = t
}

func (g *Guard) findings() []Finding {
	g.owned = g.Survey.ownedTopics()
	return g.Vet(g.Survey.Check(nil))
}
