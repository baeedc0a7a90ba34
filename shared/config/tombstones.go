package config

import (
	"errors"
	"fmt"
	"slices"

	"binrelay/shared/format/partition"
	"binrelay/shared/rules"
)

// validateTombstones refuses the settings under which a tombstone would not erase its row, or would erase others.
func (p Pipeline) validateTombstones() error {
	m := p.Messages
	partial := slices.IndexFunc(p.Topics.Rules, func(rule rules.Rule) bool { return rule.PartialKey })
	switch {
	case !m.Tombstones:
		return nil
	case p.RocketMQ.On():
		return errors.New("messages.tombstones has no effect on RocketMQ, which does not compact; remove it, and let the brokers' retention erase old messages")
	case p.Dispatch.Topic != "":
		return errors.New("messages.tombstones does not go with dispatch.topic, whose messages are passed on as they are; remove it, or have the program that writes them send tombstones")
	case m.Pack:
		return errors.New("messages.tombstones needs a key for each row, and messages.pack writes messages without one; set messages.pack: false")
	case m.Debezium.OmitTombstones:
		return errors.New("messages.tombstones contradicts messages.debezium.omit_tombstones; remove one of them")
	case slices.Contains(m.Skip, Deletes) || slices.Contains(m.Skip, Updates):
		return errors.New("messages.tombstones needs every delete, and every update that changes a key; take delete and update out of messages.skip")
	case partial >= 0:
		return fmt.Errorf("messages.tombstones does not go with topics.rules[%d].partial_key, where rows share a key and one tombstone would erase them all; send the whole primary key", partial)
	}
	for _, hash := range p.hashes() {
		if !partition.ByRow(hash) {
			return fmt.Errorf("messages.tombstones needs all of a row's messages in one partition, and the hash %s spreads them; "+
				"partition by database, table or primary_key", hash)
		}
	}
	return nil
}

// hashes lists those that the settings can give to a new pin.
func (p Pipeline) hashes() []string {
	hashes := []string{p.Topics.Hash, p.Topics.Previous.Hash}
	if p.Topics.Hash == "" {
		hashes[0] = p.Messages.Hash()
	}
	for _, rule := range slices.Concat(p.Topics.Rules, p.Topics.Previous.Rules) {
		hashes = append(hashes, rule.Hash)
	}
	return hashes
}
