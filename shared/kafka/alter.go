package kafka

import (
	"cmp"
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

	"binrelay/shared/fault"
	"binrelay/shared/wait"
)

// alterWait is how long the brokers may take to show what the controller has accepted.
const alterWait = 30 * time.Second

// Failures holds, by topic, why a request in bulk failed for it.
type Failures map[string]error

// Grow raises each topic's partitions to the given count, and waits until they can be written.
func Grow(ctx context.Context, client *kgo.Client, partitions map[string]int32) Failures {
	const topicsPerRequest = 50 // the controller limits the records of one request
	failures, byCount := Failures{}, map[int32][]string{}
	for name, count := range partitions {
		byCount[count] = append(byCount[count], name)
	}
	for count, all := range byCount {
		for names := range slices.Chunk(all, topicsPerRequest) {
			answers, err := kadm.NewClient(client).UpdatePartitions(ctx, int(count), names...)
			grown := map[string]int32{}
			for _, name := range names {
				// "Invalid partitions" answers a repeat, and waiting shows whether it was one.
				if err := errors.Join(err, answers[name].Err); err != nil && !errors.Is(err, kerr.InvalidPartitions) {
					failures[name] = fmt.Errorf("add partitions to topic %s: %w", name, Needs(err, "Alter", name))
				} else {
					grown[name] = count
				}
			}
			waiting, cancel := context.WithTimeout(ctx, alterWait)
			if _, err := AwaitWritable(waiting, client, grown); err != nil {
				for name := range grown {
					failures[name] = err
				}
			}
			cancel()
		}
	}
	return failures
}

// Configure sets some settings of each topic, and leaves its others alone.
func Configure(ctx context.Context, client *kgo.Client, settings map[string]map[string]string) Failures {
	const topicsPerRequest = 200
	failures := Failures{}
	for names := range slices.Chunk(slices.Sorted(maps.Keys(settings)), topicsPerRequest) {
		request := kmsg.NewPtrIncrementalAlterConfigsRequest()
		for _, name := range names {
			resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name}
			for key, value := range settings[name] {
				resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Value: &value})
			}
			request.Resources = append(request.Resources, resource)
		}
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			for _, name := range names {
				failures[name] = fmt.Errorf("change the settings of topic %s: %w", name, err)
			}
			continue
		}
		for _, answer := range response.Resources {
			if err := refusal(answer.ErrorCode, answer.ErrorMessage); err != nil {
				failures[answer.ResourceName] = fmt.Errorf("change the settings of topic %s: %w", answer.ResourceName, Needs(err, "AlterConfigs", answer.ResourceName))
			}
		}
	}
	return failures
}

// DeleteAll removes topics by their ids, which spares later ones of the same names, and waits until they are gone.
// It sends no request after the deadline, and tells the broker to drop one that is still waiting then.
// A permanent failure has left its topic as it was.
func DeleteAll(ctx context.Context, client *kgo.Client, topics kadm.TopicDetails, deadline time.Time) Failures {
	const topicsPerRequest = 1000
	failures := Failures{}
	for some := range slices.Chunk(topics.Sorted(), topicsPerRequest) {
		maps.Copy(failures, askToDelete(ctx, client, some, deadline))
	}
	going := slices.DeleteFunc(topics.Names(), func(name string) bool { return failures[name] != nil })
	ctx, cancel := context.WithTimeout(ctx, alterWait)
	defer cancel()
	for len(going) > 0 {
		found, err := Describe(ctx, client, going...)
		if err == nil {
			going = slices.DeleteFunc(going, func(name string) bool { return found[name].ID != topics[name].ID })
		}
		if len(going) > 0 && !wait.For(ctx, 20*time.Millisecond) {
			for _, name := range going {
				failures[name] = fmt.Errorf("wait for topic %s to go: %w", name, ctx.Err())
			}
			break
		}
	}
	return failures
}

func askToDelete(ctx context.Context, client *kgo.Client, topics []kadm.TopicDetail, deadline time.Time) Failures {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TimeoutMillis = int32(time.Until(deadline).Milliseconds())
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{TopicID: topic.ID})
	}
	answers := map[kadm.TopicID]error{}
	response, err := request.RequestWith(ctx, client)
	if err == nil {
		for _, answer := range response.Topics {
			answers[answer.TopicID] = refusal(answer.ErrorCode, answer.ErrorMessage)
		}
	}
	failures := Failures{}
	for _, topic := range topics {
		switch err := cmp.Or(err, answers[topic.ID]); {
		case err == nil, errors.Is(err, kerr.UnknownTopicID):
		case errors.Is(err, kerr.TopicDeletionDisabled), errors.Is(err, kerr.PolicyViolation):
			failures[topic.Topic] = fault.Permanentf("delete topic %s: %w; let the brokers delete topics (delete.topic.enable), or add the topic to audit.protect", topic.Topic, err)
		default:
			failures[topic.Topic] = fmt.Errorf("delete topic %s: %w", topic.Topic, Needs(err, "Delete", topic.Topic))
		}
	}
	return failures
}

func refusal(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err != nil && message != nil {
		return fmt.Errorf("%w (%s)", err, *message)
	}
	return err
}
