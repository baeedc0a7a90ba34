package reposition

import (
	"encoding/json"
	"testing"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/leader"
)

func at(offset uint64) (binlog.Point, json.RawMessage) {
	point := binlog.Point{Server: "mysql:a", Place: binlog.Place{File: "b.000001", Offset: offset}}
	encoded, _ := json.Marshal(point)
	return point, encoded
}

func TestPlanHoldsWhileItsEffectIsOfTheSameKind(t *testing.T) {
	for _, c := range []struct {
		effect  Effect
		cause   string
		to, now uint64
		valid   bool
	}{
		{Skips, "", 300, 250, true},
		{Skips, "", 300, 301, false},
		{Repeats, "", 100, 900, true},
		{Repeats, "", 100, 99, false},
		{Skips, "an incident", 300, 200, true},
		{Skips, "an incident", 300, 250, false},
		{Unknown, "", 300, 250, false},
	} {
		plan, pause := Plan{Effect: c.effect, Cause: c.cause}, leader.Pause{Running: true}
		plan.From, plan.stored = at(200)
		plan.To, _ = at(c.to)
		_, pause.Position = at(c.now)
		if err := plan.checkStillValid(pause); (err == nil) != c.valid {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
