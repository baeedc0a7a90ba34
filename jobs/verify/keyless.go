package verify

import (
	"context"
	"slices"
	"strings"

	"binrelay/shared/catalog"
	"binrelay/shared/config"
)

// spareConsumers takes out the fixes of a table without a key that rest on a count which its consumers may not share.
// Such a repair would make the topic equal, and double or delete their rows. The result says why, or is "".
func (c *check) spareConsumers(ctx context.Context, t *table, f *fixes) (cause string, err error) {
	compacted, err := c.isCompacted(ctx, t)
	if err != nil {
		return "", err
	}
	renewed, err := c.isRenewed(ctx, t)
	if err != nil {
		return "", err
	}
	skipsRepeats := slices.ContainsFunc(c.pipeline.Apply.SkipRepeats, func(r config.Repeats) bool { return r.Through > r.After && r.Concerns(t.Name) })
	var all bool
	switch {
	case compacted:
		all, cause = true, "its topic is compacted, so it does not show which rows consumers have; give the table a key"
	case skipsRepeats:
		all, cause = true, "apply.skip_repeats passes over some of its messages, so a delete of those copies would remove rows of the target"
	case renewed:
		cause = "an earlier topic of it was deleted, so consumers may have the missing rows already; `binrelay snapshot --replace` sends them safely"
	case f.history.complete == forever:
		cause = "its topic has neither its creation nor a finished snapshot, so consumers may have the missing rows already; `binrelay snapshot` finds out"
	default:
		return "", nil
	}
	f.list = slices.DeleteFunc(f.list, func(one *fix) bool { return all || one.missing })
	return "it has no key, and " + cause, nil
}

func (c *check) isCompacted(ctx context.Context, t *table) (bool, error) {
	const policy = "cleanup.policy"
	topics := c.pins.TopicsOf(t.Name)
	if len(topics) == 0 {
		return false, nil
	}
	settings, err := c.queue.Settings(ctx, topics, policy)
	return slices.ContainsFunc(topics, func(topic string) bool { return strings.Contains(settings[topic][policy], "compact") }), err
}

// isRenewed reports whether the table has had a topic that was deleted.
func (c *check) isRenewed(ctx context.Context, t *table) (bool, error) {
	mark, err := c.state.LastMark(ctx, catalog.Whole)
	if err != nil {
		return false, err
	}
	view, err := c.state.Follow().View(ctx, mark)
	for name, pin := range view.Pins {
		if name.Whole() == t.Name && (pin.Retired || view.Renewed[name] || view.Replaced[pin.TopicID]) {
			return true, err
		}
	}
	return false, err
}
