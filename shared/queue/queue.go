// Package queue says what binrelay needs of a message queue. Package queues lists the implementations.
package queue

import (
	"context"
	"errors"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkup"
)

// Queue is one pipeline's connection to its cluster. It is safe for concurrent use.
type Queue interface {
	Admin
	Checks
	Logs
	Groups
	// State gives the stored state of the named pipeline, which may be another one in the cluster.
	State(pipeline string) State
	// Pinned returns a view that numbers a topic's partitions as the pins do. It needs no Close of its own.
	Pinned(change.Pins) Queue
	// NewSink makes no request. The caller must Reset the sink when it is done.
	NewSink() Sink
	// NewCopier fences the pipeline's earlier Copier. maxBytes is the most that the topic to be written takes at once.
	// A queue without transactions returns a permanent error that says so.
	NewCopier(ctx context.Context, maxBytes int) (Copier, error)
	// AmendTogether commits the changes that decide returns, by pipeline, to all of those pipelines' catalogs or to none.
	// If there are any, it fences the pipelines' leaders, and returns ErrOvertaken if one has committed since the call began.
	// After another error nobody knows whether it committed. A queue without transactions returns a permanent error.
	AmendTogether(ctx context.Context, pipelines []string, decide func(context.Context) (map[string]change.Entries, error)) error
	// Explain adds the remedy to an error of any of these, and makes it permanent if no retry can cure it.
	// The result is one of this package's errors where one fits.
	Explain(error) error
	Close()
}

// Settings are what every queue needs to know of its pipeline.
type Settings struct {
	Pipeline string
	// DeadLetterTopic, if set, is created with this Replication, and with room for MaxBytes.
	DeadLetterTopic string
	Replication     int16
	MaxBytes        int
	// InsistsOnMaxBytes says that a topic must not be created with less room.
	InsistsOnMaxBytes bool
	// Signals are the topics for heartbeats and the like. The sink creates those that are missing.
	Signals []Spec
}

// Unpinned names the topics of one partition that belong to no table: the signal topics and the dead-letter topic.
func (s Settings) Unpinned() (names []string) {
	for _, spec := range s.Signals {
		names = append(names, spec.Name)
	}
	if s.DeadLetterTopic != "" {
		names = append(names, s.DeadLetterTopic)
	}
	return names
}

// The faults of reading that a caller may be able to work around. Test for them with errors.Is.
var (
	ErrDenied  = errors.New("the user lacks a right")
	ErrTrimmed = errors.New("the messages were deleted")
	ErrPartial = errors.New("the brokers answered, but not for every partition")
)

// ErrOvertaken says that AmendTogether changed nothing, because a pipeline did not stand still.
var ErrOvertaken = errors.New("it has committed meanwhile")

// State reads a pipeline's mark and catalog. Only its Sink and AmendTogether change them.
type State interface {
	// LastMark returns the current mark, which is zero before the pipeline's first start.
	LastMark(context.Context, catalog.Reach) (catalog.StoredMark, error)
	// Entries reads the whole catalog.
	Entries(context.Context, catalog.Reach) (change.Entries, error)
	// Follow is for a reader that asks again and again.
	Follow() catalog.Follower
	// Neighbours reads the pins, and the given sections, of the other pipelines. It takes
	// the names of all the cluster's topics. With an error it returns those that it could read.
	Neighbours(ctx context.Context, topics []string, sections ...string) (map[string]catalog.Neighbour, error)
}

// Checks tells whether the cluster is fit for the pipeline. It changes nothing, and disturbs no leader.
type Checks interface {
	// Ping returns nil if a broker answers.
	Ping(context.Context) error
	// Check adds the queue's own checks to doctor's report, under names such as kafka.rights. It returns false
	// if the cluster is silent for the timeout. Otherwise it has called plan once, which may add to the report too.
	Check(ctx context.Context, report *checkup.Report, timeout time.Duration, plan func(clusterID string, existing Topics) Needs) bool
}

// Needs is what a pipeline asks of the cluster, apart from its state and the dead-letter topic.
type Needs struct {
	// Written has the tables' topics by name, and Creates says that the pipeline creates the missing ones.
	Written map[string]Spec
	Creates bool
	// Read, if set, is the dispatcher's central topic.
	Read string
}
