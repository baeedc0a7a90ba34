package audit

import (
	"fmt"
	"time"

	"binrelay/shared/config"
)

func (s *scene) checkIdle(h *holding) []Finding {
	if !h.measured() || s.protected(h.Topic, h.users()) {
		return nil
	}
	flagged, last := h.note.Flag != nil && h.note.Flag.Sighting.describes(h.topic), h.sighting.LastWrite
	if flagged {
		last = h.note.Flag.Sighting.LastWrite // Redis may have lost it
	}
	f := Finding{Kind: config.Idle, Topic: h.Topic, Action: Flag, Detail: "no write since " + stamp(last)}
	// A topic that its tables have left need not prove it by silence, unless a write has cleared its flag.
	if h.left() && (flagged || h.note.Flag == nil) {
		f.Detail = "its tables have moved away, and there is " + f.Detail
	} else if s.now.Sub(last) < time.Duration(s.pipeline.Audit.IdleAfter) {
		return nil
	}
	if !flagged {
		return []Finding{f}
	}
	f.Action, f.Detail = Delete, fmt.Sprintf("%s; flagged at %s", f.Detail, stamp(h.note.Flag.At))
	if due := h.note.Flag.At.Add(time.Duration(s.pipeline.Audit.Grace)); s.now.Before(due) {
		f = f.withheld(Wait, "it is kept until "+stamp(due))
	}
	return []Finding{f}
}
