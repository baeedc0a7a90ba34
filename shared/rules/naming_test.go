package rules_test

import (
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/rules"
	"binrelay/tests/assert"
)

func TestEveryTableGetsANameThatRocketMQAllows(t *testing.T) {
	topics := rules.Topics{}.WithNaming(rules.RocketMQNaming(100))
	nameOf := func(database, table string) string {
		name := change.TableName{Database: database, Table: table}
		return topics.For(name).TopicNames(name).Plain
	}
	assert.Equal(t, nameOf("shop", "orders"), "shop_orders")
	long := strings.Repeat("x", 64)
	seen := map[string]bool{}
	for _, topic := range []string{
		nameOf("a.b", "c"), nameOf("a%b", "c"), nameOf("店", "c"), nameOf(long, long), nameOf(long, long[1:]+"y"),
		nameOf("rmq", "sys_x"), nameOf("_binrelay", "p_marks"), nameOf("SELF_TEST", "TOPIC"),
	} {
		assert.NoError(t, topics.CheckName(topic))
		seen[topic] = true
	}
	assert.Equal(t, len(seen), 8)
}
