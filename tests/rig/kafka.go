package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig/install"
)

// KafkaOptions describes a cluster. The zero value is one broker that creates no
// topic by itself.
type KafkaOptions struct {
	Brokers  int
	Settings map[string]string // broker properties, which override the rig's
	JVM      []string          // options in place of the rig's, which favour a quick start over speed

	listeners string // further ones of a single broker, each after a comma
}

// Kafka is a cluster of Apache Kafka, or of kfake where that cannot be had.
type Kafka struct {
	Brokers []string // addresses, by node id from 0

	nodes     []*Broker
	zooKeeper *zooKeeper
	fake      *kfake.Cluster
}

var sharedKafka shared[*Kafka]

// StartKafka starts a cluster that ends with the test. On kfake, a test that
// gives settings is skipped.
func StartKafka(tb testing.TB, options KafkaOptions) *Kafka {
	tb.Helper()
	if len(options.Settings) > 0 {
		RequireApacheKafka(tb)
	}
	k, err := launchKafka(options)
	assert.NoError(tb, err)
	tb.Cleanup(k.Close)
	return k
}

// SharedKafka returns the test binary's one cluster, which has a single broker.
// Under [MainSharingKafka] other packages may use the cluster too.
func SharedKafka(tb testing.TB) *Kafka {
	tb.Helper()
	return sharedKafka.get(tb, "", func() (*Kafka, error) {
		if addr := os.Getenv(runBroker); addr != "" && mayShareKafka {
			return &Kafka{Brokers: []string{addr}}, nil
		}
		return launchKafka(KafkaOptions{})
	})
}

// RequireApacheKafka skips the test if the rig runs on kfake.
func RequireApacheKafka(tb testing.TB) {
	tb.Helper()
	_, err := apacheKafka()
	if errors.Is(err, errOnKfake) {
		tb.Skip("needs Apache Kafka, and the rig runs on kfake")
	}
	assert.NoError(tb, err)
}

// Broker returns a broker to stop, kill or start again. On kfake the test is skipped.
func (k *Kafka) Broker(tb testing.TB, id int) *Broker {
	tb.Helper()
	RequireApacheKafka(tb)
	return k.nodes[id]
}

// Client returns a client that ends with the test.
func (k *Kafka) Client(tb testing.TB, options ...kgo.Opt) *kgo.Client {
	tb.Helper()
	client, err := connect(k.Brokers, options...)
	assert.NoError(tb, err)
	tb.Cleanup(client.Close)
	return client
}

// Admin returns an admin client that ends with the test. It caches metadata for
// only 10 ms.
func (k *Kafka) Admin(tb testing.TB) *kadm.Client {
	tb.Helper()
	return kadm.NewClient(k.Client(tb))
}

// Close kills the brokers and removes their data. The rig does this for tests.
func (k *Kafka) Close() {
	if k.fake != nil {
		k.fake.Close()
	}
	for _, node := range k.nodes {
		node.Close()
	}
	if k.zooKeeper != nil {
		k.zooKeeper.Close()
	}
}

// intact reports whether no broker has been left stopped.
func (k *Kafka) intact() bool {
	return !slices.ContainsFunc(k.nodes, func(b *Broker) bool { return !b.process.Running() })
}

func connect(brokers []string, options ...kgo.Opt) (*kgo.Client, error) {
	own := []kgo.Opt{kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(10 * time.Millisecond)}
	return kgo.NewClient(append(own, options...)...)
}

var errOnKfake = errors.New("running on kfake")

func kafkaVersion() string { return cmp.Or(os.Getenv("BINRELAY_TEST_KAFKA"), "4.4.0") }

// apacheKafka returns the java that runs Kafka, or errOnKfake.
var apacheKafka = sync.OnceValues(func() (install.Program, error) {
	version := kafkaVersion()
	if version == "kfake" {
		return install.Program{}, errOnKfake
	}
	java, err := install.Kafka(context.Background(), version)
	if err == nil || errors.Is(err, install.ErrUnknownKafka) || os.Getenv("CI") == "true" {
		return java, err
	}
	fmt.Fprintf(os.Stderr, "rig: Apache Kafka cannot be had, so tests run on kfake or are skipped: %v\n", err)
	return java, errOnKfake
})

func launchKafka(options KafkaOptions) (*Kafka, error) {
	options.Brokers = max(options.Brokers, 1)
	java, err := apacheKafka()
	k := &Kafka{}
	switch {
	case errors.Is(err, errOnKfake):
		if k.fake, err = kfake.NewCluster(kfake.NumBrokers(options.Brokers)); err == nil {
			k.Brokers = k.fake.ListenAddrs()
		}
	case err == nil:
		err = k.launchBrokers(java, options)
	}
	if err != nil {
		k.Close()
		return nil, fmt.Errorf("start Kafka: %w", err)
	}
	return k, nil
}

// CreateTopic makes a topic with one replica, and waits until its partitions answer.
func (k *Kafka) CreateTopic(tb testing.TB, name string, partitions int32, settings map[string]*string) {
	tb.Helper()
	admin := k.Admin(tb)
	_, err := admin.CreateTopic(tb.Context(), partitions, 1, settings, name)
	assert.NoError(tb, err)
	WaitFor(tb, "the topic "+name, func() bool {
		ends, err := admin.ListEndOffsets(tb.Context(), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == int(partitions)
	})
}
