package route

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/catalog"
	"binrelay/shared/kafka"
)

// CheckTransactions returns what would keep the pipeline from starting a
// transaction. It starts no producer, since that would fence the leader.
func (h *Handler) CheckTransactions(ctx context.Context) []error {
	admin := kadm.NewClient(h.reader)
	brokers, err := admin.ListBrokers(ctx)
	if err != nil || len(brokers) == 0 {
		return []error{errors.Join(errors.New("list the brokers"), err)}
	}
	var faults []error
	if err := h.checkTransactionLog(ctx); err != nil {
		faults = append(faults, err)
	}
	// A broker checks the right to the id first, and then finds that no such producer has it.
	id, request := catalog.TransactionalID(h.pipeline.Name), kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID = id, math.MaxInt64
	if response, err := request.RequestWith(ctx, h.reader.Broker(int(brokers[0].NodeID))); err != nil {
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
