package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/wait"
)

const giveKey = "give it a primary key, or a unique key of NOT NULL columns that are sent"

// longestStall is how long a round keeps its transaction open while the leader takes no batch.
const longestStall = time.Minute

var (
	errStalled = errors.New("the relay sends nothing")
	// errVoid ends a round that must be made again, for no fault.
	errVoid = errors.New("the round is void")
)

// passes sends a table without a key, in as many rounds as it takes. It is good for one definition.
type passes struct {
	*copier
	name    change.TableName
	printer *printer
	// queue is open during a round.
	queue queue.Queue
	// todo has the present round's task last.
	todo []task
	// clearing is set from the first round of deletes on.
	clearing *catalog.Clearing
}

// newPasses refuses what cannot be counted.
func (c *copier) newPasses() (*passes, error) {
	name := c.window.job.name
	if len(c.stream.pipeline.Messages.Skip) > 0 {
		return nil, fault.Permanentf("it has no key, and messages.skip leaves out changes without which its rows cannot be counted; %s", giveKey)
	}
	if err := checkCountable(c.progress().Where, c.definition, c.stream.pipeline.Messages); err != nil {
		return nil, err
	}
	engine, err := c.reader.Value("SELECT engine FROM information_schema.tables WHERE table_schema = ? AND table_name = ?", name.Database, name.Table)
	if err != nil {
		return nil, err
	}
	if engine != "InnoDB" {
		return nil, fault.Permanentf("it has no key, and its engine %s has no consistent reads; make it InnoDB, or %s", engine, giveKey)
	}
	printer, err := newPrinter(c.stream.pipeline, change.Table{Name: name, Definition: c.definition})
	return &passes{copier: c, name: name, printer: printer, todo: []task{{}}}, err
}

// next makes one round.
func (p *passes) next(ctx context.Context) (err error) {
	at := p.progress()
	if at.State.Ended() {
		wait.For(ctx, lookPause) // until the leader closes the window
		return nil
	}
	if err := p.checkAwake(); err != nil {
		return err
	}
	if p.queue, err = queues.Open(p.stream.pipeline); err != nil {
		return err
	}
	defer p.queue.Close()
	r := &round{task: p.todo[len(p.todo)-1], clears: at.Replace && at.Cleared == nil, values: map[fingerprint]value{}}
	if r.printer, err = newPrinter(p.stream.pipeline, p.printer.table); err != nil {
		return err
	}
	if r.clears && p.clearing == nil {
		if err := p.beginClearing(ctx); err != nil {
			return err
		}
	}
	p.stream.locked(func() { p.window.round, p.window.floor = r, p.window.last().number })
	err = p.makeRound(ctx, r)
	p.stream.update(func(plan *plan) {
		p.window.round, p.window.waiting = nil, nil
		p.todo = slices.Concat(p.todo[:len(p.todo)-1], r.shed, []task{r.task})
		if err == nil && !r.spoiled && p.window.reshaped == p.reshaped {
			p.conclude(r, plan)
		}
	})
	switch {
	case r.partial:
		return fault.Permanentf("it has no key, and a change was logged without all its columns; write to it with binlog_row_image=FULL, or %s", giveKey)
	case errors.Is(err, errVoid):
		wait.For(ctx, lookPause)
		return nil
	}
	return err
}

func (p *passes) beginClearing(ctx context.Context) error {
	topics, err := p.survey(ctx)
	if err != nil {
		return p.queue.Explain(err)
	}
	p.stream.locked(func() { p.clearing = &catalog.Clearing{Seq: p.window.seq, Expired: topics.expired()} })
	return nil
}

// conclude replaces a finished round's task by what it leaves to do.
func (p *passes) conclude(r *round, plan *plan) {
	j, owed := p.window.job, r.owed()
	if j.State.Ended() {
		return
	}
	p.todo = p.todo[:len(p.todo)-1]
	j.Unsettled, plan.unsaved[j] = len(owed), true
	switch {
	case len(owed) > 0:
		p.todo = append(p.todo, task{r.share, owed})
	case len(p.todo) > 0:
	case r.clears:
		p.todo, j.Cleared = []task{{}}, p.clearing
		if j.Filter == "" { // the first release would take any other for a whole snapshot
			j.Seq = p.clearing.Seq
		}
	default:
		plan.end(j, catalog.SnapshotDone, "")
	}
}

// makeRound reads the table in one transaction, which it ends unless the error ends the session.
func (p *passes) makeRound(ctx context.Context, r *round) error {
	passed, err := p.openView(ctx)
	var futile bool
	p.stream.locked(func() { futile = r.isFutile() })
	if err == nil && futile {
		err = errVoid
	}
	if errors.Is(err, errVoid) {
		_, ended := p.reader.Query("COMMIT")
		if ended != nil {
			return ended
		}
	}
	if err != nil {
		return err
	}
	if !r.clears {
		err = p.compare(ctx, r)
	}
	if err == nil {
		err = p.sendRows(ctx, r, passed)
	}
	if err != nil {
		p.hangUp()
		return err
	}
	_, err = p.reader.Query("COMMIT")
	return err
}

