package snapshot

import (
	"context"
	"errors"
	"strconv"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/fault"
	"binrelay/shared/leader"
	"binrelay/shared/wait"
)

const (
	// retryPause follows a transient fault, and lookPause a read that brought nothing.
	retryPause, lookPause = time.Second, 50 * time.Millisecond
)

// copier reads one table, a chunk at a time, while the previous chunk commits.
type copier struct {
	stream *stream
	access leader.TableAccess
	// window is shared with the leader. Apart from its context and its table's name, use it only within stream.locked or stream.update.
	window *window
	pace   pace

	reader *database.Reader
	// table is nil until prepare has run. It and definition are valid while window.reshaped equals reshaped.
	table      *database.Table
	definition *change.Definition
	reshaped   int

	// meets is the snapshot's condition, and passes is set if the table has no key. Both are prepared with table.
	meets  func(change.RowChange) bool
	passes *passes

	spare change.Cells
	// repaid says that the last read was for owed keys. Such reads take turns with reads of new rows.
	repaid bool
	// settled is the time before which changes count as visible, on a server that cannot tell what SELECT sees.
	settled time.Time
}

// run returns when the snapshot or ctx has ended.
func (c *copier) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(c.window.open, stop)()
	defer c.hangUp()
	for ctx.Err() == nil && c.window.open.Err() == nil {
		if err := c.copyChunk(ctx); err != nil && ctx.Err() == nil {
			c.hangUp()
			c.report(err)
			wait.For(ctx, retryPause)
		}
	}
}

func (c *copier) hangUp() {
	if c.reader != nil {
		c.reader.Close()
	}
	c.reader, c.table = nil, nil
}

func (c *copier) report(err error) {
	c.stream.update(func(p *plan) {
		switch j := c.window.job; {
		case j.State.Ended():
		case fault.IsPermanent(err) || errors.Is(err, errNeedsExactlyOnce):
			p.end(j, catalog.SnapshotFailed, err.Error())
		case j.Reason == "":
			p.log.Warn("snapshot is held up, and will try again", "table", j.name.String(), "error", err)
			j.Reason, p.unsaved[j] = err.Error(), true
		}
	})
}

func (c *copier) copyChunk(ctx context.Context) (err error) {
	if !allowsSnapshots(c.stream.pipeline) {
		return errNeedsExactlyOnce
	}
	if c.reader == nil {
		if c.reader, err = c.access.Direct().Open(ctx); err != nil {
			return err
		}
	}
	next, err := c.begin()
	if next == nil {
		wait.For(ctx, lookPause)
		return err
	}
	err = c.read(ctx, next)
	if err == nil && c.passes != nil {
		return nil
	}
	if err != nil {
		if next.failure = permanent(err); next.failure == nil {
			return err
		}
		c.hangUp()
		if c.reader, err = c.access.Direct().Open(ctx); err != nil {
			return err
		}
	}
	if next.passed, err = c.access.High(c.reader.Conn); err != nil {
		return err
	}
	c.submit(ctx, next)
	return nil
}

// begin sets the low watermark. It returns nil if it is too early to read.
func (c *copier) begin() (next *chunk, err error) {
	now := time.Now()
	visible, certain, err := c.access.Low(c.reader.Conn)
	if err == nil && !certain {
		err = c.settle(now)
	}
	if err != nil {
		return nil, err
	}
	c.stream.locked(func() {
		if c.window.narrow(func(s stop) bool { return (certain || s.at.Before(c.settled)) && visible(s.position) }) {
			c.spare.Truncate(0)
			next = &chunk{cells: c.spare, low: c.window.stops[0].number, reshaped: c.window.reshaped, outcome: make(chan outcome, 1)}
		}
	})
	return next, nil
}

// settle moves settled forward to snapshot.window ago, or less far while a semi-synchronous commit waits.
func (c *copier) settle(now time.Time) error {
	delay, err := semiSyncDelay(c.reader.Conn)
	if settled := now.Add(-time.Duration(c.stream.pipeline.Snapshot.Window) - delay); err == nil && settled.After(c.settled) {
		c.settled = settled
	}
	return err
}

// submit hands the chunk to the window, waits until it is sent or given up, and then waits for the throttle.
func (c *copier) submit(ctx context.Context, next *chunk) (result outcome) {
	var inRound bool
	c.stream.update(func(*plan) { c.window.waiting, inRound = next, c.window.round != nil })
	// Keep waking the leader, because uncaptured traffic can move the stream past the high watermark without a signal.
	for pause := time.Millisecond; ; pause = min(2*pause, lookPause) {
		select {
		case <-ctx.Done():
			return void
		case <-time.After(pause):
			if inRound && c.checkAwake() != nil {
				return void
			}
			c.access.Wake()
			continue
		case result = <-next.outcome:
			c.spare = next.cells
			if inRound {
				c.pace.lastRows = next.paced // a new leader is not slowed by the rows that were sent already
			}
			if result == crowded {
				c.pace.shrink()
			}
			if result != sent || next.repaid > 0 {
				wait.For(ctx, lookPause)
			}
		}
		for ctx.Err() == nil && c.pace.delay(c.progress().Limit) > 0 {
			wait.For(ctx, min(lookPause, c.pace.delay(c.progress().Limit)))
		}
		return result
	}
}

func (c *copier) progress() (now catalog.Snapshot) {
	c.stream.locked(func() { now = c.window.job.Snapshot })
	return now
}

// semiSyncDelay returns how long the server may now be hiding a logged transaction while it
// waits for a replica: its semi-synchronous timeout, or 0 if no transaction waits.
func semiSyncDelay(conn *database.Conn) (time.Duration, error) {
	// Ask twice, since one query could fall between the waits of two transactions.
	for range 2 {
		waiting, err := largest(conn, "SHOW GLOBAL STATUS LIKE 'Rpl\\_semi\\_sync\\_%\\_wait\\_sessions'")
		if err != nil {
			return 0, err
		}
		if waiting > 0 {
			const forEver = uint64(365 * 24 * time.Hour / time.Millisecond)
			timeout, err := largest(conn, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('rpl_semi_sync_master_timeout', 'rpl_semi_sync_source_timeout')")
			return time.Duration(min(timeout, forEver)) * time.Millisecond, err
		}
	}
	return 0, nil
}

// largest returns the largest of the numbers that a SHOW statement lists, or 0.
func largest(conn *database.Conn, query string) (most uint64, err error) {
	rows, err := conn.Query(query)
	for _, row := range rows {
		number, _ := strconv.ParseUint(row[1], 10, 64) // these variables are always numbers
		most = max(most, number)
	}
	return most, err
}
