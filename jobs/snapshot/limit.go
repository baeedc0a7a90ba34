package snapshot

import "binrelay/shared/leader"

// Limit implements leader.Limiter, for the live batches and the chunks alike.
func (s *stream) Limit(bytes int) {
	s.batchBytes.Store(int64(bytes))
	if live, limits := s.origin.(leader.Limiter); limits {
		live.Limit(bytes)
	}
}
