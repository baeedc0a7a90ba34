package config

// Log is how the process writes its log.
type Log struct {
	Format LogFormat `yaml:"format"`
	Level  LogLevel  `yaml:"level"`
}

func defaultLog() Log { return Log{Format: TextLog, Level: "info"} }

// LogFormat is the form of a log's lines.
type LogFormat string

// The values of log.format.
const (
	TextLog LogFormat = "text"
	JSONLog LogFormat = "json"
)

// Choices lists the values that a configuration may give.
func (LogFormat) Choices() []string { return []string{string(TextLog), string(JSONLog)} }

// LogLevel is the least severity that is logged, by slog's name for it.
type LogLevel string

// Choices lists the values that a configuration may give.
func (LogLevel) Choices() []string { return []string{"debug", "info", "warn", "error"} }
