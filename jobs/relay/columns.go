package relay

import (
	"context"
	"time"

	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/queue/queues"
)

// followWithheld notes what today's rules withhold, and warns of rules that withhold less than they seem to.
func (r *Relay) followWithheld(ctx context.Context, first bool, stored change.Entries, definitions *schema.Schema, changes change.Entries) (*withheld.Tracker, error) {
	tracker, err := withheld.Load(r.pipeline.Topics, r.pipeline.Transforms, stored)
	if err != nil {
		return nil, err
	}
	if first && !tracker.Idle() {
		// Not a stop: the relay's account may lack the right, or reach Kafka only through the functions.
		if err := r.importRenames(ctx, tracker, definitions, changes); err != nil {
			r.log.Warn("if this pipeline has run under another name, check with binrelay explain that no withheld column was renamed since", "error", err)
		}
	}
	tracker.NoteAll(definitions, changes)
	const shown = 10
	for _, mistake := range tracker.Mistakes(r.pipeline.Tables, definitions) {
		r.log.Warn("a column rule does not do what it says", "cause", mistake.Detail,
			"tables", mistake.Tables[:min(len(mistake.Tables), shown)], "remedy", mistake.Remedy)
	}
	return tracker, nil
}

// importRenames learns the renames that other pipelines have seen, since one may be this pipeline under its former name.
func (r *Relay) importRenames(ctx context.Context, tracker *withheld.Tracker, definitions *schema.Schema, changes change.Entries) error {
	const limit = 25 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	q, err := queues.Open(r.pipeline)
	if err != nil {
		return err
	}
	defer q.Close()
	topics, err := q.Describe(ctx)
	if err != nil {
		return err
	}
	neighbours, err := q.State(r.pipeline.Name).Neighbours(ctx, topics.Names(), withheld.Section)
	for _, neighbour := range neighbours {
		if err := tracker.Import(neighbour.Entries, definitions, changes); err != nil {
			return err
		}
	}
	return err
}
