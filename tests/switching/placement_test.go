package switching_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/format/canal"
	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

var (
	byCanal    []kgo.RecordHeader
	byBinrelay = []kgo.RecordHeader{{Key: "binrelay.seq", Value: []byte("1")}}
)

func anyMySQL(t *testing.T) *rig.MySQL { return rig.SharedMySQL(t, rig.Versions()[0]) }

func spread(topic string, partitions int) string {
	var places []string
	for partition := range partitions {
		places = append(places, fmt.Sprintf("%s/%d", topic, partition))
	}
	return strings.Join(places, " ")
}

// repair audits again while a safeguard waits, as it does when another test's catalog is just being made.
func (s *destination) repair(kinds string) {
	rig.WaitFor(s.t, "the repair of what is "+kinds, func() bool {
		result := s.call("audit", "--apply="+kinds)
		if result.Code != 0 && !strings.Contains(result.Stdout, "could not tell") {
			s.t.Fatalf("%+v", result)
		}
		return result.Code == 0
	})
}

func TestATutorialsFolderDoesWhatItsAuthorMeant(t *testing.T) {
	t.Parallel()
	s := newDestination(t, anyMySQL(t), peers.Settings{
		"canal.mq.topic": "example", "canal.mq.dynamicTopic": `trips:DB\.trip_\d{1,2}, .*\..*`,
		"canal.mq.partitionHash": `.*\..*:pk`, "canal.mq.partitionsNum": "2", "canal.mq.maxAliasSize": "1",
	})
	for _, table := range []string{"order_info", "wide", "own", "trip_0"} {
		s.sql.Exec(createTable(table))
	}
	s.topic("DB.wide", 5)
	s.topic("DB.own", 2, byBinrelay)
	relay := start(t, s.conf, s.env...)
	s.sql.Exec(createTable("trip_17"))
	for table, topic := range map[string]string{"order_info": "DB.order_info", "wide": "DB.wide", "own": "DB.own", "trip_0": "trips", "trip_17": "trips"} {
		assert.Equal(t, s.write(table, 1), spread(topic, 2))
	}
	assert.Equal(t, strings.Count(relay.Log(), "canal.mq.maxAliasSize"), 1)
	assert.Equal(t, s.call("audit").Code, 0)

	// The style stays, though a table now has a topic in Canal's.
	relay.Stop()
	s.sql.Exec(createTable("Later"))
	s.topic("DB_later", 1)
	start(t, s.conf, s.env...)
	assert.Equal(t, s.write("Later", 1), spread("DB.Later", 2))
}

func TestCanalsPlacementStaysUntilItIsRepaired(t *testing.T) {
	t.Parallel()
	s := newDestination(t, anyMySQL(t), peers.Settings{
		"canal.mq.dynamicTopic": `.*\..*`, "canal.mq.partitionHash": `DB\.by_pk:pk,.*\..*:$pk$`, "canal.mq.dynamicTopicPartitionNum": "DB_by_pk:3",
	})
	s.env = append(s.env, "BINRELAY_TOPICS_PARTITIONS=2")
	for _, table := range []string{"by_pk", "uncounted", "quiet"} {
		s.sql.Exec(createTable(table))
	}
	s.topic("DB_by_pk", 3, byCanal)
	s.topic("DB_uncounted", 3, byCanal)
	relay := start(t, s.conf, s.env...)
	assert.Equal(t, s.write("by_pk", 1), fmt.Sprint("DB_by_pk/", canal.PartitionOf(s.db, nil, 3)))
	assert.Equal(t, s.write("uncounted", 1), "DB_uncounted/0")
	assert.Equal(t, s.write("quiet", 1), spread("DB_quiet", 2))

	report := s.call("audit")
	assert.Equal(t, report.Code, 3)
	assert.Contains(t, report.Stdout, "by_pk has no key where the rules give the key (id)", "1 of its 3 partitions are in use, and the rules ask for 3")
	s.repair("misrouted,undersized")
	relay.Stop()
	start(t, s.conf, s.env...)
	assert.Equal(t, s.write("by_pk", 2), spread("DB_by_pk", 3))
	assert.Equal(t, s.write("uncounted", 2), spread("DB_uncounted", 3))
	s.sql.Exec(createTable("Later"))
	assert.Equal(t, s.write("Later", 1), spread("DB_later", 2))
}

func TestATableStaysOnTheTopicThatCanalMisreadItsWayTo(t *testing.T) {
	t.Parallel()
	s := newDestination(t, anyMySQL(t), peers.Settings{"canal.mq.topic": "rest", "canal.mq.dynamicTopic": `trips:DB\.trip_\d{1,2}`})
	s.sql.Exec(createTable("trip_1"))
	s.sql.Exec(createTable("other"))
	s.topic("rest", 1, byCanal, byBinrelay) // another destination has taken over already
	start(t, s.conf, s.env...)
	s.sql.Exec(createTable("trip_2"))
	assert.Equal(t, s.write("trip_1", 1), "rest/0")
	assert.Equal(t, s.write("trip_2", 1), "trips/0")
	s.repair("misrouted")
	assert.Equal(t, s.write("trip_1", 2), "trips/0")
	assert.Equal(t, s.write("other", 2), "rest/0")
}

func TestATopicTooSmallForCanalsPlacementIsRefused(t *testing.T) {
	t.Parallel()
	for want, settings := range map[string]peers.Settings{
		"spread over 3":        {"canal.mq.partitionHash": ".*:id", "canal.mq.partitionsNum": "3"},
		"to go to partition 2": {"canal.mq.partition": "2"},
	} {
		s := newDestination(t, anyMySQL(t), settings.With(peers.Settings{"canal.mq.topic": "all"}))
		s.sql.Exec(createTable("t"))
		s.topic("all", 2, byCanal)
		result := s.call("provision")
		assert.Equal(t, result.Code, 1)
		assert.Contains(t, result.Stderr, want)
	}
}
