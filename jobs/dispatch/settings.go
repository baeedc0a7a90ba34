package dispatch

import (
	"errors"
	"fmt"

	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// checkSettings refuses what would change a message, or feed the central topic with itself.
func checkSettings(pipeline config.Pipeline) error {
	const untouched = "cannot be honoured, since the dispatcher passes messages on as they are; remove it, and set it in the program that writes them"
	topic, messages := pipeline.Dispatch.Topic, pipeline.Messages
	switch err := rules.CheckTopic(topic); {
	case topic == "":
		return errors.New("dispatch.topic is missing; name the topic that Canal or Maxwell writes to")
	case err != nil:
		return fmt.Errorf("dispatch.topic %w", err)
	case messages.DeadLetterTopic == topic:
		return errors.New("messages.dead_letter_topic is dispatch.topic, so a dead letter would be read again for ever; choose another")
	case messages.Format != config.Canal:
		return errors.New("messages.format " + untouched)
	case messages.Values != config.StringValues:
		return errors.New("messages.values " + untouched)
	case len(messages.Skip) > 0:
		return errors.New("messages.skip " + untouched)
	case len(pipeline.Transforms) > 0:
		return errors.New("transforms " + untouched)
	case len(pipeline.SignalTopics()) > 0:
		return errors.New(pipeline.SignalTopics()[0].Setting + " needs the binlog, which the dispatcher does not read; remove it")
	case messages.Pack:
		return errors.New("messages.pack " + untouched)
	}
	for i, rule := range pipeline.Topics.Rules {
		switch {
		case rule.Routes():
			return fmt.Errorf("topics.rules[%d] has outbox or {row.COLUMN}, which %s", i, untouched)
		case len(rule.Columns) > 0:
			return fmt.Errorf("topics.rules[%d].columns %s", i, untouched)
		case len(rule.DropColumns) > 0:
			return fmt.Errorf("topics.rules[%d].drop_columns %s", i, untouched)
		case pipeline.Topics.Prefix+rule.Topic == topic && rule.Topic != "":
			return fmt.Errorf("topics.rules[%d].topic is dispatch.topic, so its messages would be read again for ever; choose another", i)
		}
	}
	return nil
}
