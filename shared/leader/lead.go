package leader

import (
	"context"
	"maps"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/lease"
	"binrelay/shared/routing"
	"binrelay/shared/transform/transforms"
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
	if err := catalog.TrimHistory(from.unwritten, from.Entries); err != nil {
		return err
	}
	if from.Mark.Paused() {
		return c.leadPaused(writing, reading, from)
	}
	opening, err := c.source.Open(reading, from.Checkpoint)
	if err != nil {
		return err
	}
	chain, err := transforms.OpenLogging(c.pipeline, from.Entries, c.log)
	if err != nil {
		return err
	}
	journal, err := catalog.JournalOf(from.Entries)
	if err != nil {
		return err
	}
	t, err := c.newTerm(writing, held, from, c.ddl)
	if err != nil {
		return err
	}
	defer t.saver.Stop()
	t.source, t.transforms, t.router = opening, chain, routing.New(c.pipeline.Topics, c.log)
	t.lastStatement = journal.Last()
	c.pace.govern(opening.Limit)
	// Once this is committed, no start of the pipeline is from "now".
	first, position := opening.Stream.Take(&change.Batch{})
	from.addTo(first.Catalog)
	maps.Copy(first.Catalog, opening.Entries)
	existing, err := chain.Apply(&change.Batch{Tables: opening.Tables, Catalog: first.Catalog, Mark: from.Mark})
	if err != nil {
		return err
	}
	first.Catalog = existing.Catalog
	if err := t.placeExisting(reading, existing); err != nil {
		return err
	}
	if err := t.commit(writing, first, position); err != nil {
		return err
	}
	log := c.log.With("term", t.mark.Term)
	return t.serve(writing, reading, func() {
		c.onTrial.Store(false)
		c.monitor.set(Leading, nil)
		log.Info("leading")
	})
}
