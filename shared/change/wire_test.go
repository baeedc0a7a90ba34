package change_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"binrelay/functions/route"
	"binrelay/shared/change"
	"binrelay/shared/config"
)

const roomy = 1 << 20

var (
	sampleName = change.TableName{Database: "d.b", Table: "表"}
	samplePin  = change.Pin{Topic: "d.t", TopicID: "id", Partitions: 3, Hash: "canal", Key: []string{"ID"}, KeyFrom: change.PrimaryKey, Retired: true, Style: "canal", Inherited: true,
		Floor: 9, Gone: &change.Departure{At: time.Unix(1, 0).UTC(), RenamedTo: sampleName.On("eu")},
		Routing: &change.Routing{Column: "e", Asked: "was", Outbox: sampleOutbox}, Queues: "a:0-2", Claimed: true}
	sampleOutbox = &change.Outbox{Key: "id", Payload: "b", Headers: map[string]string{"id": "e"}}
	sampleMark   = change.Mark{ID: "b", Term: 2, Source: "s", Position: json.RawMessage(`{"at":1}`), Seq: 7, CatalogID: "c", PausedAt: time.Unix(9, 0).UTC(), Numbering: "n", Reached: 8, Brokers: map[string]uint64{"a": 8},
		Open: []change.OpenTransaction{{ID: "g:2", Committed: 9, Tables: []change.TableCount{{TableName: sampleName.On("eu"), Rows: 1}}}}}
)

func sampleTables() []change.Table {
	return []change.Table{{
		Name: sampleName, Fresh: true, Placement: change.Placement{Pin: samplePin, TopicMaxBytes: roomy},
		Definition: &change.Definition{PrimaryKey: []string{"id"}, Columns: []change.Column{
			{Name: "id", Type: "decimal", FullType: "decimal(5,2) unsigned", Unsigned: true, Length: 5, Scale: 2},
			{Name: "e", Type: "enum", FullType: "enum('a')", Charset: "latin1", Labels: []string{"a"}},
			{Name: "b", Type: "blob", FullType: "blob"},
		}},
	}, {Name: change.TableName{Database: "d", Table: "gone", Branch: "eu"}, Gone: true, Outbox: sampleOutbox}}
}

// sampleBatch sets every field somewhere.
func sampleBatch() *change.Batch {
	shape := &change.Shape{Name: sampleName, Charset: "latin1", Definition: *sampleTables()[0].Definition}
	b := &change.Batch{
		Follows: "a", Mark: sampleMark, Number: 4, Catalog: change.Entries{"kept": []byte(`{}`), "removed": nil}, Tables: sampleTables(),
		Transactions: &change.Transactions{Unfinished: []string{"g:2"}}, Heartbeat: &change.Heartbeat{Time: 1, File: "bin.1", Offset: 4, GTIDs: "g:1"},
		Statements: []change.Statement{{SQL: "TRUNCATE t"}, {Subject: sampleName, SQL: "DROP TABLE gone", Before: shape, After: shape}},
		Events:     []change.Event{{File: "bin.1", Offset: 1 << 33, Length: 40, XID: 5, ServerID: 1, ThreadID: 8, GTID: "g:2", Preceding: 3, Began: 4, Committed: 9}, {XID: 6}},
		Changes: []change.Change{
			{Kind: change.Insert, Snapshot: true, Time: 100, GTIDs: "g:1"},
			{Kind: change.Insert, Joined: true, Index: 3, Time: 100, GTIDs: "g:1"},
			{Kind: change.Update, Commit: true, Event: 1, Index: 6, Time: 101, GTIDs: "g:1-2"},
			{Kind: change.DropTable, Event: 1, Table: 1, Index: 1, Time: 102},
			{Kind: change.Delete, Event: 2, Index: 12, Omitted: 2 * roomy},
		},
		Messages: []change.Message{
			{Origin: change.Origin{Topic: "central", Partition: 1, Offset: 1 << 40}, Time: -1, Key: []byte{}, Headers: []change.Header{{Key: "h", Value: []byte("v")}, {Key: "null"}},
				Value: []byte(`{"database":"d","table":"t","type":"INSERT","isDdl":false,"pkNames":["id"],"data":[{"id":"1"}]}`)},
			{Table: 9, Key: []byte("k"), Unreadable: "why"},
		},
	}
	for cell := range strings.SplitSeq("1.00|1|\xff\x00|2.00|NULL||1.00|1|a large value|3.00|ABSENT|x|4.00|ABSENT|ABSENT", "|") {
		state := map[string]change.State{"NULL": change.Null, "ABSENT": change.Absent}[cell]
		if state == change.Present {
			b.Cells.Text = append(b.Cells.Text, cell...)
		}
		b.Cells.Close(state)
	}
	return b
}

