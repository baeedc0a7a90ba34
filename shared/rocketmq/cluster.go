package rocketmq

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/fault"
)

// Broker is a master with its replicas, which share its name.
type Broker struct {
	Name, Cluster string
	// Address is the master's. It is empty while the master is away.
	Address string
	// Copies counts the master and its replicas.
	Copies int
}

// CheckPresent fails if the master is away.
func (b Broker) CheckPresent() error {
	if b.Address == "" {
		return fmt.Errorf("broker %s is away; start it, since its keys cannot go to another", b.Name)
	}
	return nil
}

// Brokers holds brokers by name.
type Brokers map[string]Broker

// Named returns the broker, which has no address if it is not among them.
func (b Brokers) Named(name string) Broker {
	broker := b[name]
	broker.Name = name
	return broker
}

// Present lists the brokers whose master is there, in the order of their names.
func (b Brokers) Present() (present []Broker) {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if b[name].Address != "" {
			present = append(present, b[name])
		}
	}
	return present
}

// Brokers returns those that are registered with the name servers. At least one is present.
func (c *Client) Brokers(ctx context.Context) (Brokers, error) {
	type registered struct {
		Cluster   string            `json:"cluster"`
		Addresses map[string]string `json:"brokerAddrs"`
	}
	listed, err := decode[struct {
		Brokers map[string]registered `json:"brokerAddrTable"`
	}](c.askNameServer(ctx, request{code: getBrokers}))
	if err != nil {
		return nil, err
	}
	const master = "0"
	brokers, clusters := Brokers{}, map[string]bool{}
	for name, broker := range listed.Brokers {
		clusters[broker.Cluster] = true
		if c.settings.Cluster == "" || c.settings.Cluster == broker.Cluster {
			brokers[name] = Broker{name, broker.Cluster, broker.Addresses[master], len(broker.Addresses)}
		}
	}
	known := strings.Join(slices.Sorted(maps.Keys(clusters)), ", ")
	switch {
	case len(clusters) > 1 && c.settings.Cluster == "":
		return nil, fault.Permanentf("the name servers know the clusters %s; choose one with rocketmq.cluster", known)
	case len(clusters) > 0 && len(brokers) == 0:
		return nil, fmt.Errorf("the name servers know no broker of the cluster %s, only of %s; correct rocketmq.cluster, or start its brokers", c.settings.Cluster, known)
	case len(brokers.Present()) == 0:
		c.nameServer.Store((c.nameServer.Load() + 1) % int32(len(c.settings.NameServers))) // this one may just have started
		return nil, errors.New("no broker is registered with the name server; start the brokers, and check their namesrvAddr")
	}
	return brokers, nil
}

// BrokerConfig returns a broker's settings.
func (c *Client) BrokerConfig(ctx context.Context, broker Broker) (map[string]string, error) {
	answer, err := c.askBroker(ctx, broker, request{code: getBrokerConfig})
	settings := map[string]string{}
	for line := range strings.Lines(string(answer.body)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[key] = value
	}
	return settings, err
}

// TopicConfig is a topic's part on one broker.
type TopicConfig struct {
	// Broker is set only in a route.
	Broker      string `json:"brokerName"`
	ReadQueues  int32  `json:"readQueueNums"`
	WriteQueues int32  `json:"writeQueueNums"`
	Permissions int32  `json:"perm"`
	// Flags is the topicSysFlag, of which RocketMQ uses the lowest two bits.
	Flags int32 `json:"topicSysFlag"`
	Order bool  `json:"order"`
}

// The bits of TopicConfig.Permissions.
const (
	Writable = 2
	Readable = 4
)

// Topics lists the namespace's topics, among which may be the brokers' own.
func (c *Client) Topics(ctx context.Context) ([]string, error) {
	listed, err := decode[struct {
		Topics []string `json:"topicList"`
	}](c.askNameServer(ctx, request{code: getTopics}))
	var topics []string
	for _, qualified := range listed.Topics {
		if name, ours := c.unqualify(qualified); ours {
			topics = append(topics, name)
		}
	}
	return topics, err
}

// Route returns a topic's parts on the brokers that are registered, in the order in which Java's
// producer lists them. It is empty if there are none. It shows a change up to some seconds late.
func (c *Client) Route(ctx context.Context, topic string) ([]TopicConfig, error) {
	route, err := decode[struct {
		Parts []TopicConfig `json:"queueDatas"`
		Order string        `json:"orderTopicConf"`
	}](c.askNameServer(ctx, request{code: getRoute, fields: fields{"topic": c.qualify(topic)}}))
	if errors.Is(err, ErrNoTopic) {
		return nil, nil
	}
	sortParts(route.Parts, route.Order)
	return route.Parts, err
}

