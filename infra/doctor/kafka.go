package doctor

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

	"binrelay/functions/ddl"
	"binrelay/functions/route"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

const (
	checkBrokers      = "kafka.connection"
	checkTopics       = "kafka.topics"
	checkRights       = "kafka.rights"
	checkTransactions = "kafka.transactions"
)

// cluster is a Kafka that answers.
type cluster struct {
	*report
	pipeline config.Pipeline
	client   *kgo.Client
	brokers  kadm.BrokerDetails
	existing kadm.TopicDetails
	// state names the state topics, and written holds those and all others that the pipeline writes.
	state   []string
	written map[string]kafka.Spec
	layout  layout
}

// describer returns the captured tables as they are sent under a catalog. It waits for MySQL.
type describer func(change.Entries) []change.Table

// checkKafka calls describe as late as it can. It returns nil, without that call, if Kafka does not answer.
func (r *report) checkKafka(ctx context.Context, pipeline config.Pipeline, timeout time.Duration, describe describer) *layout {
	c := &cluster{report: r, pipeline: pipeline, written: map[string]kafka.Spec{}}
	var err error
	if c.client, err = kafka.NewClient(pipeline.Kafka, kafka.ByName(), kgo.DialTimeout(timeout)); err != nil {
		r.fail(checkBrokers, err)
		return nil
	}
	defer c.client.Close()
	if err := c.connect(ctx, timeout); err != nil {
		c.fail(checkBrokers, err)
		return nil
	}
	r.pass(checkBrokers, "brokers that answer: %d", len(c.brokers))
	c.checkTransactions(ctx)
	c.checkTopics(ctx, describe)
	replicas := c.checkCreation(ctx)
	c.checkRights(ctx)
	c.checkReplication(ctx, replicas)
	c.readLayout(ctx)
	return &c.layout
}

func (c *cluster) fail(check string, err error) {
	c.report.fail(check, kafka.Explain(c.pipeline.Kafka, err))
}

