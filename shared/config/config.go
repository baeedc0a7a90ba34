// Package config reads and checks the settings of one process and its pipelines.
package config

import (
	"time"

	"binrelay/shared/rules"
)

// Config is all that a process is told.
type Config struct {
	HTTP      HTTP
	Log       Log
	Pipelines []Pipeline
	// Notices say where a file may not do what its author expects.
	Notices []string
}

// HTTP is where health and metrics are served.
type HTTP struct {
	Listen Address `yaml:"listen"`
	// StayUp keeps the process serving after a permanent fault. Its pipeline starts again after a move or a reload.
	StayUp bool `yaml:"stay_up"`
}

// Pipeline takes one source's changes to one cluster of Kafka or RocketMQ.
type Pipeline struct {
	// Name scopes the Redis keys, the state topics and the transactional id.
	Name     string       `yaml:"name"`
	MySQL    MySQL        `yaml:"mysql"`
	Dispatch Dispatch     `yaml:"dispatch"`
	Kafka    Kafka        `yaml:"kafka"`
	RocketMQ RocketMQ     `yaml:"rocketmq"`
	Redis    Redis        `yaml:"redis"`
	Tables   rules.Tables `yaml:"tables"`
	Topics   rules.Topics `yaml:"topics"`
	Messages Messages     `yaml:"messages"`
	Audit    Audit        `yaml:"audit"`
	Snapshot Snapshot     `yaml:"snapshot"`
	Apply    Applier      `yaml:"apply"`
	Doctor   Doctor       `yaml:"doctor"`

	Functions Functions `yaml:"functions"`

	Transforms rules.Transforms `yaml:"transforms"`
	Hashing    Hashing          `yaml:"hashing"`
	Registry   Registry         `yaml:"registry"`
}

// QueueName names the queue for people. In lower case it is the section of its settings.
func (p Pipeline) QueueName() string {
	if p.RocketMQ.On() {
		return "RocketMQ"
	}
	return "Kafka"
}

// StateInRedis reports whether the checkpoint in Redis is the state of record, because the queue cannot keep it.
func (p Pipeline) StateInRedis() bool { return p.RocketMQ.On() }

// ExactlyOnce reports whether the queue commits a batch in one transaction, and fences earlier leaders.
func (p Pipeline) ExactlyOnce() bool { return p.Kafka.Delivery == ExactlyOnce && !p.RocketMQ.On() }

// MySQL is the source.
type MySQL struct {
	// Address lists the servers that may be the primary.
	Address  []Address `yaml:"address"`
	User     string    `yaml:"user"`
	Password Secret    `yaml:"password"`
	TLS      TLS       `yaml:"tls"`
	Start    Start     `yaml:"start"`
	TimeZone string    `yaml:"time_zone"`
	// Timeout is how long a connection may stay silent before it counts as dead.
	Timeout Duration `yaml:"timeout"`
	// AcceptStatements goes on past writes that were logged without their rows.
	AcceptStatements bool `yaml:"accept_statements"`
	// AcceptPartialRows sends rows that were logged without all their columns.
	AcceptPartialRows bool `yaml:"accept_partial_rows"`
	// AcceptUnmappedText sends a '?' for a stored code that Unicode lacks, as SELECT does.
	AcceptUnmappedText bool `yaml:"accept_unmapped_text"`
}

// Kafka is the destination.
type Kafka struct {
	Brokers     []Address   `yaml:"brokers"`
	TLS         TLS         `yaml:"tls"`
	SASL        SASL        `yaml:"sasl"`
	Delivery    Delivery    `yaml:"delivery"`
	Compression Compression `yaml:"compression"`
}

// Redis holds the lease and the checkpoint.
type Redis struct {
	URL     Secret   `yaml:"url"`
	Cluster bool     `yaml:"cluster"`
	TLS     TLS      `yaml:"tls"`
	Lease   Duration `yaml:"lease"`
}

func defaultPipeline() Pipeline {
	return Pipeline{
		Name:     "binrelay",
		MySQL:    MySQL{Address: []Address{"127.0.0.1:3306"}, User: "root", Timeout: Duration(10 * time.Second)},
		Kafka:    Kafka{Brokers: []Address{"127.0.0.1:9092"}, Delivery: ExactlyOnce, Compression: "snappy"},
		Redis:    Redis{URL: "redis://127.0.0.1:6379/0", Lease: Duration(3 * time.Second)},
		Topics:   rules.Topics{Partitions: 6, Create: rules.CreateByAdmin, Max: 5000},
		Messages: defaultMessages(),
		Audit:    defaultAudit(),
		Snapshot: defaultSnapshot(),
		Apply:    defaultApplier(),

		Functions: Functions{MaxBody: defaultMaxBody, Batch: defaultBatch},
	}
}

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
