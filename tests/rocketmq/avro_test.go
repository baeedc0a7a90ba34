package rocketmq_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/tests/rig"
)

func TestAvroReadsBackFromRocketMQ(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	registry := srfake.New()
	t.Cleanup(registry.Close)
	f := newRelayed(t)
	f.Configure("{messages: {format: debezium-avro}, registry: {url: '" + registry.URL() + "'}}")
	f.Begin()
	f.insert("t", 3)
	f.Exec("TRUNCATE t", "ALTER TABLE t ADD day date", "SET sql_mode = ''", "INSERT INTO t VALUES (1, 'b', '0000-00-00')")
	f.CatchUp(f.Start())
	f.Run(`verify DB\.t`, 0)
	f.Run("tail DB.t --since earliest --count 4", 0, "id=1  v=b  day=0000-00-00")
}
