package config

import (
	"errors"
	"time"
)

// Snapshot is how existing rows are read.
type Snapshot struct {
	// Initial reads each table as it is first captured.
	Initial bool `yaml:"initial"`
	// Rate is the most rows a second, or 0 for no limit.
	Rate int `yaml:"rate"`
	// ChunkRows is the most rows that one query reads.
	ChunkRows int `yaml:"chunk_rows"`
	// Window is how long a logged change may stay hidden from SELECT, where the server cannot tell.
	Window Duration `yaml:"window"`
}

func defaultSnapshot() Snapshot {
	return Snapshot{ChunkRows: 20_000, Window: Duration(5 * time.Second)}
}

func (s Snapshot) validate() error {
	switch {
	case s.Rate < 0:
		return errors.New("snapshot.rate must be a number of rows a second, or 0 for no limit")
	case s.ChunkRows < 1:
		return errors.New("snapshot.chunk_rows must be at least 1")
	case s.Window <= 0:
		return errors.New("snapshot.window must be longer than MySQL ever takes to show a commit, such as 5s")
	}
	return nil
}
