package decide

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
func (s *Survey) checkRoute(o *ownedTopic, owned map[string]*ownedTopic) []Finding {
	if undivided := s.undivided(o); len(undivided) > 0 {
		return []Finding{{
			Kind: config.Misrouted, Topic: o.Name, Action: Switch, Plan: Plan{Target: o.Name, Partitions: o.inUse, Tables: undivided},
			Detail: fmt.Sprintf("the rules route %s to several topics; earlier messages stay behind, so take a snapshot after the switch", tableList(undivided)),
		}}
	}
	first := slices.IndexFunc(o.tables, func(t change.Table) bool { return !s.atHome(t.Name, o.Name) })
	if first < 0 {
		return s.checkKeys(o)
	}
	target := s.home(o.tables[first].Name)
	leaving := slices.DeleteFunc(slices.Clone(o.tables), func(t change.Table) bool {
		return s.atHome(t.Name, o.Name) || s.home(t.Name) != target
	})
	f := Finding{
		Kind: config.Misrouted, Topic: o.Name, Plan: Plan{Target: target, Tables: leaving},
		Detail: fmt.Sprintf("the rules send %s to %s", tableList(leaving), target),
	}
	to, exists := s.Topics[target]
	shared := owned[target] != nil && len(owned[target].pins) > 0
	vacant := !exists || to.written() == 0 || owned[target] != nil && owned[target].note.CopyOf == o.ID
	switch {
	case len(leaving) == len(o.tables) && !shared && vacant:
		f.Action = Move
		if s.lacksPrefix(leaving[0].Name, o.Name) {
			f.Kind, f.Detail = config.MissingPrefix, fmt.Sprintf("lacks the prefix %q: %s", s.Settings.Topics.Prefix, f.Detail)
		}
		return []Finding{f}
	case !exists:
		f.Action = Provision
	case shared:
		f.Action, f.Plan.Partitions = Switch, owned[target].inUse
	default:
		f.Action, f.Plan.Partitions = Switch, to.Partitions
	}
	f.Detail += "; earlier messages stay behind, since one of the two topics has those of others"
	return []Finding{f}
}

func (s *Survey) checkKeys(o *ownedTopic) []Finding {
	f := Finding{Kind: config.Misrouted, Topic: o.Name, Action: Switch, Plan: Plan{Target: o.Name, Partitions: o.inUse}}
	var differences []string
	for _, table := range o.tables {
		pin := o.pins[table.Name]
		want, err := s.rekeyed(pin, table)
		switch {
		case err != nil:
			f.Action, f.Detail = Report, err.Error()
			return []Finding{f}
		case partition.Least(want.Hash) > o.inUse:
			f.Action, f.Detail = Report, fmt.Sprintf("the rules send %s to %s, but only %d partitions are in use", table.Name, want.Hash, o.inUse)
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
		f.Plan.Tables = append(f.Plan.Tables, table)
	}
	f.Detail = listed(differences)
	if len(differences) == 0 {
		return nil
	}
	return []Finding{f}
}

// rekeyed returns the pin with the key and hash of today's rules.
func (s *Survey) rekeyed(pin change.Pin, table change.Table) (change.Pin, error) {
	rule := s.Settings.Topics.For(table.Name)
	// A hash that wraps for want of partitions is put right together with their number.
	if pin.Hash != rule.HashOn(pin.Partitions, s.Settings.Hash) {
		pin.Hash = cmp.Or(rule.Hash, s.Settings.Hash)
	}
	pin.Inherited = false
	if pin.KeyFrom == "" || table.Definition == nil || table.Outbox != nil {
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
