// Package kafka connects to a cluster, and holds the requests that several parts make of it.
package kafka

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// NewClient makes a client that never triggers the broker's auto-creation.
// It connects at its first request.
func NewClient(cluster config.Kafka, options ...kgo.Opt) (*kgo.Client, error) {
	seeds := make([]string, len(cluster.Brokers))
	for i, broker := range cluster.Brokers {
		seeds[i] = string(broker)
	}
	security, err := securityOptions(cluster)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.ClientID("binrelay"),
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(5 * time.Second),
		kgo.RetryTimeout(10 * time.Second),
		// A new topic or leader is needed within milliseconds, not the default seconds.
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return 25 * time.Millisecond << min(tries, 5) }),
	}, security, options)...)
	if err != nil {
		return nil, fault.Permanentf("kafka settings: %w", err)
	}
	return client, nil
}

// refusals are the broker's answers that no retry will change, with their remedies.
var refusals = []struct {
	causes []error
	remedy string
}{
	{
		[]error{kerr.TransactionalIDAuthorizationFailed},
		"grant Write on the transactional id binrelay.<name>, or set kafka.delivery: at-least-once",
	},
	{[]error{kerr.TopicAuthorizationFailed}, "grant the Kafka user the ACLs that docs/security.md lists"},
	{[]error{kerr.ClusterAuthorizationFailed}, "grant Write on the pipeline's topics, and before Kafka 2.8 IdempotentWrite on the cluster"},
	{[]error{kerr.UnsupportedSaslMechanism}, "set kafka.sasl.mechanism to one of the listener's sasl.enabled.mechanisms"},
	{[]error{kerr.IllegalSaslState}, "the listener takes no SASL, so remove kafka.sasl or correct the ports in kafka.brokers"},
	{[]error{kerr.InvalidTimestamp}, "widen the topic's message.timestamp.before.max.ms and message.timestamp.after.max.ms"},
	{
		[]error{kerr.InvalidConfig, kerr.InvalidPartitions, kerr.InvalidTopicException, kerr.PolicyViolation},
		"correct the name, partitions or settings in topics or its rules, or lower messages.max_bytes to 1KiB under the cluster's cap",
	},
	{
		[]error{kerr.InvalidRecord},
		"a compacted topic takes no message without a key, so give the table a primary key or set cleanup.policy=delete on the topic",
	},
}

// Explain adds the remedy to an error from Kafka, and makes it permanent if it is.
func Explain(cluster config.Kafka, err error) error {
	if err == nil || fault.IsPermanent(err) {
		return err
	}
	if errors.Is(err, kerr.SaslAuthenticationFailed) {
		return explainLogin(cluster.SASL.Mechanism, err)
	}
	for _, refusal := range refusals {
		if slices.ContainsFunc(refusal.causes, func(cause error) bool { return errors.Is(err, cause) }) {
			return fault.Permanentf("%w; %s", err, refusal.remedy)
		}
	}
	if remedy := config.TLSRemedy("kafka.tls", err); remedy != "" {
		return fault.Permanentf("TLS with Kafka at kafka.brokers %v failed: %w; %s", cluster.Brokers, err, remedy)
	}
	if isHangUp(err) {
		// Not permanent: a broker that is stopping does the same.
		return fmt.Errorf("a broker of kafka.brokers %v hung up: %w; check that kafka.tls and kafka.sasl suit the listener, and that the brokers are up", cluster.Brokers, err)
	}
	if errors.Is(err, kerr.InvalidReplicationFactor) {
		// Not permanent: the controller does not count a broker that is shutting down.
		return fmt.Errorf("%w; unless a broker is restarting, lower the replication in topics or its rules, or add brokers", err)
	}
	if errors.As(err, new(net.Error)) {
		return fmt.Errorf("no answer from Kafka at kafka.brokers %v: %w; check the addresses, and that the brokers are up", cluster.Brokers, err)
	}
	return err
}

// isHangUp finds how a listener treats a client that speaks another protocol.
func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.As(err, new(*kgo.ErrFirstReadEOF)) ||
		strings.Contains(err.Error(), "tls alert") // franz-go gives it no type
}
