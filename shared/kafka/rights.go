package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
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
	try := tryDescribeConfigs
	switch operation {
	case kadm.OpRead:
		try = tryRead
	case kadm.OpWrite:
		try = tryWrite
	default:
	}
	err = try(ctx, broker, absent, func(topic string, code int16) {
		if code == kerr.TopicAuthorizationFailed.Code {
			denied = append(denied, topic)
		}
	})
	return denied, err
}

func tryRead(ctx context.Context, broker *kgo.Broker, topics []string, answer func(string, int16)) error {
	request := kmsg.NewPtrFetchRequest()
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: name, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}})
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			answer(topic.Topic, partition.ErrorCode)
		}
	}
	return nil
}

// tryWrite sends no record, so nothing is written to a topic that has just appeared.
func tryWrite(ctx context.Context, broker *kgo.Broker, topics []string, answer func(string, int16)) error {
	request := kmsg.NewPtrProduceRequest()
	request.Acks = -1
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: []byte{}}}})
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			answer(topic.Topic, partition.ErrorCode)
		}
	}
	return nil
}

func tryDescribeConfigs(ctx context.Context, broker *kgo.Broker, topics []string, answer func(string, int16)) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return err
	}
	for _, resource := range response.Resources {
		answer(resource.ResourceName, resource.ErrorCode)
	}
	return nil
}

// TryCreate asks what Create would do: by topic, its replicas or why it would fail.
func TryCreate(ctx context.Context, client *kgo.Client, specs []Spec) (replicas map[string]int, failures Failures, err error) {
	replicas, failures = map[string]int{}, Failures{}
	for _, group := range inRequests(specs) {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.ValidateOnly = true
		for _, spec := range group {
			request.Topics = append(request.Topics, spec.request())
		}
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return nil, nil, fmt.Errorf("try to create topics: %w", err)
		}
		for _, topic := range response.Topics {
			if err := refusal(topic.ErrorCode, topic.ErrorMessage); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
				failures[topic.Topic] = err
			} else if topic.ReplicationFactor > 0 {
				replicas[topic.Topic] = int(topic.ReplicationFactor)
			}
		}
	}
	return replicas, failures, nil
}
