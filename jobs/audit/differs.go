package audit

import (
	"context"
	"errors"
	"slices"

	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// Resend is the action that sends again the rows in which a topic differs from its table.
const Resend Action = "resend"

// Comparer compares the tables on the topics that match with MySQL, and if repair is set repairs them. No patterns means all.
type Comparer func(ctx context.Context, topics rules.Patterns, repair bool) ([]Comparison, error)

// Comparison is what a Comparer has found for a table.
type Comparison struct {
	Topic string
	// Detail names the table, and has no key or value of a row.
	Detail string
	// Equal is about the table after any repair. Differs is also false if there is no verdict.
	Equal, Differs, Resent bool
}

// CompareWith lets the auditor find the kind differs. Call it before any run.
func (a *Auditor) CompareWith(comparer Comparer) { a.comparer = comparer }

// compares is true only if the kind is named, since a comparison reads every row.
func (o Options) compares() bool {
	return o.covers(config.Differs) || len(o.Kinds) == 0 && o.Apply.Allows(config.Differs)
}

// run compares the rows last, and without the turn of a run that repairs, since that can take hours.
func (a *Auditor) run(ctx context.Context, options Options) (findings []Finding, err error) {
	if !slices.Equal(options.Kinds, []config.FindingKind{config.Differs}) {
		findings, err = a.runOnTopics(ctx, options)
	}
	if !options.compares() || a.comparer == nil || ctx.Err() != nil {
		return findings, err
	}
	comparisons, failure := a.comparer(ctx, options.Topics, options.Apply.Allows(config.Differs))
	var own []Finding
	for _, c := range comparisons {
		f := Finding{Pipeline: a.settings.Pipeline, Kind: config.Differs, Topic: c.Topic, Action: Report, Detail: c.Detail, Repaired: c.Equal}
		if c.Differs || c.Equal {
			f.Action = Resend
		}
		if c.Resent {
			f.Done = []Action{Resend}
		}
		if !c.Equal || c.Resent {
			own = append(own, f)
		}
	}
	if failure == nil {
		// The time of the last success is that of the other kinds, whose schedule the alerts go by.
		a.remember(ctx, Options{Kinds: []config.FindingKind{config.Differs}, Topics: options.Topics}, own, false)
	}
	return append(findings, own...), errors.Join(err, failure)
}