// openView begins a consistent read between two watermarks, and returns once the round is anchored.
func (p *passes) openView(ctx context.Context) (passed func(json.RawMessage) bool, err error) {
	var anchor *chunk
	for anchor, err = p.begin(); anchor == nil && err == nil && wait.For(ctx, lookPause); {
		anchor, err = p.begin()
	}
	if anchor == nil {
		return nil, errors.Join(err, ctx.Err())
	}
	// The SELECT takes the table's metadata lock, so no DDL comes between the view and the scans.
	for _, statement := range []string{"START TRANSACTION WITH CONSISTENT SNAPSHOT", "SELECT 1 FROM " + database.QuoteTable(p.name) + " LIMIT 0"} {
		if _, err := p.reader.Query(statement); err != nil {
			return nil, err
		}
	}
	if anchor.passed, err = p.access.High(p.reader.Conn); err != nil {
		return nil, err
	}
	anchor.reshaped, p.pace.lastRows = p.reshaped, 0
	return anchor.passed, p.offer(ctx, anchor)
}

// offer returns nil once the chunk is sent.
func (p *passes) offer(ctx context.Context, next *chunk) error {
	if p.submit(ctx, next) == sent {
		return nil
	}
	if err := errors.Join(ctx.Err(), p.checkAwake()); err != nil {
		return err
	}
	return errVoid
}

// compare counts the topic's rows, and checks that the view has them. One that it lacks
// may be a row that is now written otherwise, as after an ALTER, and would be sent twice.
func (p *passes) compare(ctx context.Context, r *round) error {
	topics, err := p.survey(ctx)
	if err == nil {
		err = topics.count(ctx, r)
	}
	if err != nil {
		return p.queue.Explain(err)
	}
	var strays int
	p.stream.locked(func() { strays = r.strays() })
	if strays == 0 || r.only != nil {
		return nil
	}
	err = p.eachRow(func(_ change.Row, f fingerprint) error {
		p.stream.locked(func() { r.find(f) })
		return p.checkAwake()
	})
	p.stream.locked(func() { strays = r.strays() })
	if err == nil && strays > 0 {
		return uncountable(fmt.Sprintf("its topic has %d rows that the table lacks, or now has with other values", strays))
	}
	return err
}

// eachRow visits the view's rows that the table's filter admits.
func (p *passes) eachRow(visit func(change.Row, fingerprint) error) error {
	return p.table.Each(func(row change.Row) error {
		if treatment := p.definition.Treatment; treatment != nil && !treatment.Admits(row) {
			return nil
		}
		f, whole := p.printer.ofRow(row)
		if !whole {
			return fault.Permanentf("it has no key, and a row of it cannot be written as a message; %s", giveKey)
		}
		return visit(row, f)
	})
}

// sendRows hands the view's rows to the window in chunks. Which of them are sent is decided there.
func (p *passes) sendRows(ctx context.Context, r *round, passed func(json.RawMessage) bool) error {
	var wanted task
	p.stream.locked(func() { r.phase, wanted = sending, r.task })
	var next *chunk
	var limit database.Limit
	flush := func() error {
		full := next
		next, full.speed = nil, p.pace.count(full.Rows, len(full.cells.Text))
		if err := full.checkSize(p.stream.pipeline.Messages); err != nil {
			return err
		}
		return p.offer(ctx, full)
	}
	err := p.eachRow(func(row change.Row, f fingerprint) error {
		if !wanted.has(f) {
			return nil
		}
		if next == nil {
			p.spare.Truncate(0)
			next = &chunk{cells: p.spare, definition: p.definition, meets: p.meets, reshaped: p.reshaped, passed: passed, outcome: make(chan outcome, 1)}
			limit = p.nextLimit()
		}
		next.cells.AppendCells(row, 0, len(p.definition.Columns))
		next.Rows, next.fingerprints = next.Rows+1, append(next.fingerprints, f)
		if next.Rows < limit.Rows && len(next.cells.Text) < limit.Bytes {
			return nil
		}
		return flush()
	})
	if err != nil || next == nil {
		return err
	}
	return flush()
}

// sendCounted is send for a chunk of a round. The round's first chunk has no rows, and anchors it.
func (w *window) sendCounted(c *chunk, batch *change.Batch, p *plan) {
	r, j, now := w.round, w.job, time.Now().Unix()
	if r.phase == opening {
		r.anchorAt(w.seq, c.low)
		return
	}
	kind := change.Insert
	if r.clears {
		kind = change.Delete
	}
	for i, f := range c.fingerprints {
		first := i * len(c.definition.Columns)
		if !c.wants(first) {
			continue
		}
		for range r.meet(f) {
			batch.Changes = append(batch.Changes, change.Change{Kind: kind, Snapshot: true, Joined: len(batch.Changes) > 0, Index: int32(first), Time: now})
		}
	}
	c.fill(batch, j.name)
	c.paced = len(batch.Changes)
	if !r.clears {
		j.Sent += int64(len(batch.Changes))
	}
	if !r.clears && r.only == nil {
		j.Rows += int64(c.Rows)
	}
	j.Speed, j.Reason, p.unsaved[j] = c.speed, "", true
}

// checkAwake fails if the leader has long taken no batch, as when it is paused.
func (c *copier) checkAwake() error {
	if time.Since(time.Unix(c.stream.takenAt.Load(), 0)) > longestStall {
		return errStalled
	}
	return nil
}
