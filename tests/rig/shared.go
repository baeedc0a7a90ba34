package rig

import (
	"sync"
	"testing"

	"binrelay/tests/assert"
)

// shared holds what all tests of a binary use, each thing made on first use.
type shared[T any] struct {
	mu      sync.Mutex
	getters map[string]func() (T, error)
}

func (s *shared[T]) get(tb testing.TB, key string, create func() (T, error)) T {
	tb.Helper()
	s.mu.Lock()
	if s.getters == nil {
		s.getters = map[string]func() (T, error){}
	}
	if s.getters[key] == nil {
		s.getters[key] = sync.OnceValues(create)
	}
	getter := s.getters[key]
	s.mu.Unlock()

	value, err := getter()
	assert.NoError(tb, err)
	return value
}

func closeShared[T interface{ Close() }](s *shared[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, getter := range s.getters {
		if value, err := getter(); err == nil {
			value.Close()
		}
	}
}
