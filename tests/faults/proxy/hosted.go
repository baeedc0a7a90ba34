package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/tests/rig"
)

// TopicPolicy imitates what a hosted Kafka forbids.
type TopicPolicy struct {
	Allows func(setting, value string) bool
	// Refusal answers a forbidden creation. A forbidden change always gets INVALID_CONFIG.
	Refusal *kerr.Error
}

// HostedKafka puts a policy before a real broker, and returns the address to use.
// It gives a forbidden setting an unknown name, so that the broker itself refuses the request for that topic.
func HostedKafka(tb testing.TB, broker string, policy TopicPolicy) string {
	tb.Helper()
	return startKafka(tb, []string{broker}, func(Step, *Link) {}, func(d *kafkaDialogue) (requests, replies reader) {
		h := &hostedDialogue{kafkaDialogue: d, policy: policy}
		return h.request, h.reply
	})[0].Addr
}

type hostedDialogue struct {
	*kafkaDialogue
	policy TopicPolicy
	// creating has the correlation id and the version of the last CreateTopics.
	creating atomic.Pointer[[2]uint32]
}

func (h *hostedDialogue) request(from *bufio.Reader) ([]byte, Step, error) {
	frame, step, err := h.kafkaDialogue.request(from)
	if err != nil {
		return nil, step, err
	}
	key, version := kmsg.Key(binary.BigEndian.Uint16(frame[4:])), binary.BigEndian.Uint16(frame[6:])
	if key != kmsg.CreateTopics && key != kmsg.IncrementalAlterConfigs {
		return frame, step, nil
	}
	const clientIDAt, noTags = 12, 1
	body := clientIDAt + 2 + int(binary.BigEndian.Uint16(frame[clientIDAt:])) + noTags
	request := key.Request()
	request.SetVersion(int16(version))
	err = request.ReadFrom(frame[body:])
	switch request := request.(type) {
	case *kmsg.CreateTopicsRequest:
		h.creating.Store(&[2]uint32{binary.BigEndian.Uint32(frame[8:]), uint32(version)})
		for _, topic := range request.Topics {
			for i, setting := range topic.Configs {
				topic.Configs[i].Name = h.nameFor(setting.Name, *setting.Value)
			}
		}
	case *kmsg.IncrementalAlterConfigsRequest:
		for _, topic := range request.Resources {
			for i, setting := range topic.Configs {
				topic.Configs[i].Name = h.nameFor(setting.Name, *setting.Value)
			}
		}
	}
	return sized(request.AppendTo(slices.Clone(frame[:body]))), step, err
}

func (h *hostedDialogue) nameFor(setting, value string) string {
	if h.policy.Allows(setting, value) {
		return setting
	}
	return "forbidden." + setting
}

func (h *hostedDialogue) reply(from *bufio.Reader) ([]byte, Step, error) {
	frame, step, err := h.kafkaDialogue.reply(from)
	creating := h.creating.Load()
	if err != nil || creating == nil || binary.BigEndian.Uint32(frame[4:]) != creating[0] {
		return frame, step, err
	}
	const body = 4 + 4 + 1 // the size, the correlation id and no tags
	response := kmsg.CreateTopicsResponse{Version: int16(creating[1])}
	err = response.ReadFrom(frame[body:])
	for i, topic := range response.Topics {
		if topic.ErrorCode == kerr.InvalidConfig.Code {
			response.Topics[i].ErrorCode = h.policy.Refusal.Code
		}
	}
	return sized(response.AppendTo(slices.Clone(frame[:body]))), step, err
}

func sized(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

// HostedRedis imitates a proxy that inspects scripts, and returns its address. It spoils those
// that match, so that Redis refuses them. The server must not have cached them before.
func HostedRedis(tb testing.TB, target string, forbidden *regexp.Regexp) string {
	tb.Helper()
	inspect := func(from *bufio.Reader) ([]byte, Step, error) {
		chunk, step, err := readAvailable(from)
		return forbidden.ReplaceAllFunc(chunk, func(match []byte) []byte { return bytes.Repeat([]byte("'\n"), len(match))[:len(match)] }), step, err
	}
	return start(tb, rig.FreeAddr(tb), target, func() (requests, replies reader) { return inspect, readAvailable }, nil).Addr
}
