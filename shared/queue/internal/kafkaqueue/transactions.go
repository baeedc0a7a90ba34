package kafkaqueue

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/catalog"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
)

// CheckTransactions starts no producer, since that would fence the leader.
func (c *connection) CheckTransactions(ctx context.Context) []error {
	admin := kadm.NewClient(c.client)
	brokers, err := admin.ListBrokers(ctx)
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
	described, _ := admin.DescribeBrokerConfigs(ctx, brokers[0].NodeID) // the user need not have the right to look
	for _, broker := range described {
		for _, entry := range broker.Configs {
			if limit, err := strconv.ParseInt(entry.MaybeValue(), 10, 64); err == nil && entry.Key == "transaction.max.timeout.ms" && limit < transactionTimeout.Milliseconds() {
				faults = append(faults, kafka.NeedsTransactions(kerr.InvalidTransactionTimeout, id))
			}
		}
	}
	return faults
}

// checkTransactionLog finds a cluster that can never create its transaction
// log. Such a cluster does not say so: it answers "try again" for ever.
func (c *connection) checkTransactionLog(ctx context.Context) error {
	const setting = "transaction.state.log.replication.factor"
	// A client without the rights to look may still be allowed transactions.
	if log, err := kafka.Describe(ctx, c.client, "__transaction_state"); err != nil || len(log) > 0 {
		return ctx.Err()
	}
	admin := kadm.NewClient(c.client)
	brokers, err := admin.ListBrokers(ctx)
	if err != nil || len(brokers) == 0 {
		return ctx.Err()
	}
	described, _ := admin.DescribeBrokerConfigs(ctx, brokers[0].NodeID)
	for _, broker := range described {
		for _, entry := range broker.Configs {
			if replicas, _ := strconv.Atoi(entry.MaybeValue()); entry.Key == setting && replicas > len(brokers) {
				return fault.Permanentf("Kafka cannot create its transaction log: %s is %d, but the cluster has only %d of those brokers; "+
					"lower it (and transaction.state.log.min.isr) on the brokers, add brokers, or set kafka.delivery: at-least-once",
					setting, replicas, len(brokers))
			}
		}
	}
	return nil
}