func wireOf(tb testing.TB, batch *change.Batch, maxRow int) []byte {
	tb.Helper()
	wire, err := batch.Wire(maxRow)
	if err != nil {
		tb.Fatal(err)
	}
	return wire
}

// noteFields records, for each field that the value's types have, whether it is set anywhere.
func noteFields(value reflect.Value, set map[string]bool) {
	switch value.Kind() {
	case reflect.Pointer:
		noteFields(value.Elem(), set)
	case reflect.Slice, reflect.Map:
		for _, item := range value.Seq2() {
			noteFields(item, set)
		}
	case reflect.Struct:
		if value.Type() == reflect.TypeFor[time.Time]() {
			return
		}
		for field, member := range value.Fields() {
			name := value.Type().Name() + "." + field.Name
			set[name] = set[name] || !member.IsZero()
			noteFields(member, set)
		}
	default:
	}
}

func wantCarried[T any](t *testing.T, sent, received T, err error) {
	t.Helper()
	set := map[string]bool{}
	noteFields(reflect.ValueOf(sent), set)
	for _, local := range []string{"Definition.Treatment", "Table.Renamed", "Renamed.From", "Renamed.Columns"} {
		delete(set, local) // these stay in the relay
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if !set[name] {
			t.Errorf("the sample leaves %s unset; set it, to show that it reaches a function", name)
		}
	}
	if err != nil || !reflect.DeepEqual(sent, received) {
		t.Errorf("%v\nsent     %+v\nreceived %+v", err, sent, received)
	}
}

func wantCarriedAsJSON[T any](t *testing.T, sent T) {
	t.Helper()
	var received T
	text, err := json.Marshal(sent)
	if err == nil {
		err = json.Unmarshal(text, &received)
	}
	wantCarried(t, sent, received, err)
}

func TestEveryFieldCrossesTheWire(t *testing.T) {
	received, err := change.ParseBatch(wireOf(t, sampleBatch(), roomy))
	wantCarried(t, sampleBatch(), received, err)
	pins := change.Pins{sampleName: samplePin, {Database: "d", Table: "b.表"}: samplePin}
	wantCarriedAsJSON(t, change.Order{Tables: sampleTables(), Pins: pins, ByRules: true, Style: "canal", Replays: true})
	wantCarriedAsJSON(t, change.Provision{Placements: []change.Placement{sampleTables()[0].Placement}, Pins: pins, Created: []string{"a"}, Lost: []string{"b"}, Warnings: []string{"c"}})
	wantCarriedAsJSON(t, change.Head{Mark: sampleMark, CatalogLost: true, Underreplicated: true, StateLimits: []string{"a"}, MarksExpired: true, ByBroker: map[string]change.Mark{"a": sampleMark}})
	wantCarriedAsJSON(t, change.Receipt{Conflict: true, Mark: sampleMark, DeadLetters: 1})
}

