package binlog

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// Sample describes the last transaction before a point, by its first change.
// Another history can repeat a server's id, file names and GTIDs, but not that
// transaction. It holds only what a replica logs as its primary did. Its JSON form is stored.
type Sample struct {
	// Place is where the transaction begins, and GTIDs the set before it.
	Place
	GTIDs string `json:"gtids,omitempty"`
	// Origin and Number stand for its GTID. Origin is MariaDB's domain, or a part of MySQL's uuid.
	Origin uint32 `json:"origin,omitempty"`
	Number uint64 `json:"number,omitempty"`
	// Time is when the change's statement began.
	Time uint32 `json:"time,omitempty"`
	// Table is a checksum of the table's name, or 0 for a statement.
	Table uint32 `json:"table,omitempty"`
	// Sum is a checksum of the rows' first bytes, and Layout of all that decides how they are written.
	Layout uint32 `json:"layout,omitempty"`
	Sum    uint32 `json:"sum,omitempty"`
}

// Names reports whether the step belongs to a transaction with the sample's GTID.
func (s Sample) Names(step *Step) bool {
	return step.gtid.number == s.Number && step.gtid.shortOrigin() == s.Origin
}

// Matches reports whether two samples can describe one transaction. A replica may run
// another version, have other columns, or log a statement as rows, and then less is compared.
func (s Sample) Matches(other Sample) bool {
	return s.Time == other.Time &&
		(s.Table == other.Table || s.Table == 0 || other.Table == 0) &&
		(s.Sum == other.Sum || s.Layout != other.Layout)
}

func (g gtid) shortOrigin() uint32 {
	return g.domain ^ binary.BigEndian.Uint32(g.uuid[:]) ^ binary.BigEndian.Uint32(g.uuid[12:])
}

// sampler makes the sample of the open transaction.
type sampler struct {
	// pending says that the transaction's first change is yet to come.
	pending bool
	start   Place
	maps    []sampledMap
	// local is the origin of the transactions that only one Galera node has, if isGalera.
	local    origin
	isGalera bool
}

type sampledMap struct {
	id            [tableIDSize]byte
	table, layout uint32
}

const (
	tableIDSize  = 6
	idAndFlags   = tableIDSize + 2
	sampledBytes = 256
)

// SetLocalOrigin names the GTIDs of a Galera node's own writes. Other nodes lack those, so they are no samples.
func (c *Cursor) SetLocalOrigin(domain, server uint32) {
	c.sampler.local, c.sampler.isGalera = origin{domain: domain, server: server}, true
}

func (s *sampler) begin(id gtid, start Place) {
	s.pending, s.start, s.maps = !s.isGalera || id.origin != s.local, start, s.maps[:0]
}

// sample makes the step's transaction the sample, if the step is its first change.
func (c *Cursor) sample(kind Kind) {
	step, s := &c.step, &c.sampler
	var w Sample
	switch kind {
	case TableMap:
		s.addMap(step.Body)
		return
	case Rows:
		w.Table, w.Layout, w.Sum = s.ofRows(step.Type, step.Body)
		w.Layout ^= uint32(step.Dialect.Version)
	case Statement, CommitPrepared: // a replica may reword it, so only its time counts
	default:
		return
	}
	w.Place, w.Time = s.start, step.Time
	if c.executed != nil {
		w.GTIDs, w.Origin, w.Number = step.Before.GTIDs, step.gtid.shortOrigin(), step.gtid.number
	}
	step.After.Last, s.pending = w, false
}

// addMap reads a table map, which begins with two names that each have a length before and a zero after.
func (s *sampler) addMap(body []byte) {
	end := idAndFlags
	for range 2 {
		if end < len(body) {
			end += 1 + int(body[end]) + 1
		}
	}
	if end <= len(body) {
		s.maps = append(s.maps, sampledMap{[tableIDSize]byte(body), crc32.ChecksumIEEE(body[idAndFlags:end]), crc32.ChecksumIEEE(body[end:])})
	}
}

func (s *sampler) ofRows(eventType replication.EventType, body []byte) (table, layout, sum uint32) {
	for _, m := range s.maps {
		if len(body) >= tableIDSize && m.id == [tableIDSize]byte(body) {
			table, layout = m.table, m.layout
		}
	}
	head := rowsHead(eventType, body)
	// Another server may pack further rows into a short event that does not end its statement.
	if head == 0 || len(body)-head < sampledBytes && body[tableIDSize]&replication.RowsEventStmtEndFlag == 0 {
		return table, 0, 0
	}
	layout = crc32.Update(layout+uint32(eventType), crc32.IEEETable, body[idAndFlags:head])
	return table, layout, crc32.ChecksumIEEE(body[head:min(len(body), head+sampledBytes)])
}

// rowsHead returns where the rows of an event begin, or 0 if servers may write them in different ways.
func rowsHead(eventType replication.EventType, body []byte) int {
	const longestCount = 9
	if len(body) < idAndFlags+2 {
		return 0
	}
	head, bitmaps := idAndFlags, 1
	switch eventType {
	case replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2:
		head += int(binary.LittleEndian.Uint16(body[head:]))
	case replication.WRITE_ROWS_EVENTv1, replication.UPDATE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv1:
	default:
		return 0
	}
	if eventType == replication.UPDATE_ROWS_EVENTv1 || eventType == replication.UPDATE_ROWS_EVENTv2 {
		bitmaps = 2
	}
	var count [longestCount]byte
	copy(count[:], body[min(head, len(body)):])
	columns, _, size := mysql.LengthEncodedInt(count[:])
	return min(len(body), head+size+bitmaps*int(uint32(columns)/8+min(uint32(columns)%8, 1)))
}
