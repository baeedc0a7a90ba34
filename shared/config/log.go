package config

// Log is how the process writes its log.
type Log struct{}

func defaultLog() Log { return Log{} }
