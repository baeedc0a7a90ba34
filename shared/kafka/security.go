package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/login"
)

func securityOptions(cluster config.Kafka) ([]kgo.Opt, error) {
	var options []kgo.Opt
	if cluster.TLS.On() {
		secure, err := cluster.TLS.Client()
		if err != nil {
			return nil, fault.Permanentf("kafka.tls.%w", err)
		}
		options = append(options, kgo.DialTLSConfig(secure))
	}
	if cluster.SASL.Mechanism != "" {
		mechanism, err := login.Kafka(cluster.SASL)
		if err != nil {
			return nil, fault.Permanentf("%w", err)
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

// transientRefusal matches what a broker, above all of Amazon MSK, says of a login that may work on a new connection.
var transientRefusal = regexp.MustCompile(`Too many connects|Session too short|Cannot change principals`)

// explainLogin is Explain for a login that a broker has refused.
func explainLogin(mechanism config.Mechanism, err error) error {
	if transientRefusal.MatchString(err.Error()) {
		return err
	}
	return fault.Permanentf("%w; %s", err, login.Remedy(mechanism))
}

// Needs names the ACL that a request for some topics lacked, which the broker
// does not. It returns any other error as it is.
func Needs(err error, operation string, topics ...string) error {
	if !errors.Is(err, kerr.TopicAuthorizationFailed) || len(topics) == 0 {
		return err
	}
	where := topics[0]
	switch others := len(topics) - 1; {
	case others == 1:
		where += " or " + topics[1]
	case others > 1:
		where += fmt.Sprintf(" or one of %d others", others)
	}
	return fault.Permanentf("the Kafka user lacks %s on topic %s (%w); grant it", operation, where, err)
}

// CheckReadable names a missing Read before the first fetch, which for an empty
// topic may be long in coming. The topic must come from Describe.
func CheckReadable(topic kadm.TopicDetail) error {
	if forbids(topic, kadm.OpRead) {
		return Needs(kerr.TopicAuthorizationFailed, "Read", topic.Topic)
	}
	return nil
}

// NeedsWrite is Needs for records that were produced together. It asks which
// topic is at fault, since before Kafka 4 one refusal fails a whole transaction's records.
func NeedsWrite(ctx context.Context, client *kgo.Client, err error, records ...[]*kgo.Record) error {
	if !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return err
	}
	written := map[string]bool{}
	for _, record := range slices.Concat(records...) {
		written[record.Topic] = true
	}
	names := slices.Sorted(maps.Keys(written))
	topics, _ := Describe(ctx, client, names...) // without an answer, all are suspect
	for _, name := range names {
		if forbids(topics[name], kadm.OpWrite) {
			return Needs(kerr.TopicAuthorizationFailed, "Write", name)
		}
	}
	return Needs(kerr.TopicAuthorizationFailed, "Write", names...)
}

// forbids is false where the broker does not tell, and so lists no operations.
func forbids(topic kadm.TopicDetail, operation kadm.ACLOperation) bool {
	return len(topic.AuthorizedOperations) > 0 && !slices.Contains(topic.AuthorizedOperations, operation)
}

// NeedsTransactions is Needs for the request that starts a transactional producer.
func NeedsTransactions(err error, transactionalID string) error {
	const otherwise = "or set kafka.delivery: at-least-once"
	switch {
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return fault.Permanentf("the Kafka user lacks Write on transactional id %s (%w); grant it, %s", transactionalID, err, otherwise)
	case errors.Is(err, kerr.InvalidTransactionTimeout):
		return fault.Permanentf("%w; raise the brokers' transaction.max.timeout.ms to 30000, %s", err, otherwise)
	case errors.Is(err, kerr.UnsupportedVersion), errors.Is(err, kerr.UnsupportedForMessageFormat):
		return fault.Permanentf("the cluster has no transactions (%w); enable them, %s", err, otherwise)
	}
	return err
}
