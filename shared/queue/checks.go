package queue

import (
	"context"
	"time"

	"binrelay/shared/checkup"
)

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
