package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/leader"
	"binrelay/shared/queue"
	"binrelay/shared/wait"
)

const (
	// idleRound is how often an idle applier looks for new partitions, and shows the target that it lives.
	idleRound = 3 * time.Second
	// The consumer group's offsets are written at most once in mirrorPause, and at least once in mirrorRefresh lest they expire.
	mirrorPause, mirrorRefresh = 500 * time.Millisecond, time.Minute
)

// session applies through one connection to the target, until the first fault.
type session struct {
	*Applier
	conn *conn
	// onSource says that the target is the source's own server.
	onSource bool
	// zone is nil until a TIMESTAMP needs it.
	zone *time.Location

	mark    change.Mark
	catalog catalog.Follower
	view    catalog.View
	// targets gives the target table of each pinned table that is copied.
	targets map[change.TableName]change.TableName
	// sources lists, by a target table's folded name, all source tables whose rows it may contain.
	sources map[change.TableName][]change.TableName
	// writers says, by the name of another pipeline, whether its messages count as this pipeline's.
	writers map[string]bool
	// formerOffsets are those that the target reached under the pipeline's former names. Messages that were deleted before them are no loss.
	formerOffsets map[partition]offset
	// crossings are in the order of their sequence numbers.
	crossings []crossing
	// voiding has the breaks after which some sequence numbers were never committed.
	voiding map[change.TableName]catalog.Break

	stored state
	// cursors is nil before the first round.
	cursors map[partition]*cursor
	feed    *feed.Feed
	// missing is the error for a topic that is gone.
	missing error
	// tables caches the target's tables by source table.
	tables  map[change.TableName]*table
	tangle  tangle
	pending batch
	skipped skipped
	journal journal
	expiry  expiry
	// failed is the error of a transaction, after which nothing more may be written.
	failed error

	mirroredAt time.Time
	unmirrored bool
}

func (s *session) run(ctx context.Context, once bool) error {
	if err := s.checkServer(ctx); err != nil {
		return err
	}
	if err := s.lock(s.pipeline.Name); err != nil {
		return err
	}
	if err := s.openState(); err != nil {
		return err
	}
	s.monitor.set(leader.Leading, nil)
	s.log.Info("applying", "target", s.target.Address, "group", s.settings.Group)
	for lastRound := (time.Time{}); ctx.Err() == nil; {
		asked := time.Now()
		mark, err := s.state.LastMark(ctx, catalog.Settled)
		if err != nil {
			return err
		}
		if mark.ID == s.mark.ID && time.Since(lastRound) < idleRound {
			s.monitor.reach(asked)
			s.mirror(ctx, mirrorPause)
			wait.For(ctx, shortestPause)
			continue
		}
		if err = s.round(ctx, mark); err == nil {
			err = s.noteCaughtUp(ctx, asked)
		}
		if err == nil {
			err = s.checkUnblocked(ctx, once)
		}
		if err == nil && once {
			err = s.checkComplete()
		}
		if once && err == nil || fault.IsPermanent(err) {
			s.mirror(ctx, 0)
		}
		lastRound = time.Now()
		if err != nil || once {
			return err
		}
		s.monitor.reach(asked)
	}
	return nil
}

// round applies every message up to the mark. A mark is committed with or after its messages, so all of them
// lie before the partitions' ends, which are listed afterwards. Merging the partitions then gives binlog order.
func (s *session) round(ctx context.Context, mark catalog.StoredMark) error {
	if mark.Source != s.mark.Source {
		return errors.New("the pipeline has a new source, which must be checked against the target")
	}
	for name, seq := range s.stored.applied {
		switch {
		case seq <= mark.Seq || isNote(name):
		case s.pipeline.StateInRedis():
			return fmt.Errorf("the target has applied binrelay.seq %d, and Redis has gone back to %d; waiting for the relay to catch up", seq, mark.Seq)
		default:
			return s.begunAnew(fmt.Sprintf("the target has applied binrelay.seq %d, but pipeline %s has sent only %d", seq, s.pipeline.Name, mark.Seq))
		}
	}
	s.mark = mark.Mark
	if err := s.conn.explain(s.conn.Ping()); err != nil {
		return err
	}
	if err := s.readCatalog(ctx, mark); err != nil {
		return err
	}
	if s.cursors == nil {
		if err := s.recallNames(ctx); err != nil {
			return err
		}
	}
	wanted, err := s.openCursors(ctx)
	if err != nil {
		return err
	}
	s.noteOrigin()
	if err := s.watchTombstones(ctx, slices.Collect(maps.Keys(wanted))); err != nil {
		return err
	}
	if err := s.noteLateStarts(ctx); err != nil {
		return err
	}
	if err := s.merge(ctx); err != nil {
		return err
	}
	for at := range s.stored.offsets {
		if c := s.cursors[at]; wanted[at.topic] == 0 && (c == nil || c.Offset() >= c.End) {
			if err := s.forgetOffset(at); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) readCatalog(ctx context.Context, mark catalog.StoredMark) error {
	earlier := s.view.Pins
	err := s.conn.idleDuring(func() (err error) {
		s.view, err = s.catalog.View(ctx, mark)
		return err
	})
	if err != nil {
		return err
	}
	if err := s.checkOrigin(); err != nil {
		return err
	}
	s.expectMoves(s.view.Breaks)
	s.journal.add(s.pipeline.Name, s.view.Journal)
	sameTables := maps.EqualFunc(earlier, s.view.Pins, func(_, _ change.Pin) bool { return true })
	if sameTables {
		return nil
	}
	s.targets, s.sources = map[change.TableName]change.TableName{}, map[change.TableName][]change.TableName{}
	for name := range s.view.Pins {
		if target, mapped := s.targetOf(name); mapped && name.Branch == "" {
			s.targets[name] = target
			s.addSource(name)
		}
	}
	for name := range s.stored.applied {
		// The pin of a dropped table is forgotten in time, while its rows may stay in a shared target.
		s.addSource(name)
		pin, pinned := s.view.Pins[name]
		if _, listed := s.mappingOf(name); listed && pinned && pin.Gone == nil && !s.pipeline.Tables.Captures(name) {
			s.log.Warn("the pipeline no longer captures a table that was copied, so the target's copy is not kept in step", "table", name.String())
		}
	}
	return nil
}

// mirror copies the stored offsets to the consumer group, where the auditor sees them, unless it
// has done so within the pause. Nothing is read back from there, so a failure is only logged.
func (s *session) mirror(ctx context.Context, pause time.Duration) {
	if since := time.Since(s.mirroredAt); since < pause || since < mirrorRefresh && !s.unmirrored {
		return
	}
	var offsets []queue.Offset
	for at, stored := range s.stored.offsets {
		if s.cursors[at] != nil {
			offsets = append(offsets, queue.Offset{Topic: at.topic, Partition: at.number, At: stored.next})
		}
	}
	s.mirroredAt, s.unmirrored = time.Now(), false
	if len(offsets) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if err := s.queue.CommitOffsets(ctx, s.settings.Group, offsets); err != nil && !errors.Is(err, context.Canceled) {
		s.mirroredAt, s.unmirrored = time.Now().Add(longestPause), true
		s.log.Warn("the auditor cannot see this reader", "error", err)
	}
}
