package apply

import (
	"cmp"
	"context"
	"slices"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/fault"
	"binrelay/shared/format/message"
)

// journal is the DDL of a format that has no message for it, which comes from the catalog.
type journal struct {
	// due are the statements that this session has yet to pass, in order.
	due catalog.Journal
	// listed has, by pipeline, the number of the last statement that was added to due.
	listed map[string]uint64
	// forgotten is the sequence number of the last statement that no catalog keeps.
	forgotten uint64
}

// journalNote has the sequence number up to which the target has passed all statements.
var journalNote = noteOn("journal", "passed")

func (j *journal) add(pipeline string, statements catalog.Journal) {
	if j.listed == nil {
		j.listed = map[string]uint64{}
	}
	for _, st := range statements {
		if st.Number > j.listed[pipeline] {
			j.due, j.listed[pipeline] = append(j.due, st), st.Number
		}
	}
	slices.SortFunc(j.due, func(a, b catalog.Statement) int { return cmp.Compare(a.Seq, b.Seq) })
	j.forgotten = max(j.forgotten, statements.Forgotten())
}

// followJournal follows the statements before a sequence number, as take does DDL messages.
func (s *session) followJournal(ctx context.Context, before uint64) error {
	if err := s.checkForgotten(); err != nil {
		return err
	}
	for len(s.journal.due) > 0 && s.journal.due[0].Seq < before {
		st := s.journal.due[0]
		m := &message.Message{Kind: st.Kind, Table: st.Subject, Seq: st.Seq, SQL: st.SQL}
		// A dropped database is noted in any case, since it would concern the tables that are made there later.
		if m.Seq > s.applied(m.Table) && (m.Kind == change.DropDatabase || s.concerns(m, s.source.Read.Message(m, s.view.Pins))) {
			if err := s.followStatement(ctx, m); err != nil {
				return err
			}
		}
		if st.Seq > s.applied(journalNote) {
			s.pending.reach(journalNote, st.Seq)
		}
		s.journal.due = s.journal.due[1:]
	}
	return nil
}

func (s *session) followStatement(ctx context.Context, m *message.Message) error {
	if err := s.finishEarlier(ctx, m); err != nil {
		return err
	}
	if !s.isPassedOver(m) {
		if err := s.follow("", m); err != nil {
			return err
		}
	}
	s.pending.reach(m.Table, m.Seq)
	return s.commit(ctx)
}

// checkForgotten stops a target that has fallen behind the journal. A new target begins where the journal does.
func (s *session) checkForgotten() error {
	isNew := !s.hasNote(journalNote)
	if !isNew && s.applied(journalNote) < s.journal.forgotten && !s.settings.AcceptLostMessages {
		return s.errForgotten()
	}
	if isNew && s.journals || s.applied(journalNote) < s.journal.forgotten {
		s.pending.reach(journalNote, s.journal.forgotten)
	}
	return nil
}

// checkJournaled refuses a row whose table's later DDL cannot be known.
func (s *session) checkJournaled(m *message.Message) error {
	switch {
	case s.settings.AcceptLostMessages:
	case m.Seq < s.journal.forgotten:
		return s.errForgotten()
	case m.Unscaled && s.journals:
		return fault.Permanentf("the message for table %q at binrelay.seq %d is from before messages had schemas, so neither the scale of its values "+
			"nor the DDL of that time is known; if the target's tables have the source's types, %s", m.Table, m.Seq, acceptLoss)
	}
	return nil
}

func (s *session) errForgotten() error {
	return fault.Permanentf("the DDL up to binrelay.seq %d is no longer known, since the catalog keeps only the last %d statements; "+
		"make the target's tables like the source's and empty them, then %s", s.journal.forgotten, catalog.JournalLength, acceptLoss)
}

// checkNotOutdated guards a statement that would change a table. The journal outlasts the
// topics' messages, so the rows that gave the table new values after an old statement may never come.
func (s *session) checkNotOutdated(m *message.Message, target change.TableName) error {
	if !s.journals || m.Seq > s.applied(tableNote(lateNote, m.Table)) {
		return nil
	}
	rows, err := s.conn.query("SELECT 1 FROM " + database.QuoteTable(target) + " LIMIT 1")
	if err == nil && len(rows) > 0 {
		return obstacle("messages that came after it may be gone from the topic, so the rows that the target has may be newer than it")
	}
	return err
}
