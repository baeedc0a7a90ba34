package decide

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
)

// checkIdle finds a topic to retire: one that is idle, or whose tables were all dropped.
func (s *Survey) checkIdle(o *ownedTopic) []Finding {
	if !o.measured() || s.protected(o.Name, o.users()) {
		return nil
	}
	flag, last, droppedAt := o.note.Flag, o.Sighting.LastWrite, s.droppedAt(o)
	unwritten := flag != nil && flag.Sighting.describes(o.Topic)
	if unwritten {
		last = flag.Sighting.LastWrite // Redis may have lost it
	}
	f := Finding{Kind: config.Idle, Topic: o.Name, Action: Flag, Detail: "no write since " + stamp(last)}
	idle := s.Now.Sub(last) >= time.Duration(s.Settings.Audit.IdleAfter)
	switch {
	// A topic that its tables have left is idle at once, unless it was written to after it was flagged.
	case o.left() && (unwritten || flag == nil):
		f.Detail = "its tables have moved away, and there is " + f.Detail
	// Once it is idle too, the permission for either kind retires it.
	case !droppedAt.IsZero() && (!idle || s.Scope.Dropped):
		f.Kind, f.Detail = config.Dropped, droppedDetail(o, droppedAt)
	case !idle:
		return nil
	}
	// A table that comes back need not write to its topic, but it ends the grace that its drop began.
	if !unwritten || !flag.Dropped.IsZero() && (droppedAt.IsZero() || droppedAt.After(flag.Dropped)) {
		return []Finding{f}
	}
	f.Action, f.Detail = Delete, fmt.Sprintf("%s; flagged at %s", f.Detail, stamp(flag.At))
	if due := flag.At.Add(time.Duration(s.Settings.Audit.Grace)); s.Now.Before(due) {
		f = f.Withheld(Wait, "it is kept until "+stamp(due))
	}
	return []Finding{f}
}

// droppedAt returns when the pipeline saw the last of the topic's tables dropped. It is zero if one of them may exist.
func (s *Survey) droppedAt(o *ownedTopic) (last time.Time) {
	for name := range o.pins {
		if !s.dropped(name) {
			return time.Time{}
		}
		if at := s.Ledger.Pins.DroppedAt(name); at.After(last) {
			last = at
		}
	}
	return last
}

func droppedDetail(o *ownedTopic, at time.Time) string {
	var names []string
	for _, name := range slices.SortedFunc(maps.Keys(o.pins), change.TableName.Compare) {
		names = append(names, name.Whole().Label())
	}
	return fmt.Sprintf("the pipeline saw %s dropped at %s", listed(slices.Compact(names)), stamp(at))
}
