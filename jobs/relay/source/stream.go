package source

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/database"
	"binrelay/shared/fault"
)

// ErrEnough is what a visitor returns to end a stream without an error.
var ErrEnough = errors.New("read enough")

// unreadableError says that the server has no binlog to send from a point.
type unreadableError struct{ error }

func (e unreadableError) Unwrap() error { return e.error }

func isUnreadable(err error) bool { return errors.As(err, new(unreadableError)) }

// Stream visits the binlog's steps from a point until ctx ends, the connection
// fails or the visitor returns an error. It never reconnects: only the caller
// knows what has been sent.
func (s *Server) Stream(ctx context.Context, from binlog.Point, visit func(*binlog.Step) error) error {
	cursor, err := binlog.NewCursor(from, s.Dialect, visit)
	if err != nil {
		return err
	}
	if s.galera.separatesLocal {
		cursor.SetLocalOrigin(s.galera.localDomain, s.galera.localServer)
	}
	conn, err := s.Access().Connect(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer conn.Close()
	events := &handler{cursor: cursor}
	err = s.dump(conn, from, events)
	switch code := database.ErrorCode(err); {
	case errors.Is(events.err, ErrEnough):
		return nil
	case events.err != nil:
		return events.err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code == mysql.ER_ACCESS_DENIED_ERROR || code == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		// The login has worked before, so it is the dump that is denied.
		return s.missingGrant("REPLICATION SLAVE", err)
	case !events.flowing && (code == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG || errors.Is(err, errChecksum)):
		// Further on it could be chance. If it is not, the next stream meets it first thing.
		return fault.Permanentf("MySQL at %s cannot send the binlog from %s: %w; restore the binlog, or %s", s.Address, from, unreadableError{err}, binlog.StepOver)
	}
	return s.explain(err)
}

// Scan is Stream up to a place that the server has reached.
func (s *Server) Scan(ctx context.Context, from binlog.Point, until binlog.Place, visit func(*binlog.Step) error) error {
	if from.File != "" && from.Compare(until) >= 0 {
		return nil
	}
	return s.Stream(ctx, from, func(step *binlog.Step) error {
		err := visit(step)
		if err == nil && step.Kind.Ends() && step.After.Compare(until) >= 0 {
			return ErrEnough
		}
		return err
	})
}

// handler keeps the cursor's error apart from the connection's.
type handler struct {
	cursor *binlog.Cursor
	err    error
	// flowing says that the server has sent a whole transaction, or all that it has.
	flowing bool
}

func (h *handler) handle(event *replication.BinlogEvent) (err error) {
	defer func() {
		// One pipeline's fault must not end the others in this process.
		if cause := recover(); cause != nil {
			err = fault.Permanentf("a fault in binrelay at the event that ends at offset %d: %v; please report it", event.Header.LogPos, cause)
		}
		h.err = err
	}()
	err = h.cursor.HandleEvent(event)
	switch event.Header.EventType {
	case replication.XID_EVENT, replication.HEARTBEAT_EVENT, replication.TRANSACTION_PAYLOAD_EVENT:
		h.flowing = h.flowing || err == nil
	default:
	}
	return err
}

// dump ends only with an error.
func (s *Server) dump(conn *database.Conn, from binlog.Point, events *handler) error {
	if err := s.askForDump(conn, from); err != nil {
		return err
	}
	return events.handleAll(newEventReader(conn, conn.HandleErrorPacket))
}

func (h *handler) handleAll(reader *eventReader) error {
	for {
		event, err := reader.next()
		if err != nil {
			return err
		}
		err = h.handle(event)
		if reader.streamed != nil && (err == nil || fault.IsPermanent(err)) {
			// What looked malformed may have been cut off, or damaged on its way.
			if broken := reader.streamed.drain(); broken != nil {
				h.err, err = nil, broken
			}
		}
		if err != nil {
			return err
		}
	}
}
