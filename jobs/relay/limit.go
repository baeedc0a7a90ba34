package relay

// Limit implements leader.Limiter.
func (s *stream) Limit(bytes int) { s.reader.Outbox().Limit(bytes) }
