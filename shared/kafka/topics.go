package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/change"
	"binrelay/shared/wait"
)

// BatchOverhead is the room that a topic's max.message.bytes must leave above
// a message's key and value, for its headers and the record batch around it.
const BatchOverhead = change.RecordOverhead

// Describe returns those of the named topics that exist, or with no names all
// topics. It always asks a broker.
func Describe(ctx context.Context, client *kgo.Client, names ...string) (kadm.TopicDetails, error) {
	// Asking for authorized operations is kadm's way around its cache.
	topics, err := kadm.NewClient(client).ListTopicsWithInternal(kadm.WithAuthorizedOps(ctx), names...)
	if err != nil {
		return nil, fmt.Errorf("describe topics: %w", Needs(err, "Describe (which Read and Write include)", names...))
	}
	maps.DeleteFunc(topics, func(_ string, topic kadm.TopicDetail) bool {
		return errors.Is(topic.Err, kerr.UnknownTopicOrPartition)
	})
	return topics, nil
}

// AwaitWritable waits until each topic has at least the given number of
// partitions, all with a leader that answers, and describes the topics.
func AwaitWritable(ctx context.Context, client *kgo.Client, partitions map[string]int32) (kadm.TopicDetails, error) {
	if len(partitions) == 0 {
		return kadm.TopicDetails{}, nil
	}
	names := slices.Sorted(maps.Keys(partitions))
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		topics, err := Describe(ctx, client, names...)
		if err != nil {
			return nil, err
		}
		if err = checkWritable(ctx, client, topics, partitions); err == nil {
			return topics, nil
		}
		if !wait.For(ctx, pause) {
			return nil, err
		}
	}
}

func checkWritable(ctx context.Context, client *kgo.Client, topics kadm.TopicDetails, partitions map[string]int32) error {
	for name, count := range partitions {
		if len(topics[name].Partitions) < int(count) {
			return fmt.Errorf("topic %s has not appeared with %d partitions", name, count)
		}
	}
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topics.Names()...)
	if err = errors.Join(err, ends.Error()); err != nil {
		return fmt.Errorf("wait for the partitions' leaders: %w", err)
	}
	return nil
}

// Settings returns, by topic, the values that are in force.
func Settings(ctx context.Context, client *kgo.Client, topics []string, keys ...string) (map[string]map[string]string, error) {
	response, err := settingsRequest(topics, keys).RequestWith(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("read topic settings: %w", err)
	}
	settings := map[string]map[string]string{}
	for _, resource := range response.Resources {
		if err := kerr.ErrorForCode(resource.ErrorCode); err != nil {
			return nil, fmt.Errorf("read the settings of topic %s: %w", resource.ResourceName, Needs(err, "DescribeConfigs", resource.ResourceName))
		}
		values := map[string]string{}
		for _, setting := range resource.Configs {
			if setting.Value != nil {
				values[setting.Name] = *setting.Value
			}
		}
		settings[resource.ResourceName] = values
	}
	return settings, nil
}

// settingsRequest asks only for the keys. kadm would fetch all of a topic's forty settings, for thousands of topics.
func settingsRequest(topics, keys []string) *kmsg.DescribeConfigsRequest {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: keys,
		})
	}
	return request
}
