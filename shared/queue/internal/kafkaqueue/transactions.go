package kafkaqueue

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/catalog"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
)

// CheckTransactions returns what would keep the pipeline from starting a transaction. It starts no producer,
// since that would fence the leader. The released route.Handler.CheckTransactions calls it by this name.
func (c *connection) CheckTransactions(ctx context.Context) []error {
	brokers, err := kadm.NewClient(c.client).ListBrokers(ctx)
	if err != nil || len(brokers) == 0 {
		return []error{errors.Join(errors.New("list the brokers"), err)}
	}
	var faults []error
	if err := c.checkTransactionLog(ctx); err != nil {
		faults = append(faults, err)
	}
	// A broker checks the right to the id first, and then finds that no such producer has it.
	id, request := catalog.TransactionalID(c.settings.Pipeline), kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID = id, math.MaxInt64
	if response, err := request.RequestWith(ctx, c.client.Broker(int(brokers[0].NodeID))); err != nil {
		faults = append(faults, err)
	} else if code := response.ErrorCode; code == kerr.TransactionalIDAuthorizationFailed.Code || code == kerr.UnsupportedVersion.Code {
		faults = append(faults, kafka.NeedsTransactions(kerr.ErrorForCode(code), id))
	}
	if limit := c.brokerSetting(ctx, brokers[0], "transaction.max.timeout.ms"); limit > 0 && limit < int(transactionTimeout.Milliseconds()) {
		faults = append(faults, kafka.NeedsTransactions(kerr.InvalidTransactionTimeout, id))
	}
	return faults
}

// brokerSetting returns a number among a broker's settings, or 0 if the user may not look.
func (c *connection) brokerSetting(ctx context.Context, broker kadm.BrokerDetail, key string) (value int) {
	described, _ := kadm.NewClient(c.client).DescribeBrokerConfigs(ctx, broker.NodeID)
	for _, resource := range described {
		if i := slices.IndexFunc(resource.Configs, func(entry kadm.Config) bool { return entry.Key == key }); i >= 0 {
			value, _ = strconv.Atoi(resource.Configs[i].MaybeValue())
		}
	}
	return value
}

// checkTransactionLog finds a cluster that can never create its transaction
// log. Such a cluster does not say so: it answers "try again" for ever.
func (c *connection) checkTransactionLog(ctx context.Context) error {
	const setting = "transaction.state.log.replication.factor"
	// A client without the rights to look may still be allowed transactions.
	if log, err := kafka.Describe(ctx, c.client, "__transaction_state"); err != nil || len(log) > 0 {
		return ctx.Err()
	}
	brokers, err := kadm.NewClient(c.client).ListBrokers(ctx)
	if err != nil || len(brokers) == 0 {
		return ctx.Err()
	}
	if replicas := c.brokerSetting(ctx, brokers[0], setting); replicas > len(brokers) {
		return fault.Permanentf("Kafka cannot create its transaction log: %s is %d, but the cluster has only %d of those brokers; "+
			"lower it (and transaction.state.log.min.isr) on the brokers, add brokers, or set kafka.delivery: at-least-once",
			setting, replicas, len(brokers))
	}
	return nil
}