func (c *cluster) connect(ctx context.Context, timeout time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Closing is the only way to end a handshake with a broker that is silent.
	defer context.AfterFunc(ctx, c.client.Close)()
	if err = c.client.Ping(ctx); err == nil {
		var metadata kadm.Metadata
		metadata, err = kadm.NewClient(c.client).BrokerMetadata(ctx)
		c.brokers, c.layout.clusterID = metadata.Brokers, metadata.Cluster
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

func (c *cluster) checkTransactions(ctx context.Context) {
	if !c.pipeline.ExactlyOnce() {
		c.skip(checkTransactions, "kafka.delivery is at-least-once, so changes may repeat")
		return
	}
	router, err := route.New(c.pipeline)
	if err != nil {
		c.fail(checkTransactions, err)
		return
	}
	defer router.Close()
	for _, err := range router.CheckTransactions(ctx) {
		c.fail(checkTransactions, err)
	}
	c.pass(checkTransactions, "the user may write with the transactional id binrelay.%s", c.pipeline.Name)
}

// checkTopics also lists the topics that the pipeline writes.
func (c *cluster) checkTopics(ctx context.Context, describe describer) {
	store := catalog.NewStore(c.client, c.pipeline.Name)
	c.state = store.Topics()
	for _, name := range c.state {
		c.written[name] = kafka.Spec{Name: name, Partitions: 1, Replication: int16(min(3, len(c.brokers)))}
	}
	if name := c.pipeline.Messages.DeadLetterTopic; name != "" {
		c.written[name] = kafka.Spec{Name: name, Partitions: 1, Replication: c.pipeline.Topics.Replication}
	}
	c.checkCompaction(ctx)
	entries, err := store.Entries(ctx, catalog.Settled)
	var pins change.Pins
	if err == nil {
		pins, err = catalog.Pins.All(entries)
	}
	tables := change.WithoutRetired(describe(entries), pins)
	c.checkRuleKeys(tables, pins)
	c.layout.pins = change.Pins{}
	var provision change.Provision
	if err == nil {
		provision, err = c.preview(ctx, change.Order{Tables: tables, Pins: pins})
	}
	for i, table := range tables {
		rule := c.pipeline.Topics.For(table.Name)
		spec := kafka.Spec{Name: rule.TopicNames(table.Name).Plain, Partitions: rule.Partitions, Replication: rule.Replication, Settings: rule.Settings}
		if err == nil {
			spec.Name, c.layout.pins[table.Name] = provision.Placements[i].Topic, provision.Placements[i].Pin
		}
		c.written[spec.Name] = spec
	}
	for name, pin := range pins {
		if !pin.Retired && len(tables) == 0 && c.existing.Has(pin.Topic) {
			c.written[pin.Topic], c.layout.pins[name] = kafka.Spec{Name: pin.Topic}, pin
		}
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		c.skip(checkTopics, "the user lacks rights")
	} else if err != nil {
		c.fail(checkTopics, err)
	}
	c.about(checkTopics, provision.Lost, "somebody has deleted %s, with the messages", "start the relay, which restores the topic, and run binrelay snapshot for its tables")
	c.pass(checkTopics, "a start would create %d table topics", len(provision.Created))
}

// checkRuleKeys reports every table whose key would stop the relay, and takes
// its definition away, since the ddl handler would answer for the first alone.
func (c *cluster) checkRuleKeys(tables []change.Table, pins change.Pins) {
	for i, table := range tables {
		if _, err := c.pipeline.Topics.WithKey(pins[table.Name], table); err != nil {
			c.report.fail(checkTopics, err)
			tables[i].Definition = nil
		}
	}
}

func (c *cluster) preview(ctx context.Context, order change.Order) (change.Provision, error) {
	provisioner, err := ddl.New(c.pipeline)
	if err != nil {
		return change.Provision{}, err
	}
	defer provisioner.Close()
	return provisioner.Preview(ctx, order)
}

func (c *cluster) checkCompaction(ctx context.Context) {
	const policy = "cleanup.policy"
	for _, name := range c.state {
		// If it is missing or hidden, that is for the other checks.
		if settings, err := kafka.Settings(ctx, c.client, []string{name}, policy); err == nil && settings[name][policy] != "compact" {
			c.add(checkTopics, Problem, fmt.Sprintf("state topic %s has %s=%s, so Kafka would delete the pipeline's state", name, policy, settings[name][policy]),
				"set it to compact")
		}
	}
}

// checkCreation returns the replicas that the missing topics would get.
func (c *cluster) checkCreation(ctx context.Context) map[string]int {
	var missing []kafka.Spec
	for name, spec := range c.written {
		byAdmin := c.pipeline.Topics.Create == rules.CreateByAdmin || slices.Contains(c.state, name) || name == c.pipeline.Messages.DeadLetterTopic
		if byAdmin && !c.existing.Has(name) {
			missing = append(missing, spec)
		}
	}
	replicas, failures, err := kafka.TryCreate(ctx, c.client, missing)
	if err != nil {
		c.fail(checkRights, err)
	}
	var denied []string
	told := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(failures)) {
		switch err := failures[name]; {
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			denied = append(denied, name)
		case told[err.Error()]:
		case errors.Is(err, kerr.InvalidReplicationFactor):
			told[err.Error()] = true
			c.fail(checkReplication, fmt.Errorf("topic %s cannot be created: %w", name, err))
		default:
			told[err.Error()] = true
			c.fail(checkTopics, fmt.Errorf("topic %s cannot be created: %w", name, err))
		}
	}
	c.lacks("Create", denied)
	return replicas
}

func (c *cluster) checkRights(ctx context.Context) {
	written, read := slices.Sorted(maps.Keys(c.written)), c.state
	if central := c.pipeline.Dispatch.Topic; central != "" {
		read = append(slices.Clone(read), central)
	}
	for _, need := range []struct {
		name      string
		operation kadm.ACLOperation
		topics    []string
	}{{"Write", kadm.OpWrite, written}, {"DescribeConfigs", kadm.OpDescribeConfigs, written}, {"Read", kadm.OpRead, read}} {
		denied, err := kafka.Denied(ctx, c.client.Broker(int(c.brokers[0].NodeID)), c.existing, need.operation, need.topics)
		if err != nil {
			c.fail(checkRights, err)
		}
		slices.Sort(denied)
		c.lacks(need.name, denied)
	}
	c.pass(checkRights, "the user has what the relay needs on %d topics", len(written))
}

func (c *cluster) lacks(operation string, topics []string) {
	c.about(checkRights, topics, "the Kafka user lacks "+operation+" on %s", "grant it; docs/security.md lists the ACLs")
}
