package decide

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// Check returns the findings, each with the next phase of its repair. No safeguard has vetted them yet.
func (s *Survey) Check(adopt rules.Patterns) []Finding {
	owned := s.ownedTopics()
	findings := slices.Concat(s.checkTables(owned), s.checkRoutingColumns())
	names := slices.Sorted(maps.Keys(owned))
	for _, name := range names {
		o := owned[name]
		findings = append(findings, slices.Concat(s.checkRoute(o, owned), s.checkSize(o), s.checkDrift(o), s.checkBalance(o))...)
	}
	// A topic that tables are about to come to is neither idle nor stray.
	awaited := map[string]bool{}
	for _, f := range findings {
		if f.Kind == config.Missing {
			awaited[f.Topic] = true
		} else if f.Plan.Target != f.Topic {
			awaited[f.Plan.Target] = true
		}
	}
	for _, name := range names {
		if !awaited[name] {
			findings = append(findings, s.checkIdle(owned[name])...)
		}
	}
	findings = append(findings, s.checkOutsiders(owned, awaited, adopt)...)
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return !s.Scope.Covers(f.Topic) })
	for i := range findings {
		findings[i].Pipeline = s.Settings.Pipeline
	}
	return findings
}

// checkTables finds the captured tables that have none of the pipeline's topics.
func (s *Survey) checkTables(owned map[string]*ownedTopic) []Finding {
	homeless := map[string][]change.Table{}
	for _, table := range s.Tables {
		pin, pinned := s.Ledger.Pins[table.Name]
		if s.isRouted(table.Name) {
			continue
		}
		if !pinned {
			pin.Topic = s.home(table.Name)
		}
		if o := owned[pin.Topic]; !pin.Retired && (o == nil || pinned && o.ID != pin.TopicID) {
			homeless[pin.Topic] = append(homeless[pin.Topic], table)
		}
	}
	var findings []Finding
	for name, tables := range homeless {
		f := Finding{Kind: config.Missing, Topic: name, Action: Provision, Plan: Plan{Tables: tables}}
		t, exists := s.Topics[name]
		switch lost := slices.ContainsFunc(tables, s.pinned); {
		case lost && exists:
			f.Detail = "the topic of " + tableList(tables) + " was deleted and made again, so its earlier messages are lost"
		case lost:
			f.Detail = "the topic of " + tableList(tables) + " was deleted, so its messages are lost"
		case exists:
			findings = append(findings, s.checkUnpinnedSize(t, tables)...)
			continue
		default:
			f.Detail = "no topic for " + tableList(tables)
		}
		findings = append(findings, f)
	}
	return findings
}

func (s *Survey) pinned(table change.Table) bool { return s.Ledger.Pins[table.Name].Topic != "" }

// checkOutsiders looks at the topics that the catalog lacks.
func (s *Survey) checkOutsiders(owned map[string]*ownedTopic, awaited map[string]bool, adopt rules.Patterns) []Finding {
	homes, bare := map[string]bool{}, map[string]change.TableName{}
	for _, table := range s.Tables {
		if !s.Ledger.Pins[table.Name].Retired {
			homes[s.home(table.Name)] = true
		}
		bare[s.bareNames(table.Name).Plain] = table.Name
	}
	prefix := s.Settings.Topics.Prefix
	signals := s.Settings.Signals
	if len(s.Neighbours.Sharers) > 0 { // their settings are not known
		signals = config.EverySignalTopic(prefix)
	}
	var findings []Finding
	for name := range s.Topics {
		if owned[name] != nil || awaited[name] || homes[name] || len(s.Neighbours.Sharers[name]) > 0 ||
			rules.CheckTopic(name) != nil || name == s.Settings.DeadLetterTopic || signals.SettingOf(name) != "" || s.protected(name, nil) {
			continue
		}
		f := Finding{Kind: config.Stray, Topic: name, Action: Report}
		table, isBare := bare[name]
		switch retired := s.Ledger.notes[name].Retired; {
		case !retired.IsZero():
			f.Kind = config.Resurrected
			f.Detail = fmt.Sprintf("retired at %s, and made again by someone else; a consumer does that unless it has allow.auto.create.topics=false", stamp(retired))
		case prefix != "" && isBare:
			f.Kind = config.MissingPrefix
			f.Detail = fmt.Sprintf("named after table %s, but not in the catalog, so another producer wrote it", table)
		case prefix != "" && strings.HasPrefix(name, prefix):
			f.Detail = fmt.Sprintf("has the prefix %q, but is not in the catalog", prefix)
		case prefix == "" && adopt.Match(name):
			f.Detail = "not in the catalog"
		default:
			continue
		}
		if adopt.Match(name) {
			f.Action = Adopt
		} else {
			f.Detail += "; take it in with --adopt, or add it to audit.protect"
		}
		findings = append(findings, f)
	}
	return findings
}
