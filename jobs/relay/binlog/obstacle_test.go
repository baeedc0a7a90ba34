package binlog

import (
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/schema"
)

func TestOverlookedObstacleLeadsToTheNextPoint(t *testing.T) {
	var ends []string
	cursor, _ := NewCursor(Point{GTIDs: server + ":1", Complete: true}, schema.Dialect{}, func(step *Step) error {
		step.Overlook()
		if step.Kind.Ends() {
			ends = append(ends, step.After.Place.String()+step.After.GTIDs[len(server):])
		}
		return nil
	})
	for _, e := range []*replication.BinlogEvent{
		rotation("b.1", 4), event(99, 10),
		begin(20, 2), event(replication.INCIDENT_EVENT, 30),
		begin(40, 3), statement(50, "BEGIN"), event(99, 60), event(replication.XID_EVENT, 70),
	} {
		if err := cursor.HandleEvent(e); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"b.1:10:1", "b.1:30:1-2", "b.1:70:1-3"}; !slices.Equal(ends, want) {
		t.Errorf("got %q, want %q", ends, want)
	}
}

func TestObstacleBeforeTheStartIsPassed(t *testing.T) {
	wantSteps(t, Point{Place: Place{"b.1", 30}}, []*replication.BinlogEvent{rotation("b.1", 4), event(replication.INCIDENT_EVENT, 30)}, "pass b.1:30")
}
