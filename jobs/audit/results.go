package audit

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/jobs/audit/internal/observe"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/lease"
	"binrelay/shared/queue"
)

// Source is what the auditor needs of the pipeline's database.
type Source = observe.Source

// Finding is one thing that is wrong with one topic.
type Finding = decide.Finding

// Action is what one phase of a repair does.
type Action = decide.Action

// Event is a phase that the auditor carried out.
type Event = decide.Event

// Pending is a repair that was begun and is not finished.
type Pending = decide.Pending

// The actions.
const (
	Report    = decide.Report
	Wait      = decide.Wait
	Provision = decide.Provision
	Configure = decide.Configure
	Grow      = decide.Grow
	Switch    = decide.Switch
	Move      = decide.Move
	Flag      = decide.Flag
	Delete    = decide.Delete
	Adopt     = decide.Adopt
)

// History returns the last phases that were carried out, oldest first.
func (a *Auditor) History(ctx context.Context) ([]Event, error) {
	ctx, cancel := context.WithTimeout(ctx, observe.Timeout)
	defer cancel()
	l, err := a.tools.Observer.Ledger(ctx, catalog.Settled)
	return l.History(), a.tools.Queue.Explain(err)
}

// ListPending reads the pending repairs from a catalog, given the cluster's topics.
func ListPending(entries change.Entries, topics queue.Topics, settings config.Audit) ([]Pending, error) {
	l, err := decide.DecodeLedger(entries)
	if err != nil {
		return nil, err
	}
	return l.Pending(topics, settings), nil
}

// Outcome is what the last audits left. Its JSON form is stored in Redis, for each kind of finding.
type Outcome struct {
	// Time is that of the latest audit. It is zero if Redis knows of none.
	Time     time.Time `json:"time,omitzero"`
	Findings []Finding `json:"findings"`
}

func outcomeKey(pipeline string) string { return lease.Key(pipeline, "findings") }

// remember keeps the findings that remain, for binrelay status and the metrics.
// What earlier runs found of other kinds, and on other topics, stays.
func (a *Auditor) remember(ctx context.Context, options Options, findings []Finding, succeeded bool) {
	now, figures := time.Now().UTC(), map[string]string{}
	var err error
	if len(options.Topics) > 0 {
		var last Outcome
		last, err = LastOutcome(ctx, a.redis, a.settings.Pipeline)
		findings = append(slices.DeleteFunc(last.Findings, func(f Finding) bool { return options.Topics.Match(f.Topic) }), findings...)
	} else if succeeded {
		figures[successField] = strconv.FormatInt(now.Unix(), 10)
	}
	outcomes := map[string]string{}
	for _, kind := range slices.DeleteFunc(config.FindingKinds(), func(kind config.FindingKind) bool { return !options.covers(kind) }) {
		remaining := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Kind != kind || f.Repaired })
		outcomes[string(kind)], figures[findingsField+string(kind)] = string(catalog.Seal(Outcome{now, remaining})), strconv.Itoa(len(remaining))
	}
	if err == nil {
		_, err = a.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			pipe.HSet(ctx, outcomeKey(a.settings.Pipeline), outcomes)
			pipe.HSet(ctx, figuresKey(a.settings.Pipeline), figures)
			return nil
		})
	}
	if err != nil {
		a.tools.Log.Warn("cannot save the findings for binrelay status and the metrics", "error", lease.Explain(a.redis, err))
	}
}

// LastOutcome returns the findings that remained when each kind was last looked for.
func LastOutcome(ctx context.Context, client redis.UniversalClient, pipeline string) (Outcome, error) {
	kinds, err := client.HVals(ctx, outcomeKey(pipeline)).Result()
	all := Outcome{Findings: []Finding{}}
	for _, sealed := range kinds {
		own, _ := catalog.Unseal[Outcome]([]byte(sealed)) // a value that cannot be decoded counts as lost
		all.Findings = append(all.Findings, own.Findings...)
		if own.Time.After(all.Time) {
			all.Time = own.Time
		}
	}
	slices.SortFunc(all.Findings, decide.ByTopic)
	return all, lease.Explain(client, err)
}
