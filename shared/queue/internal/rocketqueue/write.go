package rocketqueue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/rocketmq"
)

// propertiesBlock is the size of the blocks in which the waiting messages' properties are kept.
const propertiesBlock = 64 << 10

// write implements queue.Write: first the messages, and then the mark on every broker.
type write struct {
	*sink
	ctx     context.Context
	batch   *change.Batch
	layouts map[string][]change.Slot
	// waiting lists the lanes that have messages, and touched the brokers that have had any.
	waiting []*lane
	touched []string
	// tagged is the table whose tag is at hand.
	tagged *change.TableName
	tag    []byte
	// err is Send's first.
	err error
}

// Send holds the messages until Flush. Nothing could take them back if a later row stops the batch.
func (w *write) Send(records []change.Record) {
	for i := 0; i < len(records) && w.err == nil; i++ {
		// A tombstone has no meaning without compaction, and RocketMQ's clients expect a body.
		if records[i].Value != nil {
			w.err = w.add(&records[i])
		}
	}
}

func (w *write) add(record *change.Record) error {
	slots, err := w.layoutOf(record.Topic)
	if err != nil {
		return err
	}
	if int(record.Partition) >= len(slots) {
		return fault.Permanentf("the pin of topic %s names no queue for partition %d; run the same configuration in the relay and the functions", record.Topic, record.Partition)
	}
	name := laneName{record.Topic, slots[record.Partition]}
	l := w.lanes[name]
	if l == nil {
		l = newLane(name, w.settings.Pipeline)
		w.lanes[name] = l
	}
	if len(l.messages) == 0 {
		w.waiting = append(w.waiting, l)
	}
	seq, numbered := record.Seq()
	if !numbered { // a heartbeat is never repeated, and its time gives it an id of its own
		seq, l.known = uint64(record.Time.UnixMicro()), true
	}
	l.messages = append(l.messages, message{seq, record.Value, w.keep(w.propertiesOf(record, l, seq))})
	return nil
}

// keep copies properties into a block, which is never grown, so that earlier ones stay where they are.
func (w *write) keep(properties rocketmq.Properties) rocketmq.Properties {
	if cap(w.block)-len(w.block) < len(properties) {
		w.block = make(rocketmq.Properties, 0, propertiesBlock)
	}
	w.block = append(w.block, properties...)
	return w.block[len(w.block)-len(properties):]
}

func (w *write) layoutOf(topic string) ([]change.Slot, error) {
	if slots, pinned := w.layouts[topic]; pinned {
		return slots, nil
	}
	if slots := w.unpinned[topic]; slots != nil || !slices.Contains(w.settings.Unpinned(), topic) {
		return slots, nil
	}
	topics, err := w.Describe(w.ctx, topic)
	if err == nil && topics[topic].Partitions == 0 {
		err = fmt.Errorf("topic %s is missing; start its broker, or create the topic again", topic)
	}
	if w.unpinned == nil {
		w.unpinned = map[string][]change.Slot{}
	}
	w.unpinned[topic] = topics[topic].Queues.Slots()
	return w.unpinned[topic], err
}

func (w *write) DeadLetterLimit() int { return w.limit }

func (w *write) Flush() error {
	if w.err != nil {
		return w.err
	}
	// Nothing is sent while a broker is away, so that an outage leaves few messages beyond the checkpoint.
	for _, l := range w.waiting {
		if err := w.brokers.Named(l.slot.Broker).CheckPresent(); err != nil {
			return err
		}
		if !slices.Contains(w.touched, l.slot.Broker) {
			w.touched = append(w.touched, l.slot.Broker)
		}
	}
	_, err := forEach(w.waiting, func(l *lane) (struct{}, error) { return struct{}{}, w.drain(l) })
	w.waiting = w.waiting[:0]
	return err
}

func (w *write) Commit(seq uint64) (change.Mark, error) {
	if err := w.Flush(); err != nil {
		return change.Mark{}, err
	}
	mark := markRecord{w.batch.Mark, w.batch.Number, w.settings.Unpinned()}
	mark.Seq = seq
	present := w.brokers.Present()
	denials, err := forEach(present, func(broker rocketmq.Broker) (denial, err error) {
		if err = w.checkLeads(w.ctx, broker, w.batch); err == nil {
			err = w.marks.write(w.ctx, broker, mark)
		}
		// A user who may not create topics need not stop because a broker has joined.
		if errors.Is(err, rocketmq.ErrDenied) && !slices.Contains(w.touched, broker.Name) {
			return err, nil
		}
		return nil, err
	})
	if err == nil && !slices.Contains(denials, nil) {
		err = denials[0]
	}
	if err != nil {
		return change.Mark{}, err
	}
	mark.Brokers = map[string]uint64{}
	maps.Copy(mark.Brokers, w.batch.Mark.Brokers)
	for i, broker := range present {
		if denials[i] == nil {
			mark.Brokers[broker.Name] = seq
		}
	}
	w.current = mark.ID
	return mark.Mark, nil
}
