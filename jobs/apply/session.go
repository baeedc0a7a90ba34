package apply

import (
	"context"
	"errors"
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
	pins    change.Pins

	stored  state
	cursors map[place]*cursor
	// held counts the bytes of the records that the cursors have read ahead.
	held int
	// tables caches the target's tables by source table.
	tables  map[change.TableName]*table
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
	if err := s.lock(); err != nil {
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
		err = s.round(ctx, mark)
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
func (s *session) round(ctx context.Context, mark catalog.StoredMark) (err error) {
	if mark.Source != s.mark.Source {
		return errors.New("the pipeline has a new source, which must be checked against the target")
	}
	for _, seq := range s.stored.applied {
		if seq > mark.Seq {
			return fault.Permanentf("the target has applied binrelay.seq %d, but pipeline %s has sent only %d, so it has begun anew under an old name; "+
				"delete its rows from the tables in database %q of the target, and load the target again", seq, s.pipeline.Name, mark.Seq, s.settings.StateDatabase)
		}
	}
	s.mark = mark.Mark
	if err := s.conn.explain(s.conn.Ping()); err != nil {
		return err
	}
	if s.pins, err = s.catalog.Pins(ctx, mark); err != nil {
		return err
	}
	wanted, err := s.openCursors(ctx)
	if err != nil {
		return err
	}
	if err := s.merge(ctx); err != nil {
		return err
	}
	for at := range s.stored.offsets {
		if c := s.cursors[at]; !wanted[at.topic] && (c == nil || c.offset().next >= c.End) {
			if err := s.forgetOffset(at); err != nil {
				return err
			}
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
