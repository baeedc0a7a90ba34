package apply

import (
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/fault"
)

const (
	batchBytes = 8 << 20
	// A statement has at most this many rows and arguments, and unless it has one row, bytes.
	statementRows, statementArguments, statementBytes = 256, 20_000, 512 << 10
)

// batch is what the next transaction writes. Rows keep their order within each of the target's tables.
type batch struct {
	writes      map[change.TableName][]write
	reached     map[change.TableName]uint64
	rows, bytes int
	// sent is when the relay sent the last message that was taken.
	sent time.Time
}

// write is one row for a statement.
type write struct {
	*template
	arguments []any
	seq       uint64
	bytes     int
	// invalid counts its ENUM cells that have no label, which only a lenient mode lets in.
	invalid int
	// identity tells the row from the table's others. It is set only in a tangle, and with readBack.
	identity string
	// readBack is the table, if the row must be read back once it is written. Otherwise it is nil.
	readBack *table
}

// template is a statement for any number of rows.
type template struct {
	head, row, separator, tail string
	// sought names the table, if the statement deletes one row from a table without a key. Otherwise it is nil.
	sought *change.TableName
	// replaces says that a row may delete others.
	replaces bool
	// rows counts the rows that the statement has written.
	rows   int
	warned bool
}

func (t *template) sql(rows int) string {
	return t.head + strings.Repeat(t.row+t.separator, rows-1) + t.row + t.tail
}

func (b *batch) addEdits(target change.TableName, edits []edit) {
	if b.writes == nil {
		b.writes = map[change.TableName][]write{}
	}
	writes := b.writes[target]
	for _, e := range edits {
		writes, b.rows, b.bytes = append(writes, e.write), b.rows+1, b.bytes+e.bytes
	}
	b.writes[target] = writes
}

func (b *batch) reach(source change.TableName, seq uint64) {
	if b.reached == nil {
		b.reached = map[change.TableName]uint64{}
	}
	b.reached[source] = seq
}

// applied is the last sequence number of a source table that is in the target or in the batch.
func (s *session) applied(source change.TableName) uint64 {
	return max(s.stored.applied[source], s.pending.reached[source])
}

// commit writes the batch and the offsets in one transaction. After an error the session must end, which rolls it back.
func (s *session) commit(ctx context.Context) error {
	moved := map[partition]offset{}
	for at, c := range s.cursors {
		now := offset{c.Topic.ID, c.Offset()}
		if from, tangled := s.tangle.from[c]; tangled {
			now.next = from
		}
		if now != s.stored.offsets[at] {
			moved[at] = now
		}
	}
	if len(moved)+len(s.pending.reached) == 0 {
		return nil
	}
	if s.failed = s.expiry.check(); s.failed != nil {
		return s.failed
	}
	if s.failed = s.transact(moved); s.failed != nil {
		return s.shrink(s.pending.rows, s.failed)
	}
	s.grow(time.Now())
	s.monitor.rows.Add(float64(s.pending.rows))
	if !s.pending.sent.IsZero() {
		s.monitor.reach(s.pending.sent)
	}
	maps.Copy(s.stored.offsets, moved)
	s.pending, s.unmirrored = batch{}, true
	s.mirror(ctx, mirrorPause)
	return nil
}

func (s *session) transact(moved map[partition]offset) error {
	if err := s.conn.run("START TRANSACTION"); err != nil {
		return err
	}
	for _, target := range slices.SortedFunc(maps.Keys(s.pending.writes), change.TableName.Compare) {
		for writes := s.pending.writes[target]; len(writes) > 0; {
			some := writes[:together(writes)]
			if err := s.execute(some); err != nil {
				return fmt.Errorf("write to table %q, at binrelay.seq %d to %d: %w", target, some[0].seq, some[len(some)-1].seq, withRemedy(err))
			}
			writes = writes[len(some):]
		}
	}
	if err := s.storeTables(s.pending.reached, ""); err != nil {
		return err
	}
	if err := s.storeOffsets(moved); err != nil {
		return err
	}
	return s.conn.run("COMMIT")
}

