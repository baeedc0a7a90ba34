package dispatch

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/foreign"
	"binrelay/shared/outbox"
)

func TestSettingsAreRefusedByName(t *testing.T) {
	for setting, want := range map[string]string{
		"DISPATCH_TOPIC=":                             "dispatch.topic is missing",
		"DISPATCH_TOPIC=a b":                          "dispatch.topic must",
		"MESSAGES_VALUES=typed":                       "messages.values",
		"MESSAGES_PACK=true":                          "messages.pack",
		"MESSAGES_DEAD_LETTER_TOPIC=canal":            "messages.dead_letter_topic",
		"TOPICS_RULES=[{tables: a.b, columns: [id]}]": "topics.rules[0].columns",
		"TOPICS_RULES=[{tables: a.b, topic: canal}]":  "topics.rules[0].topic",
	} {
		settings, err := config.Load("", []string{"BINRELAY_DISPATCH_TOPIC=canal", "BINRELAY_" + setting})
		if err != nil {
			t.Fatal(err)
		}
		if err := checkSettings(settings.Pipelines[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", setting, err, want)
		}
	}
}

func TestOtherSourcesAreRefused(t *testing.T) {
	if _, err := decodePosition([]byte(`{"server":"mysql:1","file":"bin.000001"}`)); !fault.IsPermanent(err) {
		t.Errorf("a binlog's position gives %v", err)
	}
	stored := position{identity{"old", "canal", "id"}, []int64{0}}
	d := &Dispatcher{pipeline: config.Pipeline{Dispatch: config.Dispatch{AcceptLostMessages: true}}}
	if err := d.checkIdentity(stored, central{identity{"new", "canal", "id"}, []span{{}}}); !fault.IsPermanent(err) {
		t.Errorf("another cluster gives %v", err)
	}
}

func TestOffsetsOutsideTheLogAreALoss(t *testing.T) {
	id := identity{"cluster", "canal", "id"}
	for name, c := range map[string]struct {
		spans    []span
		accepted []int64
	}{
		"a log that was cut short":    {[]span{{0, 7, 7}}, []int64{7}},
		"a new partition has expired": {[]span{{0, 10, 10}, {3, 5, 5}}, []int64{10, 3}},
	} {
		d := &Dispatcher{log: slog.New(slog.DiscardHandler)}
		if _, err := d.resume(position{id, []int64{10}}, central{id, c.spans}); !fault.IsPermanent(err) {
			t.Errorf("%s: %v", name, err)
		}
		d.pipeline.Dispatch.AcceptLostMessages = true
		if next, err := d.resume(position{id, []int64{10}}, central{id, c.spans}); err != nil || !slices.Equal(next.Offsets, c.accepted) {
			t.Errorf("%s, accepted: %v, %v", name, next.Offsets, err)
		}
	}
}

func TestADefinitionChangesOnlyWithNews(t *testing.T) {
	var learnt table
	for _, step := range []struct {
		key, row string
		changes  bool
		columns  int
	}{
		{"id", `{"id":"1","a":"1"}`, true, 2},
		{"id", `{"id":"1"}`, false, 2},
		{"id", `{"id":"1","b":"1"}`, true, 3},
		{"b", `{"b":"1"}`, true, 1},
	} {
		m, err := foreign.Parse(nil, fmt.Appendf(nil, `{"data":[%s],"database":"d","pkNames":[%q],"table":"t","type":"INSERT"}`, step.row, step.key))
		if err != nil {
			t.Fatal(err)
		}
		before := learnt.definition
		learnt.learn(m)
		if now := learnt.definition; (now != before) != step.changes || len(now.Columns) != step.columns || now.PrimaryKey[0] != step.key {
			t.Errorf("after %+v the definition is %+v, and was %+v", step, now, before)
		}
	}
}

func TestAFullBatchWaitsAndKeepsItsPosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const batchBytes = 8 << 20
		o := &stream{outbox: outbox.New[position, listing](position{Offsets: []int64{0}}, batchBytes)}
		go func() {
			for offset := range int64(3) {
				m := change.Message{Origin: change.Origin{Offset: offset}, Value: make([]byte, batchBytes/3)}
				if err := o.add(t.Context(), m, listing{}); err != nil {
					t.Error(err)
				}
			}
		}()
		for _, want := range []struct {
			messages int
			offsets  string
		}{{2, `"offsets":[2]`}, {1, `"offsets":[3]`}} {
			synctest.Wait()
			batch, end := o.Take(&change.Batch{})
			if len(batch.Messages) != want.messages || len(batch.Tables) != 1 || !strings.Contains(string(end.Encoded), want.offsets) {
				t.Errorf("%d messages up to %s, want %+v", len(batch.Messages), end.Encoded, want)
			}
		}
	})
}
