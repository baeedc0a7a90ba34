package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/lease"
	"binrelay/shared/queue"
)

// Pending is a repair that was begun and is not finished.
type Pending struct {
	Topic string `json:"topic"`
	// Action is the step that remains.
	Action Action `json:"action"`
	Detail string `json:"detail"`
}

// ListPending reads the pending repairs from a catalog, given the cluster's topics.
func ListPending(entries change.Entries, topics queue.Topics, settings config.Audit) ([]Pending, error) {
	l, err := decodeLedger(entries)
	if err != nil {
		return nil, err
	}
	inUse := map[string]int32{}
	for _, pin := range l.pins {
		if !pin.Retired {
			inUse[pin.TopicID] = pin.Partitions
		}
	}
	pending := []Pending{}
	for _, name := range topics.Names() {
		topic := topics[name]
		add := func(action Action, format string, args ...any) {
			pending = append(pending, Pending{name, action, fmt.Sprintf(format, args...)})
		}
		id, n := topic.ID, l.notes[name]
		if used := inUse[id]; 0 < used && used < topic.Partitions {
			add(Switch, "has %d partitions, of which %d are in use", topic.Partitions, used)
		}
		switch {
		case n.TopicID != id:
		case !n.Retired.IsZero():
			add(Delete, "was retired at %s, and still exists", stamp(n.Retired))
		case n.Flag != nil:
			add(Delete, "was flagged at %s, and may be deleted from %s if it stays idle", stamp(n.Flag.At), stamp(n.Flag.At.Add(time.Duration(settings.Grace))))
		case n.CopyOf != "" && inUse[id] == 0 && len(n.Left) == 0:
			add(Move, "is the target of a move that has not finished")
		}
	}
	return pending, nil
}

// Outcome is what the last audits left. Its JSON form is stored in Redis, for each kind of finding.
type Outcome struct {
	// Time is that of the latest audit. It is zero if Redis knows of none.
	Time     time.Time `json:"time,omitzero"`
	Findings []Finding `json:"findings"`
}

func outcomeKey(pipeline string) string { return lease.Key(pipeline, "findings") }

// remember keeps the findings that remain, for onlookers. No kinds means all.
func (a *Auditor) remember(ctx context.Context, kinds []config.FindingKind, findings []Finding) {
	if len(kinds) == 0 {
		kinds = config.FindingKinds()
	}
	var fields []string
	for _, kind := range kinds {
		remaining := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Kind != kind || f.Repaired })
		fields = append(fields, string(kind), string(catalog.Seal(Outcome{time.Now().UTC(), remaining})))
	}
	if err := a.redis.HSet(ctx, outcomeKey(a.pipeline.Name), fields).Err(); err != nil {
		a.log.Warn("cannot save the findings for binrelay status", "error", lease.Explain(a.redis, err))
	}
}

// LastOutcome returns the findings that remained when each kind was last looked for.
func LastOutcome(ctx context.Context, client redis.UniversalClient, pipeline string) (Outcome, error) {
	kinds, err := client.HVals(ctx, outcomeKey(pipeline)).Result()
	all := Outcome{Findings: []Finding{}}
	for _, sealed := range kinds {
		own, _ := catalog.Unseal[Outcome]([]byte(sealed)) // unreadable is as good as lost
		if all.Findings = append(all.Findings, own.Findings...); own.Time.After(all.Time) {
			all.Time = own.Time
		}
	}
	slices.SortFunc(all.Findings, byTopic)
	return all, lease.Explain(client, err)
}