func TestASnapshotsDeleteHasAFlagThatTheFirstReleaseRefuses(t *testing.T) {
	const snapshotFlag, firstReleaseFlags = 8, 63
	sent := sampleBatch()
	plain := wireOf(t, sent, roomy)
	sent.Changes[4].Snapshot = true
	wire := wireOf(t, sent, roomy)
	received, err := change.ParseBatch(wire)
	wantCarried(t, sent, received, err)
	for i, flags := range wire {
		if flags != plain[i] && (flags&snapshotFlag == 0 || flags <= firstReleaseFlags) {
			t.Errorf("the flags are %d", flags)
		}
	}
}

func TestLargeRowIsCutDownToItsKey(t *testing.T) {
	batch, err := change.ParseBatch(wireOf(t, sampleBatch(), 10))
	if err != nil {
		t.Fatal(err)
	}
	if text := string(batch.Cells.Text); text != "1.001\xff\x002.001.003.004.00" || batch.Changes[2].Omitted != 23 || batch.Changes[1].Omitted != 0 {
		t.Errorf("cells %q, changes %+v", text, batch.Changes)
	}
}

func TestEveryShortenedBatchIsRefused(t *testing.T) {
	wire := wireOf(t, sampleBatch(), roomy)
	for size := range wire {
		if _, err := change.ParseBatch(wire[:size]); err == nil {
			t.Errorf("%d of %d bytes pass for a batch", size, len(wire))
		}
	}
	if _, err := change.ParseBatch(append(wire, 0)); err == nil {
		t.Error("a byte too many passes")
	}
}

func TestBatchThatWouldMisleadTheEncoderIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*change.Batch){
		"id of its own":           func(b *change.Batch) { b.Mark.ID = b.Follows },
		`entry "kept"`:            func(b *change.Batch) { b.Catalog["kept"] = []byte("{") },
		"from 1 to 100000":        func(b *change.Batch) { b.Tables[0].Placement.Partitions = 0 },
		"topic_max_bytes":         func(b *change.Batch) { b.Tables[0].Placement.TopicMaxBytes = -1 },
		"no columns or no topic":  func(b *change.Batch) { b.Tables[0].Placement = change.Placement{} },
		"negative length":         func(b *change.Batch) { b.Tables[0].Definition.Columns[0].Scale = -1 },
		"3: there is no table 2":  func(b *change.Batch) { b.Changes[3].Table = 2 },
		"no statement 2":          func(b *change.Batch) { b.Changes[3].Index = 2 },
		"kind 12":                 func(b *change.Batch) { b.Changes[0].Kind = change.DropDatabase + 1 },
		"change 4: it is joined":  func(b *change.Batch) { b.Changes[4].Joined = true },
		`column "id" of table`:    func(b *change.Batch) { b.Cells.Text[0] = '"' },
		"0: there is no table -1": func(b *change.Batch) { b.Messages[0].Table = -1 },
	} {
		batch := sampleBatch()
		spoil(batch)
		if _, err := change.ParseBatch(wireOf(t, batch, roomy)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzParseBatch holds that the route handler can encode, or refuse without a panic, whatever parses.
func FuzzParseBatch(f *testing.F) {
	f.Add(wireOf(f, sampleBatch(), roomy))
	unplaced := sampleBatch()
	unplaced.Messages[0].Table = 1
	f.Add(wireOf(f, unplaced, 10))
	f.Fuzz(func(t *testing.T, wire []byte) {
		batch, err := change.ParseBatch(wire)
		if err != nil {
			return
		}
		if _, err := change.ParseBatch(wireOf(t, batch, roomy)); err != nil {
			t.Fatalf("the batch does not survive a second trip: %v", err)
		}
		for _, pack := range []bool{false, true} {
			settings := config.Messages{Values: config.TypedValues, Pack: pack, DDL: config.FirstPartition, MaxBytes: roomy, DeadLetterTopic: "dead"}
			encoded, _ := route.NewEncoder(settings).Encode(batch, 0, time.Unix(0, 0))
			for _, record := range encoded.Records {
				if record.Topic == "" || record.Partition < 0 {
					t.Fatalf("a record for partition %d of topic %q", record.Partition, record.Topic)
				}
			}
		}
	})
}
