package leader

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/fault"
)

// inheritance is what a new leader starts from.
type inheritance struct {
	// Checkpoint is zero at a pipeline's very first start.
	checkpoint.Checkpoint
	// follows is Kafka's current mark, which is the checkpoint's unless Kafka has lost it.
	follows string
	// inRedis says that Redis holds the checkpoint.
	inRedis bool
	// unwritten is what Kafka's catalog lacks.
	unwritten change.Entries
}

// addTo gives a term's first batch what the queue's catalog lacks. At the very first start that is the pipeline's origin.
func (from inheritance) addTo(changes change.Entries) {
	maps.Copy(changes, from.unwritten)
	if from.Mark.ID == "" {
		catalog.PutOrigin(changes, time.Now())
	}
}

// inherit fences the earlier leaders, and finds the checkpoint that belongs to their last mark.
func (o *office) inherit(ctx context.Context) (inheritance, error) {
	head, err := o.route.Fence(ctx)
	if err != nil {
		return inheritance{}, err
	}
	if head.Underreplicated {
		o.log.Warn("the state topics have fewer replicas than the cluster allows, so one lost broker could lose the position; give them up to three")
	}
	for _, limit := range head.StateLimits {
		o.log.Warn("a state topic lacks a setting that binrelay prefers", "limit", limit)
	}
	saved, err := o.checkpoints.Load(ctx)
	if errors.Is(err, checkpoint.ErrDamaged) {
		o.log.Warn("ignoring the checkpoint in Redis", "error", err)
	} else if err != nil {
		return inheritance{}, err
	}
	if o.pipeline.StateInRedis() {
		return o.inheritFromRedis(head, saved)
	}
	if saved.Mark.Numbering != "" {
		return inheritance{}, fault.Permanentf("Redis has the only state of a pipeline named %s that sends to another queue; give this pipeline another name", o.pipeline.Name)
	}
	return o.inheritFromQueue(ctx, head, saved)
}

// inheritFromQueue takes the saved checkpoint only if it belongs to the queue's last mark.
func (o *office) inheritFromQueue(ctx context.Context, head change.Head, saved checkpoint.Checkpoint) (inheritance, error) {
	hasMark, hasSaved := head.Mark.ID != "", saved.Mark.ID != ""
	matches := hasSaved && saved.Mark.ID == head.Mark.ID
	if matches && !head.CatalogLost {
		return inheritance{saved, head.Mark.ID, true, change.Entries{}}, nil
	}
	entries, err := o.catalogOf(ctx, head.Mark)
	marksTopic, catalogTopic := catalog.MarksTopic(o.pipeline.Name), catalog.EntriesTopic(o.pipeline.Name)
	switch {
	case err != nil:
		return inheritance{}, err
	case matches:
		o.log.Error("the catalog topic was deleted; restoring it from Redis", "topic", catalogTopic)
	case hasSaved && !hasMark:
		o.log.Error("the marks topic was deleted; resuming from Redis, which may repeat the last changes", "topic", marksTopic)
	case head.CatalogLost || !hasMark && len(entries) > 0:
		return inheritance{}, fault.Permanentf("one of the topics %s and %s was deleted, and Redis has no checkpoint of the last mark to restore it from; "+
			"start a pipeline under a new name, from a position before the last change that consumers have", marksTopic, catalogTopic)
	default:
		if saved.Mark.Seq > head.Mark.Seq {
			o.log.Error("Kafka has lost marks that Redis has seen; resuming from Kafka's last, which may repeat changes")
		} else if hasMark {
			o.log.Info("rebuilt the checkpoint from Kafka")
		}
		progress := checkpoint.Progress{Mark: head.Mark, Position: head.Mark.Position}
		return inheritance{checkpoint.Checkpoint{Progress: progress, Entries: entries}, head.Mark.ID, false, change.Entries{}}, nil
	}
	// Make Kafka's catalog equal to the one in Redis.
	for key := range entries {
		entries[key] = nil
	}
	maps.Copy(entries, saved.Entries)
	return inheritance{saved, head.Mark.ID, true, entries}, nil
}

// catalogOf returns the catalog that belongs to the mark that Fence gave.
func (o *office) catalogOf(ctx context.Context, mark change.Mark) (change.Entries, error) {
	entries, err := o.route.Catalog(ctx)
	if err != nil {
		return nil, o.pace.reads.giveUp(err)
	}
	o.pace.reads = 0
	last := change.Head{Mark: mark}
	switch {
	case !o.pipeline.ExactlyOnce():
		// Without transactions an earlier leader can add a mark until this one has.
		last.Mark, err = o.route.Peek(ctx)
	case mark.ID == "" && len(entries) > 0:
		// A function can still commit an earlier leader's batch, and this leader's first commit then fails. But the
		// pipeline's very first batch would pass for a deleted marks topic. Peek may not show its mark yet.
		last, err = o.route.Fence(ctx)
	}
	if err != nil || last.Mark.ID != mark.ID {
		return nil, cmp.Or(err, errors.New("an earlier leader wrote a mark while the catalog was read"))
	}
	return entries, nil
}
