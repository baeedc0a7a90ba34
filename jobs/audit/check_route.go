package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/partition"
)

// checkRoute compares a topic's pins with the rules. It finds one difference at a time: first a topic, then the keys.
func (s *scene) checkRoute(h *holding, held map[string]*holding) []Finding {
	first := slices.IndexFunc(h.tables, func(t change.Table) bool { return !s.atHome(t.Name, h.Topic) })
	if first < 0 {
		return s.checkKeys(h)
	}
	target := s.home(h.tables[first].Name)
	leaving := slices.DeleteFunc(slices.Clone(h.tables), func(t change.Table) bool {
		return s.atHome(t.Name, h.Topic) || s.home(t.Name) != target
	})
	f := Finding{
		Kind: config.Misrouted, Topic: h.Topic, plan: plan{target: target, tables: leaving},
		Detail: fmt.Sprintf("the rules send %s to %s", tableList(leaving), target),
	}
	to, exists := s.topics[target]
	shared := held[target] != nil && len(held[target].pins) > 0
	vacant := !exists || to.written() == 0 || held[target] != nil && held[target].note.CopyOf == h.id()
	switch {
	case len(leaving) == len(h.tables) && !shared && vacant:
		if f.Action = Move; s.lacksPrefix(leaving[0].Name, h.Topic) {
			f.Kind, f.Detail = config.MissingPrefix, fmt.Sprintf("lacks the prefix %q: %s", s.pipeline.Topics.Prefix, f.Detail)
		}
		return []Finding{f}
	case !exists:
		f.Action = Provision
	case shared:
		f.Action, f.plan.partitions = Switch, held[target].inUse
	default:
		f.Action, f.plan.partitions = Switch, to.size()
	}
	f.Detail += "; earlier messages stay behind, since one of the two topics has those of others"
	return []Finding{f}
}

func (s *scene) checkKeys(h *holding) []Finding {
	f := Finding{Kind: config.Misrouted, Topic: h.Topic, Action: Switch, plan: plan{target: h.Topic, partitions: h.inUse}}
	var differences []string
	for _, table := range h.tables {
		pin := h.pins[table.Name]
		want, err := s.rekeyed(pin, table)
		switch {
		case err != nil:
			f.Action, f.Detail = Report, err.Error()
			return []Finding{f}
		case partition.Least(want.Hash) > h.inUse:
			f.Action, f.Detail = Report, fmt.Sprintf("the rules send %s to %s, but only %d partitions are in use", table.Name, want.Hash, h.inUse)
			return []Finding{f}
		case pin.Hash != want.Hash:
			differences = append(differences, fmt.Sprintf("%s is hashed as %s, not %s", table.Name, pin.Hash, want.Hash))
		case !usesKey(pin) && !usesKey(want):
			continue
		case !slices.EqualFunc(pin.Key, want.Key, strings.EqualFold):
			differences = append(differences, fmt.Sprintf("%s has %s where the rules give %s", table.Name, keyText(pin), keyText(want)))
		default:
			continue
		}
		f.plan.tables = append(f.plan.tables, table)
	}
	if f.Detail = listed(differences); len(differences) == 0 {
		return nil
	}
	return []Finding{f}
}

// rekeyed returns the pin with the key and hash of today's rules.
func (s *scene) rekeyed(pin change.Pin, table change.Table) (change.Pin, error) {
	rule := s.pipeline.Topics.For(table.Name)
	pin.Hash, pin.Inherited = cmp.Or(rule.Hash, s.pipeline.Messages.Hash()), false
	if pin.KeyFrom == "" || table.Definition == nil {
		return pin, nil
	}
	pin.Key, pin.KeyFrom = nil, ""
	return rule.WithKey(pin, table)
}

func usesKey(pin change.Pin) bool { return partition.UsesKey(pin.Hash, pin.KeyFrom) }

func keyText(pin change.Pin) string {
	if len(pin.Key) == 0 {
		return "no key"
	}
	return "the key (" + strings.Join(pin.Key, ", ") + ")"
}
