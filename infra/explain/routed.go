package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// Branch is the topic of one value of a table's routing column.
type Branch struct {
	Value      string `json:"value"`
	Topic      string `json:"topic"`
	Partitions int32  `json:"partitions"`
}

// route describes a routed table, whose placement has no topic.
func (t *Table) route(pins change.Pins, rule rules.Rule, formatHash string) {
	t.Routing, t.Pinned = t.pin.Routing, pins[t.TableName].Routing != nil
	t.Topic, t.Partitions, t.Hash = rule.TopicNames(t.TableName).Plain, rule.Partitions, cmp.Or(rule.Hash, formatHash)
	if !rule.RoutesLike(t.pin) {
		t.Overruled = append(t.Overruled, "topic "+t.Topic)
	}
	for _, name := range pins.Branches()[t.TableName] {
		if pin := pins[name]; !pin.Retired {
			t.Branches = append(t.Branches, Branch{name.Branch, pin.Topic, pin.Partitions})
		}
	}
	if t.Routing.Column != "" {
		t.Notes = append(t.Notes, fmt.Sprintf("each value of column %q gets a topic with its first row", t.Routing.Column))
	}
	if outbox := t.Routing.Outbox; outbox != nil {
		parts := []string{fmt.Sprintf("it is an outbox: an insert is an event with the key %q, the value %q", outbox.Key, outbox.Payload)}
		for _, header := range slices.Sorted(maps.Keys(outbox.Headers)) {
			parts = append(parts, fmt.Sprintf("the header %s from %q", header, outbox.Headers[header]))
		}
		t.Notes = append(t.Notes, strings.Join(parts, ", "))
	}
}
