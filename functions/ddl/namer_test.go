package ddl

import (
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/rules"
)

func TestAValueLeavesTheSignalTopicsToOtherPipelines(t *testing.T) {
	all := make(rules.Patterns, 1)
	if err := all[0].UnmarshalText([]byte(".*")); err != nil {
		t.Fatal(err)
	}
	topics := rules.Topics{Prefix: "srv.", Rules: []rules.Rule{{Tables: all, Topic: "{row.kind}"}}}
	for value, wantSuffix := range map[string]bool{"heartbeat": true, "transaction": true, "order": false} {
		table := change.TableName{Database: "shop", Table: "events"}.On(value)
		topic, err := newNamer(topics, nil, nil).sparing("", nil).choose(table, topics.For(table))
		if err != nil || !strings.HasPrefix(topic, "srv."+value) || (topic != "srv."+value) != wantSuffix {
			t.Errorf("the value %q gets topic %q, %v", value, topic, err)
		}
	}
}
