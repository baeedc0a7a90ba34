package binlog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/fault"
)

// Cursor turns the raw events of one dump into steps.
type Cursor struct {
	visit func(*Step) error
	// step carries the points from one event to the next.
	step     Step
	executed executed // nil unless the point is complete
	inflater inflater
	sampler  sampler

	// open says that a transaction has begun, and explicit that only its commit or rollback ends it.
	open, explicit bool
	// repeat says that the starting point already counts the open transaction.
	repeat bool
	// skipTo is a starting place that a dump cannot ask for.
	skipTo Place
	// from is the starting place.
	from Place
}

// NewCursor makes a cursor for a dump that was asked to begin at DumpFrom(from.Place), or at from.GTIDs.
func NewCursor(from Point, dialect schema.Dialect, visit func(*Step) error) (*Cursor, error) {
	c := &Cursor{visit: visit, from: from.Place, step: Step{Dialect: dialect, Before: from, After: from}}
	if DumpFrom(from.Place) != from.Place {
		c.skipTo = from.Place
	}
	return c, c.track(from.GTIDs, from.Complete)
}

// DumpFrom gives the place to ask a server for. The protocol has 32 bits for
// the offset, so a file that one transaction took past 4 GiB is read again from its start.
func DumpFrom(place Place) Place {
	if place.Offset > math.MaxUint32 {
		place.Offset = FirstOffset
	}
	return place
}

// ParseVersion turns "8.4.2-log" into 80402.
func ParseVersion(text string) int {
	var major, minor, patch int
	_, _ = fmt.Sscanf(text, "%d.%d.%d", &major, &minor, &patch) // what is missing stays 0
	return major*10000 + minor*100 + patch
}

// HandleEvent takes the next event from a parser in raw mode.
func (c *Cursor) HandleEvent(event *replication.BinlogEvent) error {
	header := event.Header
	c.step.Time = header.Timestamp
	switch parsed := event.Event.(type) {
	case *replication.RotateEvent:
		return c.rotate(Place{string(parsed.NextLogName), parsed.Position})
	case *replication.FormatDescriptionEvent:
		c.step.After.Born, c.step.Dialect.Version = header.Timestamp, ParseVersion(parsed.ServerVersion)
		c.advance(header, nil)
		return c.pass()
	case *replication.GenericEvent:
		c.advance(header, parsed.Data)
		if c.skipping() {
			return nil
		}
		return c.handle(header, parsed.Data)
	case *Payload:
		c.advance(header, nil)
		if c.skipping() {
			return nil
		}
		return c.inflater.each(parsed.Body, c.handle)
	}
	return fmt.Errorf("event %s was not read in raw mode", header.EventType)
}

func (c *Cursor) advance(header *replication.EventHeader, body []byte) {
	at := &c.step.After
	switch {
	case header.EventType == replication.HEARTBEAT_EVENT:
		if string(body) == at.File {
			at.Offset = max(at.Offset, uint64(header.LogPos))
		}
	case header.LogPos != 0:
		// The header's offset wraps at 4 GiB; the distance does not.
		at.Offset += uint64(header.LogPos - uint32(at.Offset))
		c.step.Offset, c.step.Length = at.Offset-uint64(header.EventSize), header.EventSize
	case c.open && c.step.Dialect.MariaDB && header.Flags&replication.LOG_EVENT_ARTIFICIAL_F == 0:
		// Since 11.4 the events inside a transaction bear no offset. The dump asks for all of them, so their sizes add up.
		c.step.Offset, c.step.Length = at.Offset, header.EventSize
		at.Offset += uint64(header.EventSize)
	}
}

func (c *Cursor) skipping() bool {
	return c.step.After.File == c.skipTo.File && c.step.After.Offset <= c.skipTo.Offset
}

func (c *Cursor) rotate(to Place) error {
	if to.File != c.step.After.File {
		c.step.After.Born = 0
	}
	c.step.After.Place = to
	if !c.open {
		return nil // the file's first event comes next, and tells when it was born
	}
	// A crash cut the transaction short, so the server rolled it back.
	c.step.After.Last = c.step.Before.Last
	if err := c.track(c.step.Before.GTIDs, c.step.Before.Complete); err != nil {
		return err
	}
	return c.emit(Rollback, "")
}

func (c *Cursor) handle(header *replication.EventHeader, body []byte) error {
	c.step.Time, c.step.Type, c.step.Body, c.step.ServerID = header.Timestamp, header.EventType, body, header.ServerID
	if _, isRows := rows.KindOf(header.EventType); isRows {
		return c.emit(Rows, "")
	}
	switch header.EventType {
	case replication.TABLE_MAP_EVENT:
		return c.emit(TableMap, "")
	case replication.XID_EVENT:
		if len(body) >= 8 {
			c.step.XID = binary.LittleEndian.Uint64(body)
		}
		return c.emit(Commit, "")
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		return c.begin(header, body)
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return c.query(header, body)
	case replication.XA_PREPARE_LOG_EVENT:
		return c.prepare(body)
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return c.inflater.each(bytes.NewReader(body), c.handle)
	case replication.PREVIOUS_GTIDS_EVENT, replication.MARIADB_GTID_LIST_EVENT:
		return c.learnGTIDs(header.EventType, body)
	case replication.INCIDENT_EVENT:
		return c.incident()
	default:
		return c.other(header)
	}
}

