package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net/netip"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/tests/rig"
)

// The steps of a Kafka transaction.
const (
	// Producing is a Produce that the broker has not seen.
	Producing Step = "producing"
	// Produced is a broker's answer to Produce: the records are stored.
	Produced Step = "produced"
	// Committing is an EndTxn that the broker has not seen.
	Committing Step = "committing"
	// Committed is the broker's answer to EndTxn.
	Committed Step = "committed"
)

// ProducingRead is Producing for an uncompressed Produce with a row that has a snapshot's flag.
const ProducingRead Step = "producing-read"

// Altered is the answer to a request that changes a topic, or a group's offsets.
const Altered Step = "altered"

var (
	requestSteps = map[kmsg.Key]Step{kmsg.Produce: Producing, kmsg.EndTxn: Committing}
	replySteps   = map[kmsg.Key]Step{
		kmsg.Produce: Produced, kmsg.EndTxn: Committed,
		kmsg.CreateTopics: Altered, kmsg.CreatePartitions: Altered, kmsg.DeleteTopics: Altered,
		kmsg.IncrementalAlterConfigs: Altered, kmsg.OffsetCommit: Altered,
	}
)

// Kafka starts a proxy for each broker. A client that begins with their
// addresses never learns the brokers' own.
func Kafka(tb testing.TB, brokers []string, watch Watcher) []*Proxy {
	tb.Helper()
	return startKafka(tb, brokers, watch, func(d *kafkaDialogue) (requests, replies reader) { return d.request, d.reply })
}

func startKafka(tb testing.TB, brokers []string, watch Watcher, readers func(*kafkaDialogue) (requests, replies reader)) []*Proxy {
	tb.Helper()
	var addrs []string
	var aliases []alias
	for _, broker := range brokers {
		addr := rig.FreeAddr(tb)
		addrs, aliases = append(addrs, addr), append(aliases, alias{onTheWire(broker), onTheWire(addr)})
	}
	speaks := func() (requests, replies reader) {
		return readers(&kafkaDialogue{aliases: aliases, asked: map[uint32]kmsg.Key{}})
	}
	proxies := make([]*Proxy, len(brokers))
	for i, broker := range brokers {
		proxies[i] = start(tb, addrs[i], broker, speaks, watch)
	}
	return proxies
}

// alias is a broker's address and its proxy's, as replies spell them.
type alias struct{ broker, proxy []byte }

// onTheWire spells a host and its port as every version of every reply does.
// All hosts are the same, so one address can replace another without decoding.
func onTheWire(addr string) []byte {
	parsed := netip.MustParseAddrPort(addr)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

type kafkaDialogue struct {
	aliases []alias

	mu    sync.Mutex
	asked map[uint32]kmsg.Key // by correlation id
}

func (d *kafkaDialogue) request(from *bufio.Reader) ([]byte, Step, error) {
	frame, err := readKafkaFrame(from)
	if err != nil {
		return nil, unremarkable, err
	}
	key, correlation := kmsg.Key(binary.BigEndian.Uint16(frame[4:])), binary.BigEndian.Uint32(frame[8:])
	d.mu.Lock()
	defer d.mu.Unlock()
	d.asked[correlation] = key
	if key == kmsg.Produce && bytes.Contains(frame, []byte(`"snapshot":true`)) {
		return frame, ProducingRead, nil
	}
	return frame, requestSteps[key], nil
}

func (d *kafkaDialogue) reply(from *bufio.Reader) ([]byte, Step, error) {
	frame, err := readKafkaFrame(from)
	if err != nil {
		return nil, unremarkable, err
	}
	for _, a := range d.aliases {
		frame = bytes.ReplaceAll(frame, a.broker, a.proxy)
	}
	correlation := binary.BigEndian.Uint32(frame[4:])
	d.mu.Lock()
	defer d.mu.Unlock()
	key := d.asked[correlation]
	delete(d.asked, correlation)
	return frame, replySteps[key], nil
}

func readKafkaFrame(from *bufio.Reader) ([]byte, error) {
	size, err := from.Peek(4)
	if err != nil {
		return nil, err
	}
	frame := make([]byte, len(size)+int(binary.BigEndian.Uint32(size)))
	_, err = io.ReadFull(from, frame)
	return frame, err
}
