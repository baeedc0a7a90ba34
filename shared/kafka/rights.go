package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"binrelay/shared/fault"
)

// ByName makes a client name topics where it would give their ids, which Denied needs.
func ByName() kgo.Opt {
	const lastWithNames = 12
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), lastWithNames)
	versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), lastWithNames)
	return kgo.MaxVersions(versions)
}

// Denied returns the topics on which the user lacks Read, Write or DescribeConfigs, and changes nothing.
// Of a topic that is not among the existing, a broker tells only by refusing a request before it looks for it.
func Denied(ctx context.Context, broker *kgo.Broker, existing kadm.TopicDetails, operation kadm.ACLOperation, topics []string) (denied []string, err error) {
	var absent []string
	for _, name := range topics {
		if !existing.Has(name) {
			absent = append(absent, name)
		} else if forbids(existing[name], operation) {
			denied = append(denied, name)
		}
	}
	if len(absent) == 0 {
		return denied, nil
	}
	response, err := broker.Request(ctx, trial(operation, absent))
	note := func(topic string, code int16) {
		if code == kerr.TopicAuthorizationFailed.Code {
			denied = append(denied, topic)
		}
	}
	switch response := response.(type) {
	case *kmsg.FetchResponse:
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				note(topic.Topic, partition.ErrorCode)
			}
		}
	case *kmsg.ProduceResponse:
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				note(topic.Topic, partition.ErrorCode)
			}
		}
	case *kmsg.DescribeConfigsResponse:
		for _, resource := range response.Resources {
			note(resource.ResourceName, resource.ErrorCode)
		}
	}
	return denied, err
}

// trial is a request that needs the right. It has no record, so nothing is written to a topic that has just appeared.
func trial(operation kadm.ACLOperation, topics []string) kmsg.Request {
	read, write := kmsg.NewPtrFetchRequest(), kmsg.NewPtrProduceRequest()
	write.Acks = -1
	for _, name := range topics {
		read.Topics = append(read.Topics, kmsg.FetchRequestTopic{Topic: name, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}})
		write.Topics = append(write.Topics, kmsg.ProduceRequestTopic{Topic: name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: []byte{}}}})
	}
	switch operation {
	case kadm.OpRead:
		return read
	case kadm.OpWrite:
		return write
	default:
		return settingsRequest(topics, nil)
	}
}

// CheckSeesGroups fails if a list of groups may be incomplete. Kafka leaves out
// those that the user may not describe, and does not say that it did.
func CheckSeesGroups(ctx context.Context, client *kgo.Client) error {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeClusterAuthorizedOperations = true
	response, err := request.RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("ask for the user's rights on the cluster: %w", err)
	}
	// A broker that does not tell answers with a negative number.
	if allowed := response.ClusterAuthorizedOperations; allowed >= 0 && !slices.Contains(kadm.DecodeACLOperations(allowed), kadm.OpDescribe) {
		return fault.Permanentf("the Kafka user lacks Describe on the cluster, without which groups may be hidden; grant it")
	}
	return nil
}

// CheckSeesTopics is CheckSeesGroups for the topics that begin with a prefix.
// It asks for a name that only an ACL on the whole prefix can cover.
func CheckSeesTopics(ctx context.Context, client *kgo.Client, prefix string) error {
	_, err := Describe(ctx, client, prefix+rand.Text())
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fault.Permanentf("the Kafka user lacks Read on the topics that begin with %s, without which some may be hidden; grant it", prefix)
	}
	return err
}

// NeedsOnGroup is Needs for a request about a consumer group.
func NeedsOnGroup(err error, operation, group string) error {
	if !errors.Is(err, kerr.GroupAuthorizationFailed) {
		return err
	}
	return fault.Permanentf("the Kafka user lacks %s on group %s (%w); grant it", operation, group, err)
}
