package rules_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/rules"
	"binrelay/tests/assert"
)

func routedTo(t *testing.T, rule rules.Rule) rules.Topics {
	t.Helper()
	rule.Tables = make(rules.Patterns, 1)
	assert.NoError(t, rule.Tables[0].UnmarshalText([]byte(".*")))
	return rules.Topics{Partitions: 1, Max: 1, Rules: []rules.Rule{rule}}
}

// These names are stored in pins and subscribed to, so they must never change.
func TestTheNamesOfBranches(t *testing.T) {
	topics := routedTo(t, rules.Rule{Topic: "orders_{row.region}"})
	var got []string
	for _, branch := range []string{"eu", "EU", "a.b", change.NullBranch, change.BranchOf(nil), change.BranchOf([]byte("Zürich"))} {
		name := change.TableName{Database: "shop", Table: "orders", Branch: branch}
		got = append(got, topics.For(name).TopicNames(name).Plain)
	}
	assert.Lines(t, got, "orders_eu", "orders_EU", "orders_a.b", "orders_null-0bd3629ed97b", "orders_-4b2228d6f785", "orders_Z_rich-86646acc38b4")
}

func TestAnyValueHasALegalNameOfItsOwn(t *testing.T) {
	pieces := []string{
		"a", "A", ".", "_", "-", " ", "\x00", "\xff", "ü", `"`, `\`, "{table}", "{row}", "(null)", "-0123456789ab",
		"_binrelay", "marks", "TBW102", "rmq_sys_", "%RETRY%", strings.Repeat("x", 99),
	}
	for _, naming := range []rules.Naming{{}, rules.RocketMQNaming(60)} {
		for _, style := range []rules.Style{rules.Dotted, rules.CanalStyle} {
			topics := routedTo(t, rules.Rule{Topic: "{row.v}"}).WithNaming(naming)
			topics.Style = style
			assert.NoError(t, topics.Validate())
			random, owners := rand.New(rand.NewPCG(1, 2)), map[string]string{}
			for range 3000 {
				value := ""
				for range random.IntN(5) {
					value += pieces[random.IntN(len(pieces))]
				}
				name := change.TableName{Database: "d", Table: "t", Branch: change.BranchOf([]byte(value))}
				names := topics.For(name).TopicNames(name)
				for _, topic := range []string{names.Plain, names.Distinct} {
					assert.NoError(t, naming.Check(topic))
					owner, taken := owners[topic]
					if topic == "" || taken && owner != value || strings.HasPrefix(strings.ReplaceAll(topic, ".", "_"), "_binrelay_") {
						t.Fatalf("%q gets the topic %q, which is reserved or that of %q", value, topic, owner)
					}
					owners[topic] = value
				}
			}
		}
	}
}

func TestRefusesRoutingThatCannotWork(t *testing.T) {
	for want, rule := range map[string]rules.Rule{
		"may use one column":     {Topic: "{row.a}_{row.b}"},
		"and {row.COLUMN}":       {Topic: "{row.}"},
		"which the rule drops":   {Topic: "{row.a}", DropColumns: []string{"A"}},
		"without outbox: true":   {OutboxColumns: rules.OutboxColumns{Key: "k"}},
		"do not go with outbox":  {Outbox: true, Key: []string{"k"}},
		`"binrelay.seq" needs a`: {Outbox: true, OutboxColumns: rules.OutboxColumns{Headers: map[string]string{"binrelay.seq": "n"}}},
	} {
		if err := routedTo(t, rule).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
