package snapshot

import (
	"encoding/json"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
)

var (
	orders     = change.TableName{Database: "shop", Table: "orders"}
	definition = &change.Definition{Columns: []change.Column{{Name: "id"}, {Name: "v"}}, PrimaryKey: []string{"id"}}
)

// scene drives a window by hand. Positions are numbers.
type scene struct {
	*window
	plan     *plan
	position int
}

func newScene() *scene {
	p, _ := loadPlan(nil, sealer{}, slog.New(slog.DiscardHandler))
	return &scene{window: newWindow(p.ask(orders, 0), json.RawMessage("0")), plan: p}
}

// appendCells takes "?" for a value that a partial image leaves out.
func appendCells(cells *change.Cells, values string) {
	for value := range strings.FieldsSeq(values) {
		if value == "?" {
			cells.Close(change.Absent)
			continue
		}
		cells.Text = append(cells.Text, value...)
		cells.Close(change.Present)
	}
}

// pass lets a batch of one change go by. An update has its earlier image first.
func (s *scene) pass(kind change.Kind, values string) {
	batch := &change.Batch{Tables: []change.Table{{Name: orders, Definition: definition}}, Changes: []change.Change{{Kind: kind}}}
	appendCells(&batch.Cells, values)
	s.position++
	s.note(batch, json.RawMessage(strconv.Itoa(s.position)), s.plan)
}

// read begins a chunk with the keys a, b and c, while SELECT sees up to a position.
func (s *scene) read(visible int) bool {
	if !s.narrow(func(at stop) bool { return at.number <= visible }) {
		return false
	}
	s.waiting = &chunk{
		Chunk: database.Chunk{Rows: 3, End: true}, definition: definition, low: s.stops[0].number, reshaped: s.reshaped,
		passed: func(json.RawMessage) bool { return true }, outcome: make(chan outcome, 1),
	}
	appendCells(&s.waiting.cells, "a 0 b 0 c 0")
	return true
}

func (s *scene) want(t *testing.T, sent, owed string) {
	t.Helper()
	var batch change.Batch
	s.send(&batch, s.plan)
	var gotSent, gotOwed string
	for _, c := range batch.Changes {
		id, _ := batch.Cells.At(int(c.Index))
		gotSent += string(id)
	}
	for _, key := range s.job.Owed {
		gotOwed += string(key[0])
	}
	if done := s.finished; gotSent != sent || gotOwed != owed || done != (sent != "" && owed == "") {
		t.Errorf("sent %q and owes %q, and is %s; want %q and %q", gotSent, gotOwed, s.job.State, sent, owed)
	}
}

func TestAChangeDuringTheRead(t *testing.T) {
	for name, test := range map[string]struct {
		kind               change.Kind
		values, sent, owed string
	}{
		"update":                {change.Update, "b 0 b 1", "ac", ""},
		"delete":                {change.Delete, "b ?", "ac", ""},
		"another key":           {change.Update, "z 0 z 1", "abc", ""},
		"key respelled":         {change.Update, "b 0 B 0", "ac", ""},
		"moved into the chunk":  {change.Update, "z 0 b 0", "ac", ""},
		"partial update":        {change.Update, "b ? ? 1", "ac", "b"},
		"partial move of a key": {change.Update, "z ? A ?", "abc", "A"},
		"DDL":                   {change.AlterTable, "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			s.read(0)
			s.pass(test.kind, test.values)
			s.want(t, test.sent, test.owed)
		})
	}
}

func TestAChangeBeforeTheReadCountsUntilItIsVisible(t *testing.T) {
	s := newScene()
	s.pass(change.Update, "a 0 a 1")
	s.pass(change.Update, "b 0 b 1")
	s.read(1)
	s.want(t, "ac", "")
}

func TestChangesBeyondMemoryVoidTheChunk(t *testing.T) {
	s := newScene()
	s.read(0)
	s.pass(change.Delete, "b 0")
	s.pass(change.Delete, strings.Repeat("k", maxNoted)+" 0")
	s.want(t, "", "")
	if s.read(1) {
		t.Fatal("a read begins that may miss changes which were not noted")
	}
	s.read(2)
	s.want(t, "abc", "")
}

func TestARowThatNoMessageCouldHoldIsRefused(t *testing.T) {
	c := chunk{Chunk: database.Chunk{Rows: 3}, definition: definition}
	appendCells(&c.cells, "a 123 b 1234 c 1")
	for _, test := range []struct {
		settings config.Messages
		refused  bool
	}{
		{config.Messages{MaxBytes: 5}, false},
		{config.Messages{MaxBytes: 4}, true},
		{config.Messages{MaxBytes: 4, DeadLetterTopic: "dead"}, false},
	} {
		if err := permanent(c.checkSize(test.settings)); (err != nil) != test.refused {
			t.Errorf("%d bytes and the dead-letter topic %q give %v", test.settings.MaxBytes, test.settings.DeadLetterTopic, err)
		}
	}
}

// The sample is what a release has stored. It is never edited.
func TestStoredSnapshot(t *testing.T) {
	entries := change.Entries{"snapshot/shop/orders": []byte(`{"version":1,"value":{"state":"running","reason":"a\nb","request":"R",` +
		`"asked":"2026-01-02T03:04:05Z","seq":7,"limit":500,"rows":1000,"estimate":4000,"speed":400,"cursor":["NDI=","/w=="],"order":"o",` +
		`"owed":[["MQ==","YQ=="]]}}`)}
	want := catalog.Snapshot{
		State: catalog.SnapshotRunning, Reason: "a\nb", Request: "R", Asked: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Seq: 7, Limit: 500,
		Rows: 1000, Estimate: 4000, Speed: 400, Cursor: [][]byte{[]byte("42"), {0xff}}, Order: "o", Owed: [][][]byte{{[]byte("1"), []byte("a")}},
	}
	p, err := loadPlan(entries, sealer{}, nil)
	if err != nil || len(p.queue) != 1 || !reflect.DeepEqual(p.queue[0].Snapshot, want) {
		t.Fatalf("loaded %+v, %v", p.jobs[orders], err)
	}
	const line = `shop.orders: running, 1000 of about 4000 rows (25%), 400 rows/s, 8s left, 1 to read again: a\u000ab`
	if list, err := List(entries); err != nil || !slices.ContainsFunc(list, func(s Status) bool { return s.String() == line }) {
		t.Errorf("listed %v, %v", list, err)
	}
}
