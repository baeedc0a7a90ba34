package kafkaqueue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/catalog"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/queue"
)

const (
	checkBrokers      = "kafka.connection"
	checkTopics       = "kafka.topics"
	checkLimits       = "kafka.limits"
	checkRights       = "kafka.rights"
	checkTransactions = "kafka.transactions"
	checkReplication  = "kafka.replication"
)

// checker makes doctor's checks, with a client of its own.
type checker struct {
	connection
	*checkup.Report
	clusterID string
	brokers   kadm.BrokerDetails
	existing  kadm.TopicDetails
	// written has the state topics and all others that the pipeline writes.
	written map[string]queue.Spec
}

func (c *connection) Check(ctx context.Context, report *checkup.Report, timeout time.Duration, plan func(string, queue.Topics) queue.Needs) bool {
	client, err := kafka.NewClient(c.cluster, kafka.ByName(), kgo.DialTimeout(timeout))
	k := &checker{connection: connection{cluster: c.cluster, settings: c.settings, client: client}, Report: report, written: map[string]queue.Spec{}}
	if err == nil {
		defer client.Close()
		err = k.connect(ctx, timeout)
	}
	k.fail(checkBrokers, err)
	if err == nil {
		k.checkAll(ctx, plan)
	}
	return err == nil
}

func (c *checker) fail(check string, err error) { c.Fail(check, c.Explain(err)) }

