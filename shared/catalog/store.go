package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

// MaxRecordBytes bounds a mark or an entry.
const MaxRecordBytes = 64 << 20

// Store reaches the two state topics of a pipeline.
type Store struct {
	client         *kgo.Client
	marks, entries string
}

// NewStore makes no request.
func NewStore(client *kgo.Client, pipeline string) Store {
	return Store{client, MarksTopic(pipeline), EntriesTopic(pipeline)}
}

// Topics names the two state topics.
func (s Store) Topics() []string { return []string{s.marks, s.entries} }

// MarksTopic names the topic of a pipeline's marks.
func MarksTopic(pipeline string) string { return rules.StateTopic(pipeline, "marks") }

// EntriesTopic names the topic of a pipeline's catalog.
func EntriesTopic(pipeline string) string { return rules.StateTopic(pipeline, "catalog") }

// TransactionalID names the producer of a pipeline's batches.
func TransactionalID(pipeline string) string { return "binrelay." + pipeline }

// Prepare creates the state topics where they are missing, and checks that
// Kafka will keep what is written to them. It returns the catalog topic's id.
func (s Store) Prepare(ctx context.Context) (string, error) {
	names := s.Topics()
	topics, err := kafka.Describe(ctx, s.client, names...)
	if err == nil && len(topics) < len(names) {
		topics, err = s.create(ctx, topics)
	}
	if err != nil {
		return "", err
	}
	settings, err := kafka.Settings(ctx, s.client, names, "cleanup.policy")
	if err != nil {
		return "", err
	}
	for _, name := range names {
		// Only the next leader would read, and find out too late.
		if err := cmp.Or(kafka.CheckReadable(topics[name]), CheckCompacted(name, settings[name])); err != nil {
			return "", err
		}
	}
	return topics[s.entries].ID.String(), nil
}

// CheckCompacted refuses a state topic with settings under which Kafka deletes records by age.
func CheckCompacted(topic string, settings map[string]string) error {
	if policy := settings["cleanup.policy"]; policy != "compact" {
		return fault.Permanentf("state topic %s has cleanup.policy=%s, so Kafka would delete the pipeline's state; set it to compact", topic, policy)
	}
	return nil
}

func (s Store) create(ctx context.Context, existing kadm.TopicDetails) (kadm.TopicDetails, error) {
	brokers, err := kadm.NewClient(s.client).ListBrokers(ctx)
	if err != nil {
		return nil, fmt.Errorf("list brokers: %w", err)
	}
	specs := slices.DeleteFunc(s.Specs(len(brokers)), func(spec kafka.Spec) bool { return existing.Has(spec.Name) })
	if _, err := kafka.Create(ctx, s.client, specs); err != nil {
		return nil, err
	}
	return kafka.AwaitWritable(ctx, s.client, map[string]int32{s.marks: 1, s.entries: 1})
}

// Underreplicated reports whether a state topic has fewer replicas than it
// would be created with now, as after the cluster has grown.
func (s Store) Underreplicated(ctx context.Context) (bool, error) {
	metadata, err := kadm.NewClient(s.client).Metadata(ctx, s.marks, s.entries)
	wanted := int(stateSpec("", len(metadata.Brokers)).Replication)
	thin := func(topic kadm.TopicDetail) bool { return topic.Err == nil && topic.Partitions.NumReplicas() < wanted }
	return slices.ContainsFunc(metadata.Topics.Sorted(), thin), err
}

// Shortfalls says in what the state topics' settings are worse than the preferred ones, as on a hosted cluster.
func (s Store) Shortfalls(ctx context.Context) (limits []string, err error) {
	metadata, err := kadm.NewClient(s.client).Metadata(ctx, s.marks, s.entries)
	if err != nil {
		return nil, err
	}
	settings, err := kafka.Settings(ctx, s.client, s.Topics(), kafka.Guarded...)
	for _, spec := range s.Specs(len(metadata.Brokers)) {
		limits = append(limits, spec.Shortfalls(settings[spec.Name])...)
	}
	return slices.Compact(slices.Sorted(slices.Values(limits))), err
}

// Specs describes the state topics, as they are created on a cluster of that many brokers.
func (s Store) Specs(brokers int) []kafka.Spec {
	return []kafka.Spec{stateSpec(s.marks, brokers), stateSpec(s.entries, brokers)}
}

func stateSpec(name string, brokers int) kafka.Spec {
	compacted := map[string]string{"cleanup.policy": "compact"}
	return kafka.Spec{Name: name, Partitions: 1, Replication: int16(min(3, brokers)), Settings: compacted, Preferred: map[string]string{
		"max.message.bytes": strconv.Itoa(MaxRecordBytes),
		// Compaction spares the newest segment, so keep it as small as a record allows.
		"segment.bytes": strconv.Itoa(MaxRecordBytes),
		// A mark on one replica alone could vanish with it, and its batch be sent again.
		"min.insync.replicas":            strconv.Itoa(min(2, max(1, brokers-1))),
		"unclean.leader.election.enable": "false",
	}}
}

// Entries reads the whole catalog, which is empty if its topic does not exist.
func (s Store) Entries(ctx context.Context, reach Reach) (change.Entries, error) {
	entries, _, err := (&Reader{Store: s}).Read(ctx, reach)
	return entries, err
}

// EntryRecords encodes changes to the catalog.
func (s Store) EntryRecords(changes change.Entries) []*kgo.Record {
	records := make([]*kgo.Record, 0, len(changes))
	for key, value := range changes {
		records = append(records, &kgo.Record{Topic: s.entries, Key: []byte(key), Value: value})
	}
	return records
}

// Reach says how far a read goes.
type Reach bool

const (
	// Settled stops at a transaction that is still open. It suits readers that must not wait.
	Settled Reach = false
	// Whole waits for open transactions. It suits the writer, which has fenced the others.
	Whole Reach = true
)

func (s Store) open(ctx context.Context, name string, reach Reach) (log kafka.Log, end int64, err error) {
	topics, err := kafka.Describe(ctx, s.client, name)
	if err != nil {
		return log, 0, err
	}
	topic, exists := topics[name]
	if !exists && reach == Whole {
		// The writer has just seen it. A broker that lags must not pass for an empty log.
		return log, 0, fmt.Errorf("state topic %s is not visible yet", name)
	}
	if !exists {
		return log, 0, nil
	}
	log = kafka.Log{Client: s.client, Topic: topic}
	if reach == Whole {
		end, err = log.End(ctx)
	} else {
		end, err = log.StableEnd(ctx)
	}
	return log, end, err
}
