package pipeline_test

import (
	"encoding/json"
	"testing"

	"binrelay/functions/route"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestOnlyTheBatchThatFollowsTheMarkCommits(t *testing.T) {
	t.Parallel()
	rig.RequireApacheKafka(t)
	kafka, name := rig.SharedKafka(t), rig.Unique("p")
	settings, err := config.Load("", []string{"BINRELAY_NAME=" + name, "BINRELAY_KAFKA_BROKERS=" + kafka.Brokers[0]})
	assert.NoError(t, err)
	instance := func() *route.Handler {
		handler, err := route.New(settings.Pipelines[0])
		assert.NoError(t, err)
		t.Cleanup(handler.Close)
		return handler
	}
	commit := func(handler *route.Handler, follows, id string) string {
		receipt, err := handler.Commit(t.Context(), &change.Batch{
			Follows: follows, Mark: change.Mark{ID: id, Position: json.RawMessage("1")}, Catalog: change.Entries{id: []byte("1")},
		})
		switch {
		case err != nil:
			return "failed"
		case receipt.Conflict:
			return "conflict at " + receipt.Mark.ID
		}
		return "committed " + receipt.Mark.ID
	}
	a, b := instance(), instance()
	assert.Lines(t, []string{
		commit(a, "", "1"),
		commit(a, "", "1"), // a repeat
		commit(b, "", "1"), // a repeat that reaches another instance
		commit(b, "1", "2"),
		commit(a, "1", "stale"), // a still remembers mark 1, but is fenced
		commit(a, "1", "stale"),
		commit(b, "", "1"), // a call that was delayed
		commit(b, "2", "3"),
	}, "committed 1", "committed 1", "committed 1", "committed 2", "failed", "conflict at 2", "conflict at 2", "committed 3")

	var keys []string
	for _, record := range kafka.Read(t, "_binrelay."+name+".catalog") {
		keys = append(keys, string(record.Key))
	}
	assert.Lines(t, keys, "1", "2", "3")

	// Within a term, an empty catalog must not take the place of a deleted one.
	kafka.DeleteTopics(t, "_binrelay."+name+".catalog")
	rig.WaitFor(t, "the topic to go", func() bool { return len(kafka.Topics(t, "_binrelay."+name+".catalog")) == 0 })
	assert.Lines(t, []string{commit(instance(), "3", "4")}, "failed")
}