func (c *Cursor) other(header *replication.EventHeader) error {
	if !carriesNoRows[header.EventType] && header.Flags&replication.LOG_EVENT_IGNORABLE_F == 0 {
		return c.unknown(header.EventType)
	}
	return c.pass()
}

var carriesNoRows = [256]bool{
	replication.HEARTBEAT_EVENT: true, replication.HEARTBEAT_LOG_EVENT_V2: true, replication.STOP_EVENT: true,
	replication.IGNORABLE_EVENT: true, replication.ROWS_QUERY_EVENT: true, replication.MARIADB_ANNOTATE_ROWS_EVENT: true,
	replication.TRANSACTION_CONTEXT_EVENT: true, replication.VIEW_CHANGE_EVENT: true,
	replication.MARIADB_BINLOG_CHECKPOINT_EVENT: true, replication.MARIADB_START_ENCRYPTION_EVENT: true,
	// These only prepare a statement, which is judged when it comes.
	replication.INTVAR_EVENT: true, replication.RAND_EVENT: true, replication.USER_VAR_EVENT: true,
	replication.BEGIN_LOAD_QUERY_EVENT: true, replication.APPEND_BLOCK_EVENT: true, replication.DELETE_FILE_EVENT: true,
}

func (c *Cursor) begin(header *replication.EventHeader, body []byte) error {
	id, explicit, err := readGTID(header, body)
	if err != nil {
		return malformed(err)
	}
	if c.open {
		return malformed(fmt.Errorf("the transaction after %s has no end", c.step.Before.Place))
	}
	c.open, c.explicit, c.step.gtid = true, explicit, id
	c.sampler.begin(id, Place{c.step.After.File, c.step.Offset})
	if id.number == 0 {
		return c.track("", false)
	}
	if c.executed != nil {
		var text string
		if text, c.repeat = c.executed.add(id); !c.repeat {
			c.step.After.GTIDs = text
		}
	}
	return nil
}

func (c *Cursor) query(header *replication.EventHeader, body []byte) error {
	q, err := readQuery(header.EventType, body)
	if err != nil {
		return malformed(err)
	}
	c.step.ThreadID = binary.LittleEndian.Uint32(body)
	if q.begins() {
		c.open, c.explicit, c.step.Began = true, true, c.step.Offset
		return nil
	}
	kind, name := q.classify()
	if kind == 0 {
		return nil
	}
	c.step.Query = schema.Query{
		Database: string(q.database), Text: q.text, Status: q.status, Failed: q.errorCode != 0, ErrorCode: q.errorCode,
		Session: schema.Session{Server: header.ServerID, Thread: c.step.ThreadID}, InTransaction: c.explicit,
		ThreadSpecific: header.Flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0,
	}
	if err := c.emit(kind, name); err != nil || c.explicit || kind.Ends() {
		return err
	}
	return c.emit(Commit, "")
}

func (c *Cursor) prepare(body []byte) error {
	xid, onePhase, err := readPrepare(body)
	switch {
	case err != nil:
		return malformed(err)
	case onePhase:
		return c.emit(Commit, "")
	}
	return c.emit(Prepare, xid)
}

// learnGTIDs completes a point from the head of a file.
func (c *Cursor) learnGTIDs(eventType replication.EventType, body []byte) error {
	if c.executed == nil {
		text, err := readPreviousGTIDs(eventType, body)
		if err != nil {
			return malformed(err)
		}
		if err := c.track(text, true); err != nil {
			return err
		}
	}
	return c.pass()
}

func (c *Cursor) track(gtids string, complete bool) (err error) {
	c.step.After.GTIDs, c.step.After.Complete, c.executed = gtids, complete, nil
	if complete {
		if c.executed, err = parseExecuted(gtids, c.step.Dialect.MariaDB); err != nil {
			return fault.Permanentf("GTID set %q does not suit this server: %w", gtids, err)
		}
	}
	return nil
}

func (c *Cursor) pass() error {
	if c.open || c.skipping() {
		return nil
	}
	return c.emit(Pass, "")
}

func (c *Cursor) emit(kind Kind, name string) error {
	if c.repeat {
		if !kind.Ends() {
			return nil
		}
		kind = Pass
	}
	if c.sampler.pending {
		c.sample(kind)
	}
	c.step.Kind, c.step.Name = kind, name
	err := c.visit(&c.step)
	if kind.Ends() {
		c.step.Before, c.step.gtid, c.step.XID, c.step.ThreadID, c.step.Began = c.step.After, gtid{}, 0, 0, 0
		c.open, c.explicit, c.repeat, c.sampler.pending = false, false, false, false
	}
	return err
}

func malformed(err error) error {
	return fault.Permanentf("the binlog is malformed: %w; check the file with mysqlbinlog, or %s", err, StepOver)
}
