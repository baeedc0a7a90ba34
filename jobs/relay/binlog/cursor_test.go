package binlog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/schema"
	"binrelay/shared/fault"
)

func event(eventType replication.EventType, end uint64, body ...byte) *replication.BinlogEvent {
	return &replication.BinlogEvent{
		Header: &replication.EventHeader{EventType: eventType, LogPos: uint32(end)},
		Event:  &replication.GenericEvent{Data: body},
	}
}

func statement(end uint64, text string) *replication.BinlogEvent {
	return event(replication.QUERY_EVENT, end, append(make([]byte, 14), text...)...)
}

func rotation(file string, offset uint64) *replication.BinlogEvent {
	return &replication.BinlogEvent{Header: &replication.EventHeader{}, Event: &replication.RotateEvent{NextLogName: []byte(file), Position: offset}}
}

func begin(end uint64, number byte) *replication.BinlogEvent {
	body := make([]byte, 25)
	body[16], body[17] = 1, number
	return event(replication.GTID_EVENT, end, body...)
}

const server = "00000000-0000-0000-0000-000000000001"

var kindNames = map[Kind]string{Rows: "rows", Commit: "commit", Rollback: "rollback", Pass: "pass", Statement: "statement"}

func walk(t *testing.T, from Point, events ...*replication.BinlogEvent) (steps []string, err error) {
	t.Helper()
	cursor, err := NewCursor(from, schema.Dialect{}, func(step *Step) error {
		text := kindNames[step.Kind]
		if step.Kind.Ends() {
			text += " " + step.After.Place.String() + strings.TrimPrefix(step.After.GTIDs, server)
		}
		steps = append(steps, text)
		return nil
	})
	for _, e := range events {
		if err == nil {
			err = cursor.HandleEvent(e)
		}
	}
	return steps, err
}

func wantSteps(t *testing.T, from Point, events []*replication.BinlogEvent, want ...string) {
	t.Helper()
	if got, err := walk(t, from, events...); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestOffsetsPast4GiB(t *testing.T) {
	events := []*replication.BinlogEvent{rotation("b.1", 4), statement(100, "BEGIN")}
	for gib := uint64(1); gib <= 5; gib++ {
		events = append(events, event(replication.WRITE_ROWS_EVENTv2, gib<<30+1))
	}
	events = append(events, event(replication.XID_EVENT, 5<<30+50), statement(5<<30+90, "DROP TABLE t"))
	wantSteps(t, Point{Place: Place{"b.1", 4}}, events,
		"rows", "rows", "rows", "rows", "rows", "commit b.1:5368709170", "statement", "commit b.1:5368709210")

	resumed := Place{"b.1", 5368709170}
	if DumpFrom(resumed).Offset != FirstOffset {
		t.Errorf("a dump cannot begin at %s", DumpFrom(resumed))
	}
	wantSteps(t, Point{Place: resumed}, events, "statement", "commit b.1:5368709210")
}

func TestTransactionsThatThePointCountsArePassed(t *testing.T) {
	wantSteps(t, Point{GTIDs: server + ":2", Complete: true}, []*replication.BinlogEvent{
		rotation("b.1", 4), begin(10, 1), statement(20, "DROP TABLE a"), begin(30, 2), statement(40, "DROP TABLE b"),
		begin(50, 0), statement(60, "DROP TABLE c"),
	}, "statement", "commit b.1:20:1-2", "pass b.1:40:1-2", "statement", "commit b.1:60")
}

func TestTransactionCutShortByACrashIsRolledBack(t *testing.T) {
	wantSteps(t, Point{GTIDs: server + ":1", Complete: true}, []*replication.BinlogEvent{
		rotation("b.1", 4), begin(10, 2), statement(20, "BEGIN"), event(replication.WRITE_ROWS_EVENTv2, 30),
		rotation("b.2", 4), begin(10, 2), statement(20, "BEGIN"), event(replication.XID_EVENT, 30),
	}, "rows", "rollback b.2:4:1", "commit b.2:30:1-2")
}

func TestEventsThatMayHideRowsStopTheRelay(t *testing.T) {
	for _, eventType := range []replication.EventType{99, replication.WRITE_ROWS_EVENTv0, replication.INCIDENT_EVENT} {
		_, err := walk(t, Point{}, rotation("b.1", 4), event(eventType, 77))
		if !fault.IsPermanent(err) || !strings.Contains(err.Error(), "b.1:77") {
			t.Errorf("event %d: %v", eventType, err)
		}
	}
	ignorable := event(99, 77)
	ignorable.Header.Flags = replication.LOG_EVENT_IGNORABLE_F
	wantSteps(t, Point{}, []*replication.BinlogEvent{rotation("b.1", 4), ignorable}, "pass b.1:77")
}

func TestShortCutKeepsTheExecutedSetRight(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	ours, _ := parseExecuted("", false)
	plain := mysql.NewMysqlGTIDSet()
	id := gtid{number: 1}
	for range 3000 {
		id.number++
		if random.IntN(5) == 0 {
			id.uuid[0], id.tag, id.number = byte(random.IntN(3)), mysql.NewTag([]string{"", "job"}[random.IntN(2)]), 1+random.Uint64N(900)
		}
		before := plain.String()
		plain.AddGTIDWithTag(id.uuid, id.tag, int64(id.number))
		text, repeat := ours.add(id)
		if repeat != (before == plain.String()) || !repeat && text != plain.String() {
			t.Fatalf("after %v: %q (repeat: %v), want %q", id, text, repeat, plain.String())
		}
	}
}

func TestFilesAreOrderedByNumber(t *testing.T) {
	places := []Place{{"b.1000000", 4}, {"b.999999", 90}, {"b.999999", 8}, {}}
	slices.SortFunc(places, Place.Compare)
	if got := fmt.Sprint(places); got != "[:0 b.999999:8 b.999999:90 b.1000000:4]" {
		t.Error(got)
	}
}
