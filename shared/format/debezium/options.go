// Package debezium writes and reads Debezium's messages, as JSON with
// or without schemas and as Avro, and partitions as Kafka Connect does.
package debezium

import (
	"cmp"
	"slices"
	"strings"
)

// Options are the settings under messages.debezium. The zero value is Debezium's default.
type Options struct {
	Decimals Decimals `yaml:"decimals,omitempty"`
	Times    Times    `yaml:"times,omitempty"`
	// Name is source.name, which Debezium takes from topic.prefix.
	Name           string `yaml:"name,omitempty"`
	OmitTombstones bool   `yaml:"omit_tombstones,omitempty"`
	// Schemas puts Connect's schema into each key and value. Avro has schemas whatever it says.
	Schemas bool `yaml:"schemas,omitempty"`
}

// Decimals says how DECIMAL is written.
type Decimals string

// The values of decimals.
const (
	PreciseDecimals Decimals = "precise"
	StringDecimals  Decimals = "string"
	DoubleDecimals  Decimals = "double"
)

// Choices lists the values that a configuration may give.
func (Decimals) Choices() []string {
	return []string{string(PreciseDecimals), string(StringDecimals), string(DoubleDecimals)}
}

// Times says how DATE, TIME and DATETIME are written.
type Times string

// The values of times.
const (
	AdaptiveTimes Times = "adaptive_time_microseconds"
	ConnectTimes  Times = "connect"
	ISOTimes      Times = "iso"
)

// Choices lists the values that a configuration may give.
func (Times) Choices() []string {
	return []string{string(AdaptiveTimes), string(ConnectTimes), string(ISOTimes)}
}

const hashFamily = "debezium"

// HashName is the name under which pins record the partitioning. The hash is of
// the key's JSON, so the name holds the options that write it.
func (o Options) HashName() string {
	decimals, times := cmp.Or(o.Decimals, PreciseDecimals), cmp.Or(o.Times, AdaptiveTimes)
	if decimals == PreciseDecimals && times == AdaptiveTimes {
		return hashFamily
	}
	return hashFamily + ":" + string(decimals) + ":" + string(times)
}

// ParseHash is the reverse of [Options.HashName].
func ParseHash(name string) (options Options, known bool) {
	parts := strings.Split(name, ":")
	if len(parts) != 3 || parts[0] != hashFamily {
		return options, name == hashFamily
	}
	options.Decimals, options.Times = Decimals(parts[1]), Times(parts[2])
	return options, slices.Contains(options.Decimals.Choices(), parts[1]) && slices.Contains(options.Times.Choices(), parts[2])
}
