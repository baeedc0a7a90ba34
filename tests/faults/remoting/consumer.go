package remoting

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/tests/rig"
)

// The codes of requests, and of answers.
const (
	pull, listTopics, maxOffset = 11, 21, 30
	success, nothingNew         = 0, 19
)

// queuesPerBroker keeps a queue's partition number the same whichever brokers answer.
const queuesPerBroker = 100

// Consumer asks the brokers themselves, and not the name server. Poll is for one goroutine.
type Consumer struct {
	brokers []string
	next    map[queue]int64
}

type queue struct {
	topic      string
	broker, id int
}

func (q queue) fields() map[string]string {
	return map[string]string{"topic": q.topic, "queueId": strconv.Itoa(q.id)}
}

// NewConsumer takes the brokers' addresses, and begins at every queue's start.
func NewConsumer(brokers []string) *Consumer { return &Consumer{brokers, map[queue]int64{}} }

// Poll returns the new messages of the topics that start with prefix, in the order of each
// queue. With an error it returns those that it could read, and the next call goes on from there.
func (c *Consumer) Poll(ctx context.Context, prefix string) (records []rig.Record, _ error) {
	err := c.eachQueue(ctx, prefix, func(conn net.Conn, q queue) error {
		for {
			fields := q.fields()
			maps.Copy(fields, map[string]string{
				"consumerGroup": "TOOLS_CONSUMER", "queueOffset": strconv.FormatInt(c.next[q], 10), "maxMsgNums": "32", "sysFlag": "4",
				"commitOffset": "0", "suspendTimeoutMillis": "0", "subscription": "*", "subVersion": "0", "expressionType": "TAG",
			})
			answer, err := ask(conn, pull, fields)
			if err != nil || answer.Code == nothingNew {
				return err
			}
			for rest := answer.Body; len(rest) > 0; rest = rest[binary.BigEndian.Uint32(rest):] {
				record := decode(q, rest)
				records, c.next[q] = append(records, record), record.Offset+1
			}
		}
	})
	return records, err
}

// Count sums the end offsets of the topics that start with prefix.
func (c *Consumer) Count(ctx context.Context, prefix string) (sum int64, _ error) {
	err := c.eachQueue(ctx, prefix, func(conn net.Conn, q queue) error {
		answer, err := ask(conn, maxOffset, q.fields())
		if err != nil {
			return err
		}
		end, err := strconv.ParseInt(answer.Fields["offset"], 10, 64)
		sum += end
		return err
	})
	return sum, err
}

func (c *Consumer) eachQueue(ctx context.Context, prefix string, visit func(net.Conn, queue) error) error {
	for broker := range c.brokers {
		if err := c.eachQueueOf(ctx, broker, prefix, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *Consumer) eachQueueOf(ctx context.Context, broker int, prefix string, visit func(net.Conn, queue) error) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.brokers[broker])
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	answer, err := ask(conn, listTopics, map[string]string{})
	if err != nil {
		return err
	}
	var listed struct {
		TopicConfigTable map[string]struct{ ReadQueueNums int }
	}
	if err := json.Unmarshal(answer.Body, &listed); err != nil {
		return err
	}
	for _, topic := range slices.Sorted(maps.Keys(listed.TopicConfigTable)) {
		for id := 0; id < listed.TopicConfigTable[topic].ReadQueueNums && strings.HasPrefix(topic, prefix); id++ {
			if err := visit(conn, queue{topic, broker, id}); err != nil {
				return err
			}
		}
	}
	return nil
}

func ask(conn net.Conn, code int, fields map[string]string) (Frame, error) {
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second)) // a closed connection fails the write too
	if err := writeRequest(conn, Header{Code: code, Fields: fields}); err != nil {
		return Frame{}, err
	}
	answer, err := ReadFrame(conn)
	if err == nil && answer.Code != success && answer.Code != nothingNew {
		err = fmt.Errorf("request %d about %v: code %d: %s", code, fields, answer.Code, answer.Remark)
	}
	return answer, err
}

// decode reads a message as the broker stores it, with IPv4 hosts.
func decode(from queue, stored []byte) rig.Record {
	const offsetAt, storeTimeAt, bodyAt = 20, 56, 88
	record := rig.Record{
		Topic: from.topic, Partition: int32(from.broker*queuesPerBroker + from.id), Headers: map[string]string{},
		Offset: int64(binary.BigEndian.Uint64(stored[offsetAt:])), Time: time.UnixMilli(int64(binary.BigEndian.Uint64(stored[storeTimeAt:]))),
	}
	topicAt := bodyAt + binary.BigEndian.Uint32(stored[bodyAt-4:])
	propertiesAt := topicAt + 1 + uint32(stored[topicAt]) + 2
	for property := range strings.SplitSeq(string(stored[propertiesAt:binary.BigEndian.Uint32(stored)]), "\x02") {
		name, value, _ := strings.Cut(property, "\x01")
		record.Headers[name] = value
	}
	record.Key, record.Value = []byte(record.Headers["KEYS"]), stored[bodyAt:topicAt]
	return record
}
