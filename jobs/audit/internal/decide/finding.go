package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
)

// Finding is one thing that is wrong with one topic.
type Finding struct {
	Pipeline string             `json:"pipeline"`
	Kind     config.FindingKind `json:"kind"`
	Topic    string             `json:"topic"`
	// Action is the repair's next phase. Of a repaired finding it is the first.
	Action Action `json:"action"`
	// Detail gives the evidence, and what stands in the repair's way.
	Detail string `json:"detail"`
	// Done lists the phases that this run carried out.
	Done     []Action `json:"done,omitempty"`
	Repaired bool     `json:"repaired"`

	// Plan and Obstacle are for the auditor's own use. Obstacle is the part of Detail that says why the phase is withheld.
	Plan     Plan   `json:"-"`
	Obstacle string `json:"-"`
}

// Action is what one phase of a repair does.
type Action string

// The actions.
const (
	// Report leaves the finding to the operator.
	Report Action = "report"
	// Wait says that a safeguard delays the repair.
	Wait      Action = "wait"
	Provision Action = "provision"
	Configure Action = "configure"
	// Grow adds partitions, which stay unused until a Switch.
	Grow   Action = "grow"
	Switch Action = "switch"
	Move   Action = "move"
	Flag   Action = "flag"
	Delete Action = "delete"
	Adopt  Action = "adopt"
)

// Plan is what an action works with.
type Plan struct {
	// Target is the topic that a Move or a Switch leads to. A Switch may stay on its topic.
	Target string
	// Partitions is the count to Grow to, or that is in use after a Switch.
	Partitions int32
	// Tables are those to Provision, or whose pins the rules replace in a Switch.
	Tables   []change.Table
	Settings map[string]string
	// Partners are the other pipelines whose pins a Switch to more partitions changes too.
	Partners []string
}

// Subject is what stays the same about a finding through the phases of its repair.
type Subject struct {
	kind  config.FindingKind
	topic string
}

// Phase identifies one phase of a repair, which a run tries only once.
type Phase struct {
	Subject Subject
	action  Action
	target  string
}

// Phase is the finding's next phase.
func (f Finding) Phase() Phase { return Phase{Subject{f.Kind, f.Topic}, f.Action, f.Plan.Target} }

// Actionable reports whether the auditor could carry out the action now.
func (f Finding) Actionable() bool { return f.Action != Report && f.Action != Wait }

// Withheld returns the finding with Report or Wait in place of its action, and the reason.
func (f Finding) Withheld(action Action, reason string) Finding {
	f.Action, f.Detail, f.Obstacle = action, f.Detail+"; "+reason, reason
	return f
}

// ByTopic is the order in which findings are reported.
func ByTopic(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Kind, b.Kind))
}

// WithAction returns the findings that have one of the actions.
func WithAction(findings []Finding, actions ...Action) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !slices.Contains(actions, f.Action) })
}

// Due chooses for each topic the most urgent finding whose phase is allowed and not yet tried, and adds it to tried.
func Due(findings []Finding, apply config.Apply, tried map[Phase]bool) []Finding {
	var due []Finding
	busy := map[string]bool{}
	for _, kind := range config.FindingKinds() {
		for _, f := range findings {
			allowed := f.Action == Adopt || apply.Allows(kind)
			if f.Kind != kind || !f.Actionable() || !allowed || tried[f.Phase()] || busy[f.Topic] || busy[f.Plan.Target] {
				continue
			}
			due, tried[f.Phase()], busy[f.Topic] = append(due, f), true, true
			if f.Plan.Target != "" {
				busy[f.Plan.Target] = true
			}
		}
	}
	return due
}

// listed joins names, and counts those beyond the first few.
func listed(names []string) string {
	const shown = 8
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func tableList(tables []change.Table) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name.Label()
	}
	return listed(names)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