// sortParts goes by the brokers' names, unless the name server has an order for the topic, such as
// "broker-b:4;broker-a:4". A producer then uses only the queues that the order counts.
func sortParts(parts []TopicConfig, order string) {
	ranks, counts := map[string]int{}, map[string]int32{}
	for rank, item := range strings.Split(order, ";") {
		broker, digits, _ := strings.Cut(item, ":")
		if count, err := strconv.ParseUint(digits, 10, 30); err == nil {
			ranks[broker], counts[broker] = rank, int32(count)
		}
	}
	slices.SortFunc(parts, func(a, b TopicConfig) int {
		return cmp.Or(cmp.Compare(ranks[a.Broker], ranks[b.Broker]), strings.Compare(a.Broker, b.Broker))
	})
	for i := 0; i < len(parts) && len(counts) > 0; i++ {
		parts[i].WriteQueues = min(parts[i].WriteQueues, counts[parts[i].Broker])
	}
}

// TopicConfigs returns the namespace's topics as one broker has them at this moment.
func (c *Client) TopicConfigs(ctx context.Context, broker Broker) (map[string]TopicConfig, error) {
	listed, err := decode[struct {
		Topics map[string]TopicConfig `json:"topicConfigTable"`
	}](c.askBroker(ctx, broker, request{code: getTopicConfigs, right: "List", subject: "all topics"}))
	topics := map[string]TopicConfig{}
	for qualified, topic := range listed.Topics {
		if name, ours := c.unqualify(qualified); ours {
			topics[name] = topic
		}
	}
	return topics, err
}

func (c *Client) aboutTopic(code int, right, topic string, more fields) request {
	r := request{code: code, fields: fields{"topic": c.qualify(topic)}, right: right, subject: "topic " + c.qualify(topic)}
	maps.Copy(r.fields, more)
	return r
}

// PutTopic creates a topic on one broker, or silently changes the one that is there.
func (c *Client) PutTopic(ctx context.Context, broker Broker, topic string, part TopicConfig) error {
	_, err := c.askBroker(ctx, broker, c.aboutTopic(putTopic, "Create", topic, fields{
		"defaultTopic": templateTopic, "readQueueNums": itoa(part.ReadQueues), "writeQueueNums": itoa(part.WriteQueues),
		"perm": itoa(part.Permissions), "topicFilterType": "SINGLE_TAG", "topicSysFlag": itoa(part.Flags), "order": fmt.Sprint(part.Order),
	}))
	return err
}

// DeleteTopic deletes a topic's part on one broker.
func (c *Client) DeleteTopic(ctx context.Context, broker Broker, topic string) error {
	_, err := c.askBroker(ctx, broker, c.aboutTopic(deleteTopic, "Delete", topic, nil))
	// Release 5.5 deletes the topic, and then fails to tell the timer wheel if that is turned off.
	if err != nil && strings.Contains(err.Error(), "getTimerMessageStore()") {
		return nil
	}
	return err
}

// DeleteRoute makes every name server forget a topic that the cluster's brokers have deleted.
func (c *Client) DeleteRoute(ctx context.Context, cluster, topic string) (err error) {
	for _, server := range c.settings.NameServers {
		_, failure := c.ask(ctx, string(server), nameServerTimeout, c.aboutTopic(deleteRoute, "Delete", topic, fields{"clusterName": cluster}))
		err = errors.Join(err, failure)
	}
	return err
}

// Extent is what a queue holds. End may lag behind a send that was acknowledged.
type Extent struct {
	Start, End int64
	// Newest is when the last message was stored. It is zero if there is none.
	Newest time.Time
}

// Extents returns, by id, those of a topic's queues that are on the broker.
func (c *Client) Extents(ctx context.Context, broker Broker, topic string) (map[int32]Extent, error) {
	type offsets struct {
		Min    int64 `json:"minOffset"`
		Max    int64 `json:"maxOffset"`
		Millis int64 `json:"lastUpdateTimestamp"`
	}
	listed, err := decode[struct {
		Queues map[string]offsets `json:"offsetTable"`
	}](c.askBroker(ctx, broker, c.aboutTopic(getTopicStats, "Get", topic, nil)))
	extents := map[int32]Extent{}
	for key, found := range listed.Queues {
		var queue struct {
			ID int32 `json:"queueId"`
		}
		if err := json.Unmarshal([]byte(key), &queue); err != nil {
			return nil, fmt.Errorf("read the offsets of topic %s: %w", topic, err)
		}
		extent := Extent{Start: found.Min, End: found.Max}
		if found.Millis > 0 {
			extent.Newest = time.UnixMilli(found.Millis)
		}
		extents[queue.ID] = extent
	}
	return extents, err
}
