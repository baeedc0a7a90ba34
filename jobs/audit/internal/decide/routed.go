package decide

import (
	"fmt"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
)

// isRouted reports whether a table has no topic of its own, but only those of its branches.
func (s *Survey) isRouted(name change.TableName) bool {
	pin, pinned := s.Ledger.Pins[name]
	return pin.Routing != nil || !pinned && s.Settings.Topics.For(name).Routes()
}

// undivided returns the tables that are pinned whole to the topic, although the rules route them.
func (s *Survey) undivided(o *ownedTopic) []change.Table {
	return slices.DeleteFunc(slices.Clone(o.tables), func(t change.Table) bool { return !s.isUndivided(t.Name) })
}

func (s *Survey) isUndivided(name change.TableName) bool {
	return name.Branch == "" && s.Settings.Topics.Routes() && s.Settings.Topics.For(name).Routes()
}

// checkRoutingColumns finds the tables that are routed by another column than the rules name.
// No repair could take the earlier rows out of the topics that they no longer belong to.
func (s *Survey) checkRoutingColumns() (findings []Finding) {
	for _, table := range s.Tables {
		pin := s.Ledger.Pins[table.Name]
		if pin.Routing == nil {
			continue
		}
		rule := s.Settings.Topics.For(table.Name)
		if rule.RoutingColumn() == "" || rule.RoutesLike(pin) {
			continue
		}
		if topics := s.Ledger.Pins.TopicsOf(table.Name); len(topics) > 0 {
			findings = append(findings, Finding{
				Kind: config.Misrouted, Topic: topics[0], Action: Report,
				Detail: fmt.Sprintf("%s is routed by the column %q, but the rules name %q; restore the rule, or start a pipeline under a new name and with other topics",
					table.Name, pin.Routing.Column, rule.RoutingColumn()),
			})
		}
	}
	return findings
}

// longRetired reports whether a retired branch has been without a row for so long that it is forgotten,
// which keeps the values that a column once had from piling up in the catalog.
func (s *Survey) longRetired(name change.TableName, pin change.Pin) bool {
	return name.Branch != "" && s.Now.Sub(s.Ledger.notes[pin.Topic].Retired) >= time.Duration(s.Settings.Audit.IdleAfter)
}
