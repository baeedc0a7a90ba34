package audit

import (
	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
)

// PendingRepairs is ListPending for topics as Kafka's client describes them.
func PendingRepairs(entries change.Entries, details kadm.TopicDetails, settings config.Audit) ([]Pending, error) {
	topics := queue.Topics{}
	for _, detail := range details {
		topics[detail.Topic] = queue.Topic{Name: detail.Topic, ID: detail.ID.String(), Partitions: int32(len(detail.Partitions))}
	}
	return ListPending(entries, topics, settings)
}
