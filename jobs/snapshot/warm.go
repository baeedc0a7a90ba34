package snapshot

import (
	"binrelay/shared/change"
	"binrelay/shared/leader"
)

// Warm implements leader.Warmer for the source that this one wraps.
func (s *Source) Warm(entries change.Entries) {
	if relay, warms := s.Source.(leader.Warmer); warms {
		relay.Warm(entries)
	}
}