// together counts the writes for the next statement. Preparing one costs about as much as running it
// several times, so there are few sizes, and the large ones are only for tables that have had many rows.
func together(writes []write) int {
	first, count := writes[0], 1
	if first.sought != nil || first.invalid > 0 || first.replaces && first.readBack != nil {
		return 1
	}
	const few = 16
	for size := first.bytes; count < min(len(writes), max(few, first.rows/few), statementRows, statementArguments/len(first.arguments)); count++ {
		next := writes[count]
		if size += next.bytes; next.template != first.template || next.readBack != first.readBack || next.invalid > 0 || size > statementBytes {
			break
		}
	}
	return powerOfFour(count)
}

// powerOfFour rounds down.
func powerOfFour(count int) int { return 1 << ((bits.Len(uint(count)) - 1) &^ 1) }

func (s *session) execute(writes []write) error {
	first := writes[0]
	if first.bytes >= s.conn.maxPacket {
		return fault.Permanentf("a row of %d bytes is too large; raise the target's max_allowed_packet, which is %d", first.bytes, s.conn.maxPacket)
	}
	if first.invalid > 0 {
		return s.executeLeniently(first)
	}
	arguments := make([]any, 0, len(writes)*len(first.arguments))
	for _, w := range writes {
		arguments = append(arguments, w.arguments...)
	}
	first.rows += len(writes)
	affected, err := s.conn.change(first.sql(len(writes)), arguments)
	if err == nil && affected == 0 && first.sought != nil && !first.warned {
		first.warned = true
		s.log.Warn("a table without a key has no row with the values of one that changed: it is older than the topic, or stays as a stale copy",
			"table", first.sought.String(), "seq", first.seq)
	}
	if err == nil && first.readBack != nil {
		return s.readBack(writes)
	}
	return err
}

// executeLeniently makes sure that nothing is cut but the cells that are known to be invalid.
func (s *session) executeLeniently(w write) error {
	if err := s.conn.run("SET sql_mode = '" + lenientMode + "'"); err != nil {
		return err
	}
	if err := s.conn.write(w.sql(1), w.arguments); err != nil {
		return err
	}
	warnings, err := s.conn.query("SHOW WARNINGS")
	if err != nil {
		return err
	}
	const level, code, deprecated = 0, 1, "1287"
	if len(slices.DeleteFunc(warnings, func(row []string) bool { return row[level] == "Note" || row[code] == deprecated })) > w.invalid {
		return fault.Permanentf("a value does not fit its column; give the column the source's type")
	}
	return s.conn.run("SET sql_mode = '" + strictMode + "'")
}

func withRemedy(err error) error {
	switch refusedWith(err) {
	case 0:
		return err
	case mysql.ER_SUBQUERY_NO_1_ROW, mysql.ER_DUP_ENTRY:
		return fault.Permanentf("another row holds one of its unique values; give the table the source's keys and collations, " +
			"and shards that share it keys of their own, or set apply.conflicts: replace to delete such rows")
	case mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR:
		return fmt.Errorf("%w; grant apply.user SELECT, INSERT, UPDATE and DELETE on it", err)
	default:
		return fmt.Errorf("%w; make the table like the source's", err)
	}
}

// batchSize makes transactions smaller while they fail, since the target or
// something before it may limit their size or time, and larger again afterwards.
type batchSize struct {
	most, batchRows int
	// failures counts the transactions that have failed since one was committed.
	failures int
	resized  time.Time
}

// tooLarge are the refusals that only a smaller transaction can cure.
var tooLarge = []uint16{mysql.ER_TRANS_CACHE_FULL, mysql.ER_LOCK_TABLE_FULL, errGroupTransactionLimit}

// errGroupTransactionLimit is Group Replication's answer to a transaction that is too large.
const errGroupTransactionLimit = 3100

// shrink takes the error of a transaction of so many rows, and makes it permanent if no retry can succeed.
func (b *batchSize) shrink(rows int, err error) error {
	if fault.IsPermanent(err) {
		return err
	}
	refused := slices.Contains(tooLarge, database.ErrorCode(err))
	if refused && b.batchRows == 1 {
		return fault.Permanentf("%w; the target takes not even the smallest transaction, so raise its limit, such as max_binlog_cache_size", err)
	}
	if b.failures++; refused || b.failures > 1 {
		b.batchRows, b.resized = max(1, min(rows, b.batchRows)/4), time.Now()
	}
	return err
}

// grow is told of each commit.
func (b *batchSize) grow(now time.Time) {
	const calm = 10 * time.Second
	b.failures = 0
	if now.Sub(b.resized) > calm {
		b.batchRows, b.resized = min(b.most, 2*b.batchRows), now
	}
}
