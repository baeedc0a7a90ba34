package proxy

import (
	"bufio"
	"bytes"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"binrelay/tests/faults/remoting"
	"binrelay/tests/rig"
)

// RocketCluster is one relay's way to a name server and its brokers.
type RocketCluster struct {
	// NameServer hands out the addresses of the brokers' proxies.
	NameServer *Proxy
	// sends is read-locked for each send that a broker has got and not yet answered.
	sends sync.RWMutex
}

// RocketMQ starts the proxies. Its steps are Kafka's: a send of messages is Producing, and that of a mark Committing.
func RocketMQ(tb testing.TB, nameServer string, brokers []string, watch Watcher) *RocketCluster {
	tb.Helper()
	c := &RocketCluster{}
	speaks := func() (requests, replies reader) {
		d := &rocketDialogue{sends: &c.sends, answered: make(chan struct{}, 1)}
		return d.request, d.reply
	}
	var aliases []alias
	for _, broker := range brokers {
		p := start(tb, rig.FreeAddr(tb), broker, speaks, watch)
		aliases = append(aliases, alias{[]byte(broker), []byte(p.Addr)})
	}
	// The rig's addresses all have one length, so a frame keeps its size.
	readRoute := func(from *bufio.Reader) ([]byte, Step, error) {
		frame, err := remoting.ReadFrame(from)
		for _, a := range aliases {
			frame.Raw = bytes.ReplaceAll(frame.Raw, a.broker, a.proxy)
		}
		return frame.Raw, unremarkable, err
	}
	c.NameServer = start(tb, rig.FreeAddr(tb), nameServer, func() (requests, replies reader) { return readAvailable, readRoute }, watch)
	return c
}

// Settle returns once the brokers have answered the sends that they have got so far, also those of a killed relay.
func (c *RocketCluster) Settle() {
	c.sends.Lock()
	defer c.sends.Unlock()
}

// rocketDialogue counts on the product's one request at a time on each connection.
type rocketDialogue struct {
	sends *sync.RWMutex
	// due is the step of the next reply, unless that answers no send.
	due atomic.Pointer[Step]
	// sent says that the last request was a send. answered then gets a value, or is closed with the connection.
	sent     bool
	answered chan struct{}
}

func (d *rocketDialogue) request(from *bufio.Reader) ([]byte, Step, error) {
	const send, sendBatch, topicField = 310, 320, "b"
	if d.sent { // and passed on, or this would not be called again
		d.sends.RLock()
		<-d.answered
		d.sends.RUnlock()
	}
	frame, err := remoting.ReadFrame(from)
	d.sent = frame.Code == send || frame.Code == sendBatch
	if !d.sent {
		return frame.Raw, unremarkable, err
	}
	request, reply := Producing, Produced
	if strings.HasPrefix(frame.Fields[topicField], "_binrelay_") {
		request, reply = Committing, Committed
	}
	d.due.Store(&reply)
	return frame.Raw, request, err
}

func (d *rocketDialogue) reply(from *bufio.Reader) ([]byte, Step, error) {
	frame, err := remoting.ReadFrame(from)
	if err != nil {
		close(d.answered)
		return nil, unremarkable, err
	}
	step := d.due.Swap(nil)
	if step == nil {
		return frame.Raw, unremarkable, nil
	}
	d.answered <- struct{}{}
	return frame.Raw, *step, nil
}
