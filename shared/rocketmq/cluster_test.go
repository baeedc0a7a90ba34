package rocketmq

import (
	"fmt"
	"testing"
)

func TestPartsAreListedAsByJavasProducer(t *testing.T) {
	for order, want := range map[string]string{"": "a:4 b10:4 b2:4 ", "b2:4;a:2;": "b10:0 b2:4 a:2 "} {
		parts := []TopicConfig{{Broker: "b2", WriteQueues: 4}, {Broker: "a", WriteQueues: 4}, {Broker: "b10", WriteQueues: 4}}
		sortParts(parts, order)
		var got string
		for _, part := range parts {
			got += fmt.Sprintf("%s:%d ", part.Broker, part.WriteQueues)
		}
		if got != want {
			t.Errorf("order %q: got %q, want %q", order, got, want)
		}
	}
}
