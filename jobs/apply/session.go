package apply

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
	"binrelay/shared/wait"
)

const (
	// idleRound is how often an idle applier looks for new partitions, and shows the target that it lives.
	idleRound = 3 * time.Second
	// The group's offsets are written at most this often, and this seldom, so that they do not expire.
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
	catalog catalog.PinFollower
	view    catalog.View
	// targets has the pinned tables that are copied. sources has, by a target's folded name, all tables whose rows it may hold.
	targets map[change.TableName]change.TableName
	sources map[change.TableName][]change.TableName
	// writers says of other pipelines whether their messages count.
	writers map[string]bool
	// formerOffsets show that what is gone from a partition was applied under a former name.
	formerOffsets map[place]offset
	// crossings are in the order of their sequence numbers.
	crossings []crossing
	// voiding holds the breaks that void sequence numbers.
	voiding map[change.TableName]catalog.Break

	stored state
	// cursors is nil before the first round.
	cursors map[place]*cursor
	ahead   readAhead
	// turn is the sequence number of the message in hand.
	turn uint64
	// missing is the error for a topic that is gone.
	missing error
	// tables caches the target's tables by source table.
	tables  map[change.TableName]*table
	tangle  tangle
	pending batch
	skipped skipped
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
	s.log.Info("applying", "target", s.target.Address, "group", s.settings.Group)
	for lastRound := (time.Time{}); ctx.Err() == nil; {
		mark, err := s.marks.LastMark(ctx, catalog.Settled)
		if err != nil {
			return err
		}
		if mark.ID == s.mark.ID && time.Since(lastRound) < idleRound {
			s.mirror(ctx, mirrorPause)
			wait.For(ctx, shortestPause)
			continue
		}
		if err = s.round(ctx, mark); err == nil {
			err = s.checkUnblocked(ctx, once)
		}
		if err == nil && once {
			err = s.checkComplete()
		}
		if once && err == nil || fault.IsPermanent(err) {
			s.mirror(ctx, 0)
		}
		if lastRound = time.Now(); err != nil || once {
			return err
		}
	}
	return nil
}

// round applies all up to the mark. Since the mark is committed with or after its messages, none of
// them lies beyond the ends that are listed later, so the partitions can be merged into binlog order.
func (s *session) round(ctx context.Context, mark catalog.StoredMark) error {
	if mark.Source != s.mark.Source {
		return errors.New("the pipeline has a new source, which must be checked against the target")
	}
	for name, seq := range s.stored.applied {
		if seq > mark.Seq && !isNote(name) {
			return fault.Permanentf("the target has applied binrelay.seq %d, but pipeline %s has sent only %d, so it has begun anew under an old name; "+
				"delete its rows from the tables in database %q of the target, and load the target again", seq, s.pipeline.Name, mark.Seq, s.settings.StateDatabase)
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
	if err := s.noteLateStarts(ctx); err != nil {
		return err
	}
	if err := s.merge(ctx); err != nil {
		return err
	}
	for at := range s.stored.offsets {
		if c := s.cursors[at]; wanted[at.topic] == 0 && (c == nil || c.offset() >= c.End) {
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
	s.expectMoves(s.view.Breaks)
	sameTables := maps.EqualFunc(earlier, s.view.Pins, func(_, _ change.Pin) bool { return true })
	if sameTables {
		return nil
	}
	s.targets, s.sources = map[change.TableName]change.TableName{}, map[change.TableName][]change.TableName{}
	for name := range s.view.Pins {
		if target, mapped := s.targetOf(name); mapped {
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

// mirror copies the stored offsets to the Kafka group, unless it has within the pause. Nothing
// is read back from there, so a failure is only logged.
func (s *session) mirror(ctx context.Context, pause time.Duration) {
	if since := time.Since(s.mirroredAt); since < pause || since < mirrorRefresh && !s.unmirrored {
		return
	}
	var offsets kadm.Offsets
	for at, stored := range s.stored.offsets {
		if s.cursors[at] != nil {
			offsets.AddOffset(at.topic, at.partition, stored.next, -1)
		}
	}
	if s.mirroredAt, s.unmirrored = time.Now(), false; len(offsets) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if err := kadm.NewClient(s.client).CommitAllOffsets(ctx, s.settings.Group, offsets); err != nil && !errors.Is(err, context.Canceled) {
		s.mirroredAt, s.unmirrored = time.Now().Add(longestPause), true
		s.log.Warn("the auditor cannot see this reader", "error", kafka.NeedsOnGroup(err, "Read", s.settings.Group))
	}
}
