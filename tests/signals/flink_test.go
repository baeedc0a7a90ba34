package signals_test

import (
	"fmt"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// Every change moves the sum, so one that is lost or repeated shows.
func TestFlinkSumsATopicThroughATakeover(t *testing.T) {
	rig.Thorough(t)
	f := fixture.New(t)
	f.Configure(`
messages: {format: debezium, debezium: {decimals: string, times: iso}, transactions: true, heartbeat: 1s}
functions: {batch: 64KiB}`)
	f.Exec("CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, amount decimal(12,2) NOT NULL)")
	leader := f.Start()
	standby := f.Start()
	f.Exec("INSERT INTO orders (amount) VALUES (1.01), (2.02), (3.03)")
	flink := peers.StartFlink(t, fmt.Sprintf(`CREATE TABLE orders (id INT, amount DECIMAL(12,2)) WITH (
		'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s', 'properties.isolation.level' = 'read_committed',
		'scan.startup.mode' = 'earliest-offset', 'format' = 'debezium-json')`, f.Topic("DB.orders"), strings.Join(f.Kafka.Brokers, ",")),
		"SELECT COUNT(*), SUM(amount) FROM orders")
	for range 11 {
		f.Exec("INSERT INTO orders (amount) SELECT amount + id / 100 FROM orders")
	}
	f.AwaitHeartbeat()
	// The leader dies when a part of one large transaction is in the topic.
	sent := len(f.Kafka.Read(t, f.Topic("transaction")))
	f.Exec("UPDATE orders SET amount = amount + 0.07")
	rig.WaitFor(t, "its BEGIN", func() bool { return len(f.Kafka.Read(t, f.Topic("transaction"))) > sent })
	leader.Kill()
	t.Logf("the leader died with the last transaction at: %s", last(f.Transactions()))
	f.Exec("DELETE FROM orders WHERE id % 7 = 0", "UPDATE orders SET id = -id, amount = amount + 1 WHERE id % 11 = 0")
	f.AwaitHeartbeat()
	assert.Contains(t, standby.Log(), "reading the binlog")
	assert.Equal(t, f.Transactions()[12], "orders=6144")
	want := f.Value("SELECT CONCAT(COUNT(*), ' ', SUM(amount)) FROM orders")
	flink.WaitFor("MySQL's total, "+want, func() bool { return flink.FlinkResult() == want })
	t.Logf("rows and sum, in MySQL and in Flink: %s", want)
}

func last(lines []string) string { return lines[len(lines)-1] }