func (c *checker) connect(ctx context.Context, timeout time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Closing is the only way to end a handshake with a broker that is silent.
	defer context.AfterFunc(ctx, c.client.Close)()
	if err = c.client.Ping(ctx); err == nil {
		var metadata kadm.Metadata
		metadata, err = kadm.NewClient(c.client).BrokerMetadata(ctx)
		c.brokers, c.clusterID = metadata.Brokers, metadata.Cluster
	}
	// A seed may answer while the address that it advertises leads nowhere.
	for _, broker := range c.brokers {
		if _, err = c.client.Broker(int(broker.NodeID)).Request(ctx, kmsg.NewPtrApiVersionsRequest()); err != nil {
			return fmt.Errorf("broker %d does not answer at %s:%d, which it advertises (%s); correct its advertised.listeners, or start it",
				broker.NodeID, broker.Host, broker.Port, err.Error()) // unwrapped, or it would get a second remedy
		}
	}
	if err == nil {
		c.existing, err = kafka.Describe(ctx, c.client)
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (c *checker) checkAll(ctx context.Context, plan func(string, queue.Topics) queue.Needs) {
	c.Pass(checkBrokers, "brokers that answer: %d", len(c.brokers))
	c.checkTransactions(ctx)
	var read []string
	for _, spec := range catalog.NewStore(c.client, c.settings.Pipeline).Specs(len(c.brokers)) {
		c.checkCompaction(ctx, spec.Name)
		read, c.written[spec.Name] = append(read, spec.Name), queue.Spec(spec)
	}
	if c.settings.DeadLetterTopic != "" {
		c.written[c.settings.DeadLetterTopic] = c.deadLetterSpec()
	}
	for _, spec := range c.settings.Signals {
		c.written[spec.Name] = spec
	}
	needs := plan(c.clusterID, topicsOf(c.existing))
	created := maps.Clone(c.written)
	maps.Copy(c.written, needs.Written)
	if needs.Creates {
		created = c.written
	}
	if needs.Read != "" {
		read = append(read, needs.Read)
	}
	outcomes := c.checkCreation(ctx, created)
	written := slices.Sorted(maps.Keys(c.written))
	c.checkRight(ctx, "Write", kadm.OpWrite, written)
	c.checkRight(ctx, "DescribeConfigs", kadm.OpDescribeConfigs, written)
	c.checkRight(ctx, "Read", kadm.OpRead, read)
	c.Pass(checkRights, "the user has what the relay needs on %d topics", len(written))
	present := slices.DeleteFunc(written, func(name string) bool { return !c.existing.Has(name) })
	settings, _ := kafka.Settings(ctx, c.client, present, kafka.Guarded...) // a missing right is reported by its own check
	c.checkReplication(outcomes, settings)
	c.checkLimits(outcomes, settings)
}

func (c *checker) checkTransactions(ctx context.Context) {
	if c.cluster.Delivery != config.ExactlyOnce {
		c.Skip(checkTransactions, "kafka.delivery is at-least-once, so changes may repeat")
		return
	}
	for _, err := range c.CheckTransactions(ctx) {
		c.fail(checkTransactions, err)
	}
	c.Pass(checkTransactions, "the user may write with the transactional id %s", catalog.TransactionalID(c.settings.Pipeline))
}

func (c *checker) checkCompaction(ctx context.Context, topic string) {
	// If the topic is missing or hidden, that is for the other checks.
	if settings, err := c.Settings(ctx, []string{topic}, "cleanup.policy"); err == nil {
		c.Fail(checkTopics, catalog.CheckCompacted(topic, settings[topic]))
	}
}

// checkCreation returns what the missing ones of the topics would be like.
func (c *checker) checkCreation(ctx context.Context, topics map[string]queue.Spec) map[string]kafka.Outcome {
	var missing []kafka.Spec
	for name, spec := range topics {
		if !c.existing.Has(name) {
			missing = append(missing, kafka.Spec(spec))
		}
	}
	outcomes, err := kafka.Rehearse(ctx, c.client, missing)
	c.fail(checkRights, err)
	var denied []string
	told := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(outcomes)) {
		err := outcomes[name].Err
		switch {
		case err == nil, errors.Is(err, kerr.TopicAlreadyExists):
			continue
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			denied = append(denied, name)
		case told[err.Error()]:
		case errors.Is(err, kerr.InvalidReplicationFactor):
			c.fail(checkReplication, fmt.Errorf("topic %s cannot be created: %w", name, err))
		default:
			c.fail(checkTopics, fmt.Errorf("topic %s cannot be created: %w", name, err))
		}
		told[err.Error()] = true
	}
	c.lacks("Create", denied)
	return outcomes
}

func (c *checker) checkRight(ctx context.Context, name string, operation kadm.ACLOperation, topics []string) {
	denied, err := kafka.Denied(ctx, c.client.Broker(int(c.brokers[0].NodeID)), c.existing, operation, topics)
	c.fail(checkRights, err)
	slices.Sort(denied)
	c.lacks(name, denied)
}

func (c *checker) lacks(operation string, topics []string) {
	c.About(checkRights, checkup.Problem, topics, "the Kafka user lacks "+operation+" on %s", "grant it; docs/security.md lists the ACLs")
}

// checkLimits says where the cluster grants less than binrelay asks for by default.
func (c *checker) checkLimits(outcomes map[string]kafka.Outcome, settings map[string]map[string]string) {
	topics := map[string][]string{} // by limit
	for _, name := range slices.Sorted(maps.Keys(c.written)) {
		inForce := settings[name]
		if outcome, missing := outcomes[name]; missing && outcome.Err == nil {
			inForce = outcome.Settings
		}
		if inForce == nil {
			continue
		}
		for _, limit := range kafka.Spec(c.written[name]).Shortfalls(inForce) {
			topics[limit] = append(topics[limit], name)
		}
	}
	for _, limit := range slices.Sorted(maps.Keys(topics)) {
		c.About(checkLimits, checkup.Warning, topics[limit], "on %s, "+limit, "change the setting if the cluster allows that; docs/hosted.md says what the limit means")
	}
	c.Pass(checkLimits, "no topic has, or will get, a lower limit than binrelay asks for")
}

// checkReplication takes what the missing topics would be like, and the settings of the others.
func (c *checker) checkReplication(outcomes map[string]kafka.Outcome, settings map[string]map[string]string) {
	var single, unwritable, lagging []string
	for _, name := range slices.Sorted(maps.Keys(c.written)) {
		count, inSync := outcomes[name].Replicas, outcomes[name].Replicas
		if topic, exists := c.existing[name]; exists {
			count = topic.Partitions.NumReplicas()
			inSync = count
			for _, partition := range topic.Partitions {
				inSync = min(inSync, len(partition.ISR))
				if partition.Leader < 0 {
					inSync = 0
				}
			}
		}
		least, _ := strconv.Atoi(settings[name]["min.insync.replicas"])
		switch {
		case count > 0 && inSync < max(1, min(least, count)):
			unwritable = append(unwritable, name)
		case inSync < count:
			lagging = append(lagging, name)
		case count == 1:
			single = append(single, name)
		}
	}
	c.About(checkReplication, checkup.Problem, unwritable, "too few replicas of %s are in sync to take writes", "bring the missing brokers back")
	c.About(checkReplication, checkup.Warning, lagging, "replicas of %s are out of sync", "bring the missing brokers back")
	if len(c.brokers) == 1 {
		c.Add(checkReplication, checkup.Warning, "the cluster has one broker, and its loss would lose the messages and the position", "for production use three, with topics.replication: 3")
	} else {
		c.About(checkReplication, checkup.Problem, single, "there is only one replica of %s, so one lost broker loses messages",
			"set topics.replication for new topics, and add replicas to the others with kafka-reassign-partitions.sh")
	}
	c.Pass(checkReplication, "every topic has, or will get, more than one replica")
}
