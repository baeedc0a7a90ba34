package doctor

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"binrelay/shared/kafka"
)

const checkReplication = "kafka.replication"

// checkReplication takes the replicas that the missing topics would get.
func (c *cluster) checkReplication(ctx context.Context, replicas map[string]int) {
	const minimum = "min.insync.replicas"
	present := slices.DeleteFunc(slices.Sorted(maps.Keys(c.written)), func(name string) bool { return !c.existing.Has(name) })
	settings, _ := kafka.Settings(ctx, c.client, present, minimum) // a missing right is reported by its own check
	var single, unwritable, lagging []string
	for _, name := range slices.Sorted(maps.Keys(c.written)) {
		count, inSync := replicas[name], replicas[name]
		if topic, exists := c.existing[name]; exists {
			count = topic.Partitions.NumReplicas()
			inSync = count
			for _, partition := range topic.Partitions {
				inSync = min(inSync, len(partition.ISR))
				if partition.Leader < 0 {
					inSync = 0
				}
			}
		}
		least, _ := strconv.Atoi(settings[name][minimum])
		switch {
		case count > 0 && inSync < max(1, min(least, count)):
			unwritable = append(unwritable, name)
		case inSync < count:
			lagging = append(lagging, name)
		case count == 1:
			single = append(single, name)
		}
	}
	c.about(checkReplication, unwritable, "too few replicas of %s are in sync to take writes", "bring the missing brokers back")
	if len(lagging) > 0 {
		c.add(checkReplication, Warning, "replicas of "+list(lagging)+" are out of sync", "bring the missing brokers back")
	}
	if len(c.brokers) == 1 {
		c.add(checkReplication, Warning, "the cluster has one broker, and its loss would lose the messages and the position", "for production use three, with topics.replication: 3")
	} else {
		c.about(checkReplication, single, "there is only one replica of %s, so one lost broker loses messages",
			"set topics.replication for new topics, and add replicas to the others with kafka-reassign-partitions.sh")
	}
	c.pass(checkReplication, "every topic has, or will get, more than one replica")
}
