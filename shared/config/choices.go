package config

// chooser is a setting with a closed list of values.
type chooser interface{ Choices() []string }

// Delivery is the promise made to consumers.
type Delivery string

// The values of kafka.delivery.
const (
	ExactlyOnce Delivery = "exactly-once"
	AtLeastOnce Delivery = "at-least-once"
)

// Choices lists the values that a configuration may give.
func (Delivery) Choices() []string { return []string{string(ExactlyOnce), string(AtLeastOnce)} }

// Compression is the codec of record batches.
type Compression string

// Choices lists the values that a configuration may give.
func (Compression) Choices() []string { return []string{"none", "snappy", "lz4", "zstd", "gzip"} }
