package leader

import (
	"context"
	"maps"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/lease"
)

// stopGrace is how long a stopping leader waits for its last batch.
const stopGrace = 5 * time.Second

// lead serves one term. It ends with ctx, with the tenure, or at the first fault.
func (c *Candidate) lead(ctx, tenure context.Context, held *lease.Lease) error {
	// Reading ends with either context. Writing outlasts ctx, to finish the batch.
	writing, stopWriting := context.WithCancel(tenure)
	defer stopWriting()
	reading, stopReading := context.WithCancel(writing)
	defer stopReading()
	defer context.AfterFunc(ctx, func() {
		stopReading()
		time.AfterFunc(stopGrace, stopWriting)
	})()

	from, err := c.inherit(reading)
	if err != nil {
		return err
	}
	opening, err := c.source.Open(reading, from.Checkpoint)
	if err != nil {
		return err
	}
	t, err := c.newTerm(writing, held, from)
	if err != nil {
		return err
	}
	defer t.saver.Stop()
	c.pace.govern(opening.Stream)
	// Once this is committed, no start of the pipeline is from "now".
	first, position := opening.Stream.Take(&change.Batch{})
	maps.Copy(first.Catalog, from.unwritten)
	maps.Copy(first.Catalog, opening.Entries)
	if err := t.placer.place(reading, change.WithoutRetired(opening.Tables, t.placer.pins), first.Catalog); err != nil {
		return err
	}
	if err := t.commit(writing, first, position); err != nil {
		return err
	}
	return t.serve(writing, reading, opening.Stream)
}

// newTerm starts a saver, which the caller must stop.
func (c *Candidate) newTerm(writing context.Context, held *lease.Lease, from inheritance) (*term, error) {
	placer, err := newPlacer(c.ddl, c.pipeline.Audit, c.log, c.monitor, from.Entries)
	if err != nil {
		return nil, err
	}
	return &term{
		route: c.route, held: held, monitor: c.monitor, log: c.log, holds: newHoldBox(c.redis, c.pipeline.Name),
		placer:  placer,
		saver:   c.checkpoints.StartSaver(writing, held, from.Checkpoint, from.inRedis, c.log),
		repeats: !c.pipeline.ExactlyOnce(),
		pace:    c.pace,
		follows: from.follows,
		mark:    change.Mark{Term: from.Mark.Term + 1, Seq: from.Mark.Seq},
	}, nil
}
