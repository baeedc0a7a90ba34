package config

// Snapshot is how existing rows are read.
type Snapshot struct{}

func defaultSnapshot() Snapshot { return Snapshot{} }

func (Snapshot) validate() error { return nil }
