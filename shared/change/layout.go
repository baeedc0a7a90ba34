package change

import (
	"fmt"
	"strconv"
	"strings"
)

// Layout says where each partition of a topic lies, in the partitions' order, as in "broker-a:0-2,broker-b:0-2".
// RocketMQ needs it, since it numbers a topic's queues on each broker apart. On Kafka it is empty.
type Layout string

// Slot is where one partition lies.
type Slot struct {
	Broker string
	Queue  int32
}

// LayoutOf is the inverse of Slots.
func LayoutOf(slots []Slot) Layout {
	var runs []string
	for first := 0; first < len(slots); {
		last := first
		for last+1 < len(slots) && slots[last+1] == (Slot{slots[last].Broker, slots[last].Queue + 1}) {
			last++
		}
		runs = append(runs, fmt.Sprintf("%s:%d-%d", slots[first].Broker, slots[first].Queue, slots[last].Queue))
		first = last + 1
	}
	return Layout(strings.Join(runs, ","))
}

// Slots has one for each partition. It is nil if the layout is empty or malformed.
func (l Layout) Slots() (slots []Slot) {
	for run := range strings.SplitSeq(string(l), ",") {
		broker, queues, _ := strings.Cut(run, ":")
		from, to, _ := strings.Cut(queues, "-")
		first, firstErr := strconv.ParseUint(from, 10, 30)
		last, lastErr := strconv.ParseUint(to, 10, 30)
		if firstErr != nil || lastErr != nil || last < first || len(slots)+int(last-first) >= MaxPartitions {
			return nil
		}
		for queue := first; queue <= last; queue++ {
			slots = append(slots, Slot{broker, int32(queue)})
		}
	}
	return slots
}

// First is the layout of the first so many partitions.
func (l Layout) First(partitions int32) Layout {
	slots := l.Slots()
	return LayoutOf(slots[:min(len(slots), int(partitions))])
}
