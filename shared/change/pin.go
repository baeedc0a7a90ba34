package change

import (
	"slices"
	"time"
)

// Pin fixes where a table's rows go. It overrules the rules, so that no
// changed setting moves a key. Its JSON form is stored in the catalog.
type Pin struct {
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id"`
	// Partitions is the count in use, which the topic may exceed.
	Partitions int32 `json:"partitions"`
	// Queues says where those partitions lie on RocketMQ, so that a broker that is away or new moves no key.
	Queues Layout `json:"queues,omitempty"`
	// Hash names the function that turns a key into a partition.
	Hash string `json:"hash"`
	// Key names the columns that choose the partition. With none, all rows share one.
	Key     []string  `json:"key,omitempty"`
	KeyFrom KeyOrigin `json:"key_from,omitempty"`
	// Retired says that the topic with this id is deleted, or about to be. The table's next
	// change gets a new pin by the rules, or this one back if the topic has survived.
	Retired bool `json:"retired,omitempty"`
	// Style is the topics.style that was in force, if any, which "auto" then keeps.
	Style string `json:"style,omitempty"`
	// Inherited says that the placement is that of the program whose messages the topic held.
	Inherited bool `json:"inherited,omitempty"`
	// Floor is a number that the pipeline's binrelay.seq must pass before the
	// topic is written to, since another pipeline has numbered messages there.
	Floor uint64 `json:"floor,omitempty"`
	// Gone is set from the statement that dropped or renamed the table until its name is used again.
	Gone *Departure `json:"gone,omitempty"`
	// Claimed is set in a branch's pin that was stored ahead of the branch's first change, until that change is committed.
	Claimed bool `json:"claimed,omitempty"`
	// Routing is set in the pin of a routed table. That pin has no topic, since each branch has a pin of its own.
	Routing *Routing `json:"routing,omitempty"`
}

// Departure is how a table ceased to be under its name. Its JSON form is stored.
type Departure struct {
	// At is when the statement was relayed.
	At time.Time `json:"at"`
	// RenamedTo is zero for a table that was dropped.
	RenamedTo TableName `json:"renamed_to,omitzero"`
}

// RetirementName is the name of a topic's retirement pin: the pin that a retired topic keeps, so that
// tables which were never on it also learn that it is retired. No table can have this name.
func RetirementName(topic string) TableName { return TableName{Table: topic} }

// WithoutRetired removes the tables whose topic was retired, which only a change may bring back.
func WithoutRetired(tables []Table, pins map[TableName]Pin) []Table {
	return slices.DeleteFunc(tables, func(table Table) bool { return pins[table.Name].Retired })
}

// KeyOrigin says what chose a pin's key. It is empty until the table has rows
// to send, or is found to exist at the pipeline's first start.
type KeyOrigin string

// The origins of a key.
const (
	PrimaryKey KeyOrigin = "primary"
	RuleKey    KeyOrigin = "rule"
)

// Placement is a pin that has been checked against its topic.
type Placement struct {
	Pin
	// TopicMaxBytes is the topic's max.message.bytes, or its segment.bytes if that is less.
	TopicMaxBytes int `json:"topic_max_bytes"`
}

// Order asks the ddl handler for topics.
type Order struct {
	// Tables may hold a table more than once, with its definitions in binlog order.
	Tables []Table `json:"tables"`
	// Pins are all that the pipeline has. The handler does not change the map.
	Pins Pins `json:"pins,omitempty"`
	// ByRules places unpinned tables by the rules, even if a previous program put them elsewhere.
	ByRules bool `json:"by_rules,omitempty"`
	// Style settles topics.style "auto", for an order that leaves out the pins that record it.
	Style string `json:"style,omitempty"`
	// Replays says that the leader is reading again what an earlier one has sent, whose pins Redis may have lost.
	Replays bool `json:"replays,omitempty"`
}

// Provision answers an Order.
type Provision struct {
	// Placements has one for each of the order's tables.
	Placements []Placement `json:"placements"`
	// Pins are those that are new or changed. They bind once they are in the catalog.
	Pins Pins `json:"pins,omitempty"`
	// Created names the topics that were made.
	Created []string `json:"created,omitempty"`
	// Lost names the pinned topics that were found deleted or replaced, and are restored.
	Lost []string `json:"lost,omitempty"`
	// Warnings say what could not be checked when topics were adopted.
	Warnings []string `json:"warnings,omitempty"`
}
