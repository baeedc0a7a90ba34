package verify

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"binrelay/shared/alteration"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/lineage"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

// forever is later than every sequence number.
const forever = math.MaxUint64

// strand is a table's history under one of its names, as read from that name's topic.
type strand struct {
	table *table
	name  change.TableName
	// topic is for people. It lists all the topics of a routed table.
	topic string
	// number is the strand's index in its table.
	number uint8
	// ended is the rename that took the name from the table. For the present name its seq is forever.
	ended statement

	statements []statement
	// firstRow is the sequence number of the first row message, or forever.
	firstRow uint64
	// firstRead is likewise that of the first row which a snapshot has sent.
	firstRead uint64
	// unreadable is the sequence number of the last message that did not fit the table's definition.
	unreadable uint64
	// horizon is the sequence number before which retention may have deleted messages.
	horizon uint64
	// foreign counts the messages that binrelay did not write.
	foreign int
	// others has the other pipelines whose messages for this table name were skipped.
	others map[string]other
}

// other is another pipeline, with the sequence number of its last message.
type other struct {
	lineage.Kin
	last uint64
}

// statement is a DDL message.
type statement struct {
	alteration.Statement
	kind change.Kind
	seq  uint64
	sql  string
}

func newStrand(t *table, name change.TableName, topics []string) *strand {
	return &strand{table: t, name: name, topic: strings.Join(topics, ", "), number: uint8(len(t.strands)), ended: statement{seq: forever}, firstRow: forever, firstRead: forever, others: map[string]other{}}
}

func (s *strand) note(st statement) {
	// A rename sends a message for each name in it, so the rename that ended the strand may also have a slightly lower seq.
	isEnd := st.sql == s.ended.sql && st.seq+uint64(2*len(st.Renames)) >= s.ended.seq
	// Each of a routed table's topics has the statement.
	isKnown := slices.ContainsFunc(s.statements, func(other statement) bool { return other.seq == st.seq })
	if st.seq < s.ended.seq && !isEnd && !isKnown {
		s.statements = append(s.statements, st)
	}
}

// beginning finds the last statement after which the name had none of its earlier rows: a CREATE, TRUNCATE
// or DROP, or the rename of another table to this name. After a rename, from is that table's previous name.
func (s *strand) beginning() (last statement, from change.TableName) {
	for _, st := range s.statements {
		origin := st.Origin(s.name)
		empties := st.kind == change.TruncateTable || st.kind == change.DropTable || st.kind == change.DropDatabase || st.Creates && !st.IfAbsent
		switch {
		case st.seq < last.seq:
		case empties:
			last, from = st, change.TableName{}
		case origin != s.name && !isWorking(origin):
			last, from = st, origin
		}
	}
	return last, from
}

// isWorking recognizes the working copy of an online schema change, which has the same rows as the table that it replaces.
func isWorking(name change.TableName) bool { return rules.Tables{}.SkipsAsWorking(name) }

// doubt explains why a key may disagree although the relay lost nothing. It applies
// to findings of the listed kinds, for keys whose last message came before seq.
type doubt struct {
	seq   uint64
	kinds []Kind
	// column, if set, is the only column that may differ.
	column string
	reason string
}

var everyKind = []Kind{Missing, Extra, Different}

// history says which of a table's messages count, and what they cannot prove.
type history struct {
	// floors has, by strand, the sequence number of its beginning. Earlier rows do not count.
	floors []uint64
	// whole says that every row has a message at or after since, because the table was created, emptied or snapshotted then.
	whole bool
	since uint64
	// complete is the sequence number since which the topic has told of every row, or forever.
	complete uint64
	doubts   []doubt
	notes    []string
}

const takeSnapshot = "`binrelay snapshot` sends the rows afresh"

// history sums up the table's strands. defined is the sequence number at which the table's definition was read.
func (t *table) history(settings config.Messages, defined uint64) history {
	var h history
	firstRow := slices.MinFunc(t.strands, func(a, b *strand) int { return cmp.Compare(a.firstRow, b.firstRow) }).firstRow
	for _, s := range t.strands {
		began, from := s.beginning()
		h.floors, h.since, h.whole = append(h.floors, began.seq), began.seq, began.seq > 0 && from == change.TableName{}
		for _, st := range s.statements {
			if st.seq > defined {
				h.doubt(forever, "DDL changed the table during the check; run it again", everyKind...)
			} else if st.seq >= began.seq && st.seq > firstRow {
				h.doubtAltered(t, s, st)
			}
		}
		h.doubtLost(s, began.seq)
		h.doubtOthers(s)
	}
	h.doubtUpserts(t)
	h.complete = t.completeSince(h)
	if t.snapshot.Whole() {
		h.whole, h.since = true, max(h.since, t.snapshot.Seq+1)
	}
	h.doubtUnsent(settings)
	if changed := t.transformed.Refiltered; !changed.IsZero() {
		h.notes = append(h.notes, fmt.Sprintf("its filter was changed at %s; %s", changed.Format(time.RFC3339), treat.Realign))
	}
	if t.deadLetters > 0 {
		h.notes = append(h.notes, fmt.Sprintf("topic %s has a notice in place of %s too large to send", settings.DeadLetterTopic, counted(t.deadLetters, "change")))
	}
	return h
}

// completeSince takes a history that knows only of the table's DDL.
func (t *table) completeSince(h history) (since uint64) {
	since = forever
	if t.snapshot.Whole() {
		since = t.snapshot.Seq
	}
	if h.whole {
		since = min(since, h.since)
	}
	if slices.ContainsFunc(t.strands, func(s *strand) bool { return s.horizon > since }) {
		return forever
	}
	return since
}

