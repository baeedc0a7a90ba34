package rocketqueue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkup"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/rocketmq"
)

const (
	checkBrokers    = "rocketmq.connection"
	checkTopics     = "rocketmq.topics"
	checkRights     = "rocketmq.rights"
	checkDurability = "rocketmq.durability"
)

// checker makes doctor's checks.
type checker struct {
	*connection
	*checkup.Report
	scene
	existing queue.Topics
}

func (c *connection) Check(ctx context.Context, report *checkup.Report, timeout time.Duration, plan func(string, queue.Topics) queue.Needs) bool {
	k := &checker{connection: c, Report: report}
	if err := k.connect(ctx, timeout); err != nil {
		k.Fail(checkBrokers, c.Explain(err))
		return false
	}
	present := k.brokers.Present()
	k.checkPinnedBrokers()
	k.Pass(checkBrokers, "brokers that answer: %d", len(present))
	k.checkRights(ctx, plan(present[0].Cluster+"@"+present[0].Address+"%"+c.cluster.Namespace, k.existing))
	k.checkDurability(ctx)
	return true
}

func (k *checker) connect(ctx context.Context, timeout time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reading, cancel := context.WithTimeout(ctx, timeout/2)
	defer cancel()
	pins, _ := k.connection.pins(reading) // Redis has checks of its own
	if k.scene, k.existing, err = k.withPins(pins).describe(ctx, nil); err != nil {
		return err
	}
	// A name server may answer while the address that a broker has registered leads nowhere.
	for _, broker := range k.brokers.Present() {
		_, err := k.client.BrokerConfig(ctx, broker)
		switch {
		case errors.Is(err, rocketmq.ErrLogin) || fault.IsPermanent(k.Explain(err)) && !errors.Is(err, rocketmq.ErrDenied):
			return err
		case err != nil && !errors.As(err, new(*rocketmq.RefusalError)):
			return fmt.Errorf("%w; correct its brokerIP1, or start it", err)
		}
	}
	return nil
}

func (k *checker) checkPinnedBrokers() {
	away := map[string]bool{}
	for _, pin := range k.scene.pins {
		for _, slot := range pin.Queues.Slots() {
			if !pin.Retired && k.isAway(slot) {
				away[slot.Broker] = true
			}
		}
	}
	k.About(checkBrokers, checkup.Problem, slices.Sorted(maps.Keys(away)), "keys are pinned to %s, which the name servers do not show",
		"start each of these brokers; the relay waits for them, and moves no key")
}

func (k *checker) checkRights(ctx context.Context, needs queue.Needs) {
	names := append(slices.Collect(maps.Keys(needs.Written)), catalog.MarksTopic(k.settings.Pipeline))
	names = append(names, k.settings.Unpinned()...)
	slices.Sort(names)
	lacks, err := forEach(names, func(name string) ([]string, error) {
		_, isTables := needs.Written[name]
		return k.lacking(ctx, name, needs.Creates || !isTables)
	})
	k.Fail(checkRights, k.Explain(err))
	for _, right := range []string{"Create", "Pub", "Sub", "Get"} {
		var topics []string
		for i, name := range names {
			if slices.Contains(lacks[i], right) {
				topics = append(topics, stored(name))
			}
		}
		k.About(checkRights, checkup.Problem, topics, "the RocketMQ user lacks "+right+" on %s", "grant it; docs/rocketmq.md lists the rights")
	}
	k.Pass(checkRights, "the user has what the relay needs on %d topics", len(names))
}

// lacking makes requests that a broker refuses in any case, but only after it has checked the rights.
func (k *checker) lacking(ctx context.Context, topic string, creates bool) (rights []string, failure error) {
	broker := k.brokers.Present()[0]
	try := func(right string, err error) {
		if errors.Is(err, rocketmq.ErrDenied) {
			rights = append(rights, right)
		} else if err != nil && !errors.As(err, new(*rocketmq.RefusalError)) {
			failure = err
		}
	}
	try("Pub", k.client.TrySend(ctx, broker, stored(topic), 0))
	_, _, err := k.client.Read(ctx, rocketmq.Queue{Topic: stored(topic), Broker: broker, ID: change.MaxPartitions}, 0, 1)
	try("Sub", err)
	_, err = k.client.End(ctx, rocketmq.Queue{Topic: stored(topic), Broker: broker})
	try("Get", err)
	if creates && !k.existing.Has(topic) {
		try("Create", k.client.PutTopic(ctx, broker, stored(topic)+".", rocketmq.TopicConfig{})) // no topic can have a dot
	}
	return rights, failure
}

func (k *checker) checkDurability(ctx context.Context) {
	var volatile, single, small []string
	for _, broker := range k.brokers.Present() {
		settings, err := k.client.BrokerConfig(ctx, broker)
		if err != nil {
			k.Skip(checkDurability, "the user may not read the brokers' settings: "+err.Error())
			return
		}
		if !replicatesFirst(broker, settings) {
			single = append(single, broker.Name)
			if settings["flushDiskType"] != "SYNC_FLUSH" {
				volatile = append(volatile, broker.Name)
			}
		}
		if limit, err := strconv.Atoi(settings["maxMessageSize"]); err == nil && limit < k.settings.MaxBytes+change.RecordOverhead {
			small = append(small, broker.Name)
		}
	}
	k.About(checkDurability, checkup.Warning, volatile, "%s can lose acknowledged messages in a power cut, since nothing waits for the disk or a replica",
		"set the brokers' flushDiskType=SYNC_FLUSH")
	k.About(checkDurability, checkup.Warning, single, "%s can lose acknowledged messages with a disk, since nothing waits for a replica",
		"give each broker a replica, and set brokerRole=SYNC_MASTER, or in release 5 inSyncReplicas=2")
	k.Pass(checkDurability, "every broker waits for a replica before it acknowledges a message")
	k.About(checkTopics, checkup.Warning, small, "the maxMessageSize of %s is below what messages.max_bytes needs", "raise it to 1KiB above messages.max_bytes, or lower that")
}

func replicatesFirst(broker rocketmq.Broker, settings map[string]string) bool {
	inSync, given := settings["inSyncReplicas"] // only release 5 has it, and acknowledges alone if it is 1
	waits := settings["brokerRole"] == "SYNC_MASTER" && (!given || inSync != "1" || settings["allAckInSyncStateSet"] == "true")
	return broker.Copies > 1 && (waits || settings["enableDLegerCommitLog"] == "true")
}
