package switching_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
)

// testConsumers sends the tables orders and other to one topic, in each of Canal's formats, with the table as the tag.
func testConsumers(t *testing.T, mysql *rig.MySQL, rocket *rig.RocketMQ) {
	var topics []string
	var records []rig.Record
	for _, format := range []string{"canal", "canal-protobuf"} {
		f := fixture.With(t, fixture.Options{MySQL: mysql, RocketMQ: rocket})
		f.Configure(`{rocketmq: {tag: '{table}'}, topics: {rules: [{tables: 'DB\..*', topic: all}]}, messages: {format: ` + format + `}}`)
		f.Exec("CREATE TABLE orders (id int PRIMARY KEY, name text)", "CREATE TABLE other LIKE orders")
		f.Begin()
		f.Exec("INSERT INTO other VALUES (1, 'a'), (2, 'b'), (3, 'c')", "INSERT INTO orders VALUES (1, '订单 😀'), (2, NULL), (3, 'c')",
			"UPDATE orders SET name = 'b' WHERE id = 2", "DELETE FROM orders WHERE id = 3", "ALTER TABLE orders ADD n int")
		f.RelayAll()
		topics, records = append(topics, f.Topic("all")), append(records, f.Records()...)
	}
	orders := []string{"orders 1 INSERT 订单 😀", "orders 2 INSERT null", "orders 2 UPDATE b", "orders 3 INSERT c", "orders 3 DELETE c", "orders - ALTER"}
	others := []string{"other 1 INSERT a", "other 2 INSERT b", "other 3 INSERT c"}

	t.Run("RocketMQ's client", func(t *testing.T) {
		var want []string
		for _, r := range records {
			if r.Headers["TAGS"] == "orders" {
				want = append(want, strings.Join([]string{
					r.Topic, r.Queue, fmt.Sprint(r.Offset), "orders", string(r.Key), r.Headers["binrelay.seq"], r.Headers["binrelay.pipeline"],
					r.Headers["UNIQ_KEY"], base64.StdEncoding.EncodeToString(r.Value),
				}, " "))
			}
		}
		assert.Equal(t, len(want), 2*len(orders))
		assert.Contains(t, strings.Join(want, "\n"), `"id":`)
		java, err := rig.InstallRocketMQ(t.Context())
		assert.NoError(t, err)
		assert.Lines(t, byKey(consume(t, java, "RocketMQReader", rocket, topics, len(want))), byKey(want)...)
	})

	t.Run("Canal's classes", func(t *testing.T) {
		var want []string
		// canal-adapter's class subscribes to a tag, and canal.client's to all.
		for reader, rows := range map[string][]string{"adapter": orders, "client": slices.Concat(orders, others)} {
			for _, row := range rows {
				want = append(want, reader+":flat:"+row, reader+":protobuf:"+row)
			}
		}
		java, err := install.Jars(t.Context(), "canal-rocketmq")
		assert.NoError(t, err)
		assert.Lines(t, byKey(consume(t, java, "CanalConsumers", rocket, topics, len(want))), byKey(want)...)
	})
}

// byKey sorts lines by their first two words, and keeps the order of those that have the same.
func byKey(lines []string) []string {
	slices.SortStableFunc(lines, func(a, b string) int { return slices.Compare(strings.Fields(a)[:2], strings.Fields(b)[:2]) })
	return lines
}

// consume runs a class of testdata until it has written so many lines.
func consume(t *testing.T, java install.Program, class string, rocket *rig.RocketMQ, topics []string, lines int) []string {
	t.Helper()
	source, err := os.ReadFile(filepath.Join("testdata", class+".java"))
	assert.NoError(t, err)
	java, err = java.WithClass(t.Context(), class, string(source))
	assert.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dir, client := t.TempDir(), rocket.Settings()
	out := filepath.Join(dir, "out")
	_, err = java.Run(ctx, slices.Concat([]string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Duser.home=" + dir, "-Drocketmq.client.rebalance.waitInterval=1000", class,
		out, fmt.Sprint(lines), string(client.NameServers[0]), client.Namespace, client.AccessKey, string(client.SecretKey), "orders",
	}, topics)...)
	assert.NoError(t, err)
	written, err := os.ReadFile(out)
	assert.NoError(t, err)
	return strings.Split(strings.TrimSuffix(string(written), "\n"), "\n")
}
