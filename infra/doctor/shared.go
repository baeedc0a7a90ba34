package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/checkup"
)

const checkShared = "shared-topics"

// layout is where a pipeline's tables go, or would go after a start, and who else writes to the cluster.
type layout struct {
	clusterID string
	pins      change.Pins
	compacted map[string]bool
	// unerasable are the tables without a primary key, if messages.tombstones is set.
	unerasable []change.TableName
	// others has the other pipelines' pins, by their names.
	others map[string]change.Pins
}

// readLayout completes the layout, whose own pins checkTopics has filled in.
func (c *cluster) readLayout(ctx context.Context) {
	const policy = "cleanup.policy"
	present := slices.DeleteFunc(slices.Sorted(maps.Keys(c.written)), func(name string) bool { return !c.existing.Has(name) })
	settings, _ := c.queue.Settings(ctx, present, policy) // a missing right is reported by its own check
	c.layout.compacted, c.layout.others = map[string]bool{}, map[string]change.Pins{}
	for name, spec := range c.written {
		if c.existing.Has(name) {
			spec.Settings = settings[name]
		}
		c.layout.compacted[name] = strings.Contains(spec.Settings[policy], "compact")
	}
	neighbours, err := c.queue.State(c.pipeline.Name).Neighbours(ctx, c.existing.Names())
	if err != nil {
		c.Skip(queueCheck(c.pipeline, checkShared), "not every other pipeline's catalog can be read: "+strings.SplitN(err.Error(), "\n", 2)[0])
	}
	for name, neighbour := range neighbours {
		c.layout.others[name] = neighbour.Pins
	}
}

// checkShared says where two rows can have one message key, or one key two partitions.
func (r *report) checkShared(check string, bareKeys bool, own layout) {
	tablesOn := map[string][]change.TableName{}
	for _, name := range slices.SortedFunc(maps.Keys(own.pins), change.TableName.Compare) {
		topic := own.pins[name].Topic
		tablesOn[topic] = append(tablesOn[topic], name)
	}
	if bareKeys {
		r.collide(check, own, "another table", "use a topic for each table, or another messages.format", func(name change.TableName) bool {
			return len(tablesOn[own.pins[name].Topic]) > 1
		})
	}
	for _, other := range slices.Sorted(maps.Keys(own.others)) {
		theirs, counts := own.others[other], map[string]int32{}
		for _, pin := range theirs {
			counts[pin.Topic] = pin.Partitions
		}
		r.collide(check, own, "pipeline "+other, "give each pipeline a topics.prefix; if that pipeline is no longer used, delete its state topics",
			func(name change.TableName) bool {
				topic := own.pins[name].Topic
				return theirs[name].Topic == topic || bareKeys && counts[topic] > 0
			})
		for _, topic := range slices.Sorted(maps.Keys(tablesOn)) {
			if count := own.pins[tablesOn[topic][0]].Partitions; counts[topic] > 0 && counts[topic] != count {
				r.Add(check, checkup.Problem,
					fmt.Sprintf("this pipeline uses %d partitions of topic %s, and pipeline %s uses %d, so one key has two partitions", count, topic, other, counts[topic]),
					"start one of the two under a new name, with its old state topics deleted and Read on the topics _binrelay.*; it then takes the count of the other")
			}
		}
	}
	var kept []checkup.Subject
	for _, name := range own.unerasable {
		if topic := own.pins[name].Topic; own.compacted[topic] {
			kept = append(kept, checkup.Subject{Name: name, Note: "topic " + topic})
		}
	}
	r.AddTables(check, checkup.Problem, kept, "no primary key is sent, so no tombstone can erase a row from the compacted topic",
		"give the table a primary key, or its topic cleanup.policy=delete")
	r.Pass(check, "no two tables or pipelines can write the same key to a topic")
}

func (r *report) collide(check string, own layout, with, remedy string, collides func(change.TableName) bool) {
	byCompaction := map[bool][]checkup.Subject{}
	for _, name := range slices.SortedFunc(maps.Keys(own.pins), change.TableName.Compare) {
		if collides(name) {
			topic := own.pins[name].Topic
			byCompaction[own.compacted[topic]] = append(byCompaction[own.compacted[topic]], checkup.Subject{Name: name, Note: "topic " + topic})
		}
	}
	remedy += "; or make sure that the primary keys' values never overlap"
	r.AddTables(check, checkup.Problem, byCompaction[true], "keys can collide with those of "+with+", and compaction would then erase a row", remedy)
	r.AddTables(check, checkup.Warning, byCompaction[false], "keys can collide with those of "+with+", so a consumer may take two rows for one", remedy)
}