func (h *history) doubt(seq uint64, reason string, kinds ...Kind) {
	h.doubts = append(h.doubts, doubt{seq: seq, kinds: kinds, reason: reason})
}

func (h *history) doubtLost(s *strand, floor uint64) {
	if s.horizon > floor {
		h.doubt(s.horizon, fmt.Sprintf("retention has deleted messages of topic %s from before binrelay.seq %d, so there is no verdict on older rows; %s",
			s.topic, s.horizon, takeSnapshot), Missing, Extra)
	}
	if s.unreadable > floor {
		h.doubt(s.unreadable, fmt.Sprintf("messages up to binrelay.seq %d lack a column of the key, or do not fit the table as it is now; %s",
			s.unreadable, takeSnapshot), everyKind...)
	}
	if s.foreign > 0 {
		h.notes = append(h.notes, fmt.Sprintf("topic %s has %s that binrelay did not write, which the check passed over", s.topic, counted(s.foreign, "message")))
	}
}

func (h *history) doubtOthers(s *strand) {
	for _, name := range slices.Sorted(maps.Keys(s.others)) {
		other := s.others[name]
		if other.Relation != lineage.Unclear {
			h.notes = append(h.notes, fmt.Sprintf("the messages of pipeline %q in topic %s were passed over", name, s.topic))
			continue
		}
		h.doubt(other.last+1, fmt.Sprintf("topic %s also holds messages of pipeline %q, which may be a former name of this one, but %v; "+
			"list it in apply.former_names or apply.foreign_pipelines", s.topic, name, other.Doubt), everyKind...)
	}
}

func (h *history) doubtAltered(t *table, s *strand, st statement) {
	reason := fmt.Sprintf("the DDL at binrelay.seq %d may have changed rows without a message for them; %s", st.seq, takeSnapshot)
	inKey := func(name string) bool { return len(t.key) == 0 || slices.Contains(t.key, t.Definition.Index(name)) }
	if st.Creates || st.kind == change.TruncateTable {
		return
	}
	if st.Unread != "" || isWorking(st.Origin(s.name)) {
		h.doubt(st.seq, reason, everyKind...)
	}
	for _, clause := range st.Clauses {
		onColumn := slices.Contains([]alteration.Action{alteration.AddColumn, alteration.ChangeColumn, alteration.DropColumn}, clause.Action)
		// Before its unique key, a table may have had several rows with one value of it.
		mayBeKey := t.unique > 0 && len(t.Definition.PrimaryKey) == 0 && clause.Action == alteration.AddIndex && strings.Contains(clause.SQL, "UNIQUE")
		switch {
		case mayBeKey, onColumn && inKey(clause.NewName), !onColumn && strings.EqualFold(clause.Name, alteration.Primary):
			h.doubt(st.seq, reason, everyKind...)
		case onColumn:
			h.doubts = append(h.doubts, doubt{st.seq, []Kind{Different}, clause.NewName, reason})
		}
	}
}

// doubtUpserts is for a table that has lost its key. A row that a snapshot has sent by that key
// may have replaced an equal one for consumers, and would now be counted as a further copy.
func (h *history) doubtUpserts(t *table) {
	if len(t.key) > 0 {
		return
	}
	mayDropKey := func(c alteration.Clause) bool {
		return c.Action == alteration.DropIndex || c.Action == alteration.DropConstraint
	}
	firstRead := slices.MinFunc(t.strands, func(a, b *strand) int { return cmp.Compare(a.firstRead, b.firstRead) }).firstRead
	lostKey := t.snapshot.Rows > 0 && !t.snapshot.Keyless
	for i, s := range t.strands {
		lostKey = lostKey || slices.ContainsFunc(s.statements, func(st statement) bool {
			return st.seq > max(firstRead, h.floors[i]) && slices.ContainsFunc(st.Clauses, mayDropKey)
		})
	}
	if lostKey {
		h.doubt(forever, "a snapshot may have sent rows by a key that the table no longer has, so their copies cannot be counted; give the table a key", Extra)
	}
}

func (h *history) doubtUnsent(settings config.Messages) {
	for kind, effects := range map[change.Kind][]Kind{change.Insert: {Missing}, change.Update: everyKind, change.Delete: {Extra}} {
		if settings.Skips(kind) {
			h.doubt(forever, "messages.skip leaves changes out of the topic", effects...)
		}
	}
	if settings.Traits().Journals {
		h.notes = append(h.notes, fmt.Sprintf("only the pipeline's last %d DDL statements are known", catalog.JournalLength))
	} else if !settings.SendsDDL() {
		h.notes = append(h.notes, "the topic gets no DDL, so a TRUNCATE or an ALTER may be the cause")
	}
}

// excuse returns the reason why a finding proves nothing, or "". last is the sequence number of the key's last message.
func (h *history) excuse(kind Kind, columns []string, last uint64) string {
	if kind == Missing {
		last = max(last, h.since)
	}
	left := slices.Clone(columns)
	for _, d := range h.doubts {
		if last >= d.seq || !slices.Contains(d.kinds, kind) {
			continue
		}
		left = slices.DeleteFunc(left, func(column string) bool { return strings.EqualFold(column, d.column) })
		if d.column == "" || len(left) == 0 {
			return d.reason
		}
	}
	return ""
}
