package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Spec describes a topic to create.
type Spec struct {
	Name       string
	Partitions int32
	// Replication leaves the choice to the broker when it is 0.
	Replication int16
	// Settings must all be granted.
	Settings map[string]string
	// Preferred are asked for too, unless Settings has their keys. If the cluster refuses one,
	// the topic gets the cluster's default, or for max.message.bytes a smaller size.
	Preferred map[string]string
}

// Outcome is the cluster's answer for one topic.
type Outcome struct {
	Err      error
	Replicas int
	// Settings has the values that are in force, as far as the cluster tells them.
	Settings map[string]string
}

// Create makes topics in bulk, and returns the names of those that did not exist.
func Create(ctx context.Context, client *kgo.Client, specs []Spec) (created []string, err error) {
	outcomes, err := creation{client: client}.bargain(ctx, specs)
	for _, spec := range specs {
		switch outcome, answered := outcomes[spec.Name]; {
		case answered && outcome.Err == nil:
			created = append(created, spec.Name)
		case err != nil, errors.Is(outcome.Err, kerr.TopicAlreadyExists):
		case errors.Is(outcome.Err, kerr.TopicAuthorizationFailed):
			err = Needs(kerr.TopicAuthorizationFailed, "Create", spec.Name)
		case answered:
			err = fmt.Errorf("create topic %s: %w", spec.Name, outcome.Err)
		}
	}
	return created, err
}

// Rehearse makes the requests of Create, but has the cluster only validate them. It returns the outcomes by topic.
func Rehearse(ctx context.Context, client *kgo.Client, specs []Spec) (map[string]Outcome, error) {
	return creation{client, true}.bargain(ctx, specs)
}

type creation struct {
	client       *kgo.Client
	validateOnly bool
}

// bargain asks for the topics, and asks again for those that are refused, with what the cluster grants of their preferred settings.
func (c creation) bargain(ctx context.Context, specs []Spec) (map[string]Outcome, error) {
	outcomes := map[string]Outcome{}
	if err := c.ask(ctx, specs, outcomes); err != nil {
		return outcomes, err
	}
	hopeless := map[string]bool{}
	settled := func(s Spec) bool {
		return len(s.Preferred) == 0 || hopeless[s.Name] || !isRefusal(outcomes[s.Name].Err)
	}
	for refused := slices.DeleteFunc(slices.Clone(specs), settled); len(refused) > 0; refused = slices.DeleteFunc(refused[1:], settled) {
		first := refused[0]
		granted, err := first.negotiate(func(trial Spec) (bool, error) {
			answers := map[string]Outcome{}
			err := creation{c.client, true}.ask(ctx, []Spec{trial}, answers)
			return !isRefusal(answers[trial.Name].Err), err
		})
		if err != nil {
			return outcomes, err
		}
		// One negotiation serves all topics with the same settings. Those that are still refused get their own.
		isAlike := func(s Spec) bool {
			return maps.Equal(s.Settings, first.Settings) && maps.Equal(s.Preferred, first.Preferred)
		}
		var alike []Spec
		for _, spec := range refused {
			if isAlike(spec) {
				spec.Preferred = granted
				alike = append(alike, spec)
			}
		}
		if granted != nil {
			err = c.ask(ctx, alike, outcomes)
		} else {
			err = c.findHopeless(ctx, alike, outcomes, hopeless)
		}
		if err != nil {
			return outcomes, err
		}
	}
	return outcomes, nil
}

// findHopeless notes the topics that are refused even without preferred settings, as for their partitions.
// It creates none of the others, which would lack for good what the cluster grants.
func (c creation) findHopeless(ctx context.Context, bare []Spec, outcomes map[string]Outcome, hopeless map[string]bool) error {
	answers := map[string]Outcome{}
	err := creation{c.client, true}.ask(ctx, bare, answers)
	for name, answer := range answers {
		if isRefusal(answer.Err) {
			outcomes[name], hopeless[name] = answer, true
		}
	}
	return err
}

func (c creation) ask(ctx context.Context, specs []Spec, outcomes map[string]Outcome) error {
	asked := make(map[string]map[string]string, len(specs))
	for _, spec := range specs {
		asked[spec.Name] = spec.asked()
	}
	for _, request := range createRequests(specs) {
		request.ValidateOnly = c.validateOnly
		response, err := request.RequestWith(ctx, c.client)
		if err != nil {
			return fmt.Errorf("create topics: %w", err)
		}
		for _, topic := range response.Topics {
			settings := map[string]string{}
			for _, setting := range topic.Configs {
				if setting.Value != nil && slices.Contains(Guarded, setting.Name) {
					settings[setting.Name] = *setting.Value
				}
			}
			maps.Copy(settings, asked[topic.Topic])
			outcomes[topic.Topic] = Outcome{refusal(topic.ErrorCode, topic.ErrorMessage), max(0, int(topic.ReplicationFactor)), settings}
		}
	}
	return nil
}

// createRequests divides topics so that no request passes the controller's limit of
// 10,000 records, of which each topic, partition and setting is one.
func createRequests(specs []Spec) (requests []*kmsg.CreateTopicsRequest) {
	const recordsPerRequest = 2000
	records := 0
	for _, spec := range specs {
		cost := 1 + int(spec.Partitions) + len(spec.Settings) + len(spec.Preferred)
		if records += cost; len(requests) == 0 || records > recordsPerRequest {
			requests, records = append(requests, kmsg.NewPtrCreateTopicsRequest()), cost
		}
		last := requests[len(requests)-1]
		last.Topics = append(last.Topics, spec.request())
	}
	return requests
}

func (s Spec) request() kmsg.CreateTopicsRequestTopic {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = s.Name, s.Partitions, -1
	if s.Replication > 0 {
		topic.ReplicationFactor = s.Replication
	}
	for name, value := range s.asked() {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	return topic
}
