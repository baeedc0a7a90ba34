package ddl

import (
	"context"
	"errors"
	"maps"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/signal"
	"binrelay/shared/queue"
)

// checkSignals refuses a pin, old or new, on a topic that is kept for heartbeats or the like.
func (p *plan) checkSignals(signals config.SignalTopics) error {
	if len(signals) == 0 {
		return nil
	}
	pins := change.Pins{}
	maps.Copy(pins, p.order.Pins)
	for i, pin := range p.pins {
		pins[p.order.Tables[i].Name] = pin
	}
	for name, pin := range pins {
		if setting := signals.SettingOf(pin.Topic); setting != "" {
			return fault.Permanentf("table %q has the topic %s, which %s needs; turn that setting off "+
				"until you have given the table another topic in topics.rules, and binrelay audit has moved it there", name, pin.Topic, setting)
		}
	}
	return nil
}

// checkOthersSignals refuses to write rows to a topic that has another pipeline's signals, or signals to one that has its rows.
func (h *Handler) checkOthersSignals(ctx context.Context, p *plan, existing queue.Topics) error {
	adopted, doubtful := p.adopted(existing, nil), queue.Topics{}
	for _, topic := range config.EverySignalTopic(h.topics.Prefix) {
		if adopted.Has(topic.Name) || existing.Has(topic.Name) && h.signals.Of(topic.Setting) != "" {
			doubtful[topic.Name] = existing[topic.Name]
		}
	}
	if len(doubtful) == 0 {
		return nil
	}
	lasts, err := inspect(ctx, h.queue, doubtful, func(ctx context.Context, partitions []queue.Partition) (*change.Record, error) {
		for _, partition := range partitions {
			last, err := partition.Last(ctx)
			if last != nil || err != nil && !errors.Is(err, queue.ErrDenied) && !errors.Is(err, queue.ErrTrimmed) {
				return last, err
			}
		}
		return &change.Record{}, nil
	})
	for name, last := range lasts {
		if last == nil || last.Pipeline() == "" || last.Pipeline() == h.name {
			continue
		}
		switch isSignal := slices.ContainsFunc(last.Headers, func(header change.Header) bool { return header.Key == signal.Header }); {
		case isSignal && adopted.Has(name):
			return fault.Permanentf("table %q would get topic %s, which pipeline %q uses for %s; give the table another topic in topics.rules",
				p.topics[name].table, name, last.Pipeline(), config.EverySignalTopic(h.topics.Prefix).SettingOf(name))
		case !isSignal && !adopted.Has(name):
			return fault.Permanentf("%s needs topic %s, which has the rows of pipeline %q; turn that setting off, or choose another topics.prefix",
				h.signals.SettingOf(name), name, last.Pipeline())
		}
	}
	return err
}
