package rocketqueue

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"binrelay/shared/change"
	"binrelay/shared/rocketmq"
)

type laneName struct {
	topic string
	slot  change.Slot
}

// lane is the way into one queue. It has one request in flight, since a broker reorders those that arrive together.
type lane struct {
	laneName
	// digest tells its messages' ids from those of other lanes and pipelines.
	digest   uint32
	messages []message
	// stored is the pipeline's highest sequence number in the queue, once that is known.
	stored uint64
	known  bool
}

// message waits for its request. Its body is the record's value itself, since a copy would double a batch's memory.
type message struct {
	seq        uint64
	body       []byte
	properties rocketmq.Properties
}

func newLane(name laneName, pipeline string) *lane {
	return &lane{laneName: name, digest: crc32.ChecksumIEEE(fmt.Append(nil, pipeline, name))}
}

// requestBytes is about the most that one request carries. More would not be faster.
const requestBytes = 512 << 10

var requestBuffers = sync.Pool{New: func() any { return new([]byte) }}

// drain sends the lane's messages that the queue does not hold yet. So a queue always has all of them up to some number.
func (w *write) drain(l *lane) (err error) {
	to, rest := queueAt(w.brokers, l.topic, l.slot), l.messages
	l.messages = nil
	if !l.known {
		if l.stored, err = w.highestSeq(w.ctx, to); err != nil {
			return fmt.Errorf("find the last message in %s: %w", to, err)
		}
		l.known = true
	}
	bySeq := func(a, b message) int { return cmp.Compare(a.seq, b.seq) }
	if !slices.IsSortedFunc(rest, bySeq) { // as the notices for packed rows may be
		slices.SortStableFunc(rest, bySeq)
	}
	rest = slices.DeleteFunc(rest, func(m message) bool { return m.seq <= l.stored })
	for len(rest) > 0 {
		count := w.fitting(rest)
		if err := whileBusy(w.ctx, func() error { return w.request(to, rest[:count]) }); err != nil {
			return err
		}
		l.stored, rest = rest[count-1].seq, rest[count:]
	}
	return nil
}

// fitting returns how many of the messages go into the next request, which is at least one.
func (w *write) fitting(messages []message) int {
	if w.cluster.SingleSends {
		return 1
	}
	room := min(requestBytes, w.limit, w.settings.MaxBytes)
	for i, m := range messages {
		if room -= rocketmq.EncodedSize(m.body, m.properties) + rocketmq.StoredOverhead; room < 0 {
			return max(1, i)
		}
	}
	return len(messages)
}

func (w *write) request(to rocketmq.Queue, messages []message) error {
	if err := w.checkLeads(w.ctx, to.Broker, w.batch); err != nil {
		return err
	}
	buffer := requestBuffers.Get().(*[]byte)
	defer requestBuffers.Put(buffer)
	*buffer = (*buffer)[:0]
	for _, m := range messages {
		*buffer = rocketmq.AppendMessage(*buffer, m.body, m.properties)
	}
	if len(messages) == 1 {
		_, err := w.client.Send(w.ctx, to, *buffer)
		return err
	}
	_, err := w.client.SendBatch(w.ctx, to, *buffer)
	return err
}

const (
	// searchedMessages is how far back a queue is searched among other pipelines' messages. Ours may then be repeated.
	searchedMessages = 20_000
	// foreignWeight shortens the search among another program's, which are mostly those of the one that we replaced.
	foreignWeight = 20
	// searchWindow is what a broker gives at once.
	searchWindow = 32
)

// highestSeq reads backwards to the pipeline's last messages. The term's first mark has made all earlier ones readable.
func (s *sink) highestSeq(ctx context.Context, queue rocketmq.Queue) (highest uint64, err error) {
	end, err := s.client.End(ctx, queue)
	// One large message can fill a read, so the window begins small.
	for budget, window := searchedMessages, int64(2); err == nil && highest == 0 && end > 0 && budget > 0; end, window = end-window, searchWindow {
		var messages []rocketmq.Message
		if messages, err = readRange(ctx, s.client, queue, max(0, end-window), end); len(messages) == 0 {
			break
		}
		for _, m := range messages {
			record := recordOf(m)
			switch seq, numbered := record.Seq(); {
			case !numbered:
				budget -= foreignWeight
			case record.Pipeline() == s.settings.Pipeline:
				highest = max(highest, seq)
			default:
				budget--
			}
		}
	}
	return highest, err
}
