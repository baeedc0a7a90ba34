package rocketmq

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

const (
	// templateTopic is the one after which a broker creates topics by itself.
	templateTopic = "TBW102"
	// readerGroup exists on every broker. Reading under its name stores no offset.
	readerGroup = "TOOLS_CONSUMER"
)

// Queue is RocketMQ's partition.
type Queue struct {
	Topic  string
	Broker Broker
	ID     int32
}

func (q Queue) String() string {
	return fmt.Sprintf("queue %d of topic %s on broker %s", q.ID, q.Topic, q.Broker.Name)
}

func (c *Client) aboutQueue(code int, right string, queue Queue, more fields) request {
	r := c.aboutTopic(code, right, queue.Topic, more)
	r.fields["queueId"] = itoa(queue.ID)
	return r
}

// End returns the offset after the last message that can be read. It may lag behind a send that was acknowledged.
func (c *Client) End(ctx context.Context, queue Queue) (int64, error) {
	answer, err := c.askBroker(ctx, queue.Broker, c.aboutQueue(getMaxOffset, "Get", queue, nil))
	if err != nil {
		return 0, err
	}
	return answer.number("offset")
}

// Read returns up to count messages from the offset on, and the offset at which to go on. A broker gives
// at most 32 by default, and none at the queue's end. With ErrOutOfRange, next is the nearest offset that it has.
func (c *Client) Read(ctx context.Context, queue Queue, from int64, count int) (messages []Message, next int64, err error) {
	answer, err := c.pull(ctx, readerGroup, queue, from, count)
	next, nextErr := answer.number("nextBeginOffset")
	switch {
	case hasCode(err, codeNothingNew):
		return nil, from, nil
	case err != nil && !hasCode(err, codePullAgain):
		return nil, next, fmt.Errorf("read topic %s at offset %d: %w", queue.Topic, from, err)
	}
	messages, err = parseMessages(answer.body)
	return messages, next, errors.Join(err, nextErr)
}

func (c *Client) pull(ctx context.Context, group string, queue Queue, from int64, count int) (response, error) {
	const withSubscription = "4"
	r := c.aboutQueue(pullMessages, "Sub", queue, fields{
		"consumerGroup": group, "queueOffset": itoa(from), "maxMsgNums": itoa(count), "sysFlag": withSubscription,
		"commitOffset": "0", "suspendTimeoutMillis": "0", "subscription": "*", "subVersion": "0", "expressionType": "TAG",
	})
	r.subject += " and on group " + group
	return c.askBroker(ctx, queue.Broker, r)
}

// Send stores one message, and returns its offset. It never makes the broker create the topic.
// After an error other than ErrBusy nobody knows whether the message is stored.
func (c *Client) Send(ctx context.Context, queue Queue, m Encoded) (int64, error) {
	body, properties := m.split()
	r := c.sending(sendMessage, queue, body)
	r.fields["i"] = string(properties)
	return c.send(ctx, queue, r)
}

// SendBatch is Send for several Encoded messages that are joined. It stores all of them or none.
// Requests that are in flight together may be stored in any order.
func (c *Client) SendBatch(ctx context.Context, queue Queue, batch []byte) (int64, error) {
	r := c.sending(sendBatchMessages, queue, batch)
	r.fields["m"] = "true"
	return c.send(ctx, queue, r)
}

// TrySend stores nothing, since it names a queue that no topic has. It returns the error that a send would get from
// the login, the user's rights or a missing topic. If queues is not 0, a broker that creates topics by itself gives it so many.
func (c *Client) TrySend(ctx context.Context, broker Broker, topic string, queues int32) error {
	queue := Queue{topic, broker, math.MaxInt32}
	r := c.sending(sendMessage, queue, []byte{0})
	if queues > 0 {
		r.fields["c"], r.fields["d"] = templateTopic, itoa(queues)
	}
	_, err := c.send(ctx, queue, r)
	if refusal, refused := errors.AsType[*RefusalError](err); refused && refusal.Unwrap() == nil && refusal.Code != codeNoPermission {
		return nil
	}
	return err
}

// sending uses the protocol's short names: a is the producer's group, b the topic, c and d the template
// and size of a topic to create, e the queue, g the time, i the properties, and m says that it is a batch.
func (c *Client) sending(code int, queue Queue, body []byte) request {
	topic := c.qualify(queue.Topic)
	return request{code: code, body: body, right: "Pub", subject: "topic " + topic, fields: fields{
		"a": c.qualify("binrelay"), "b": topic, "c": topic, "d": "1", "e": itoa(queue.ID), "f": "0",
		"g": itoa(time.Now().UnixMilli()), "h": "0", "j": "0", "k": "false", "m": "false",
	}}
}

func (c *Client) send(ctx context.Context, queue Queue, r request) (int64, error) {
	answer, err := c.askBroker(ctx, queue.Broker, r)
	if err != nil {
		return 0, fmt.Errorf("write to topic %s: %w", queue.Topic, err)
	}
	return answer.number("queueOffset")
}
