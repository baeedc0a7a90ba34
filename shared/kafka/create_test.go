package kafka_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/kafka"
	"binrelay/tests/assert"
)

func TestATopicThatIsRefusedCostsTheOthersNoRoom(t *testing.T) {
	const mostBytes, mostPartitions = 8 << 20, 10
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	assert.NoError(t, err)
	defer cluster.Close()
	room := make(chan int, 2)
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(asked kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		request, _ := asked.(*kmsg.CreateTopicsRequest)
		response := &kmsg.CreateTopicsResponse{Version: request.Version}
		for _, topic := range request.Topics {
			answer, bytes := kmsg.CreateTopicsResponseTopic{Topic: topic.Topic}, 0
			for _, setting := range topic.Configs {
				bytes, _ = strconv.Atoi(*setting.Value)
			}
			if bytes > mostBytes || topic.NumPartitions > mostPartitions {
				answer.ErrorCode = kerr.PolicyViolation.Code
			} else if !request.ValidateOnly {
				room <- bytes
			}
			response.Topics = append(response.Topics, answer)
		}
		return response, nil, true
	})
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	assert.NoError(t, err)
	defer client.Close()

	preferred := map[string]string{"max.message.bytes": strconv.Itoa(2 * mostBytes)}
	created, err := kafka.Create(t.Context(), client, []kafka.Spec{
		{Name: "wide", Partitions: mostPartitions + 1, Preferred: preferred}, {Name: "narrow", Partitions: 1, Preferred: preferred},
	})
	assert.Equal(t, errors.Is(err, kerr.PolicyViolation), true)
	assert.Equal(t, created, []string{"narrow"})
	assert.Equal(t, <-room, mostBytes)
}
