package apply

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/shared/alteration"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/fault"
	"binrelay/shared/format/message"
)

// obstacle is why a statement cannot be followed.
type obstacle string

func (o obstacle) Error() string { return string(o) }

const errMerged = obstacle("other tables share its target, whose rows must not change")

// follow does to the target what a DDL message tells. DDL commits by itself, before the
// offsets do, so each kind must find out whether it was done just before a crash.
func (s *session) follow(topic string, m *message.Message) error {
	st := s.source.Read.Message(m, s.view.Pins)
	if !s.concerns(m, st) {
		return nil
	}
	clear(s.tables)
	log := s.log.With("table", m.Table.String(), "seq", m.Seq)
	if s.skipped.passes(s.settings.SkipDDL, topic, m, st.Renames) {
		log.Info("passing over DDL, as apply.skip_ddl says")
		return s.begin(m.Table, st)
	}
	err := s.derive(m, st)
	if errors.As(err, new(obstacle)) || refusedWith(err) != 0 {
		return fault.Permanentf("stopped at the DDL on %q at binrelay.seq %d, %.400q: %w; "+
			"everything before it is applied, so change the target by hand as needed, and add %[2]d to apply.skip_ddl", m.Table, m.Seq, m.SQL, err)
	}
	if err != nil {
		return err
	}
	log.Info("followed DDL")
	if err := s.conn.forgetStatements(); err != nil {
		return err
	}
	return s.begin(m.Table, st)
}

// begin checks the triggers of a table whose first message is DDL, as watchTriggers does at a first row.
func (s *session) begin(source change.TableName, st alteration.Statement) error {
	target, mapped := s.targetOf(source)
	if !mapped || s.applied(source) > 0 {
		return nil
	}
	if err := s.checkTriggers(target, s.applied(st.Origin(source)) > 0); err != nil {
		return err
	}
	s.pending.reach(tableNote(begunNote, source), 0)
	return nil
}

func (s *session) concerns(m *message.Message, st alteration.Statement) bool {
	if m.Kind == change.DropDatabase {
		for name := range s.targets {
			if name.Database == m.Table.Database {
				return true
			}
		}
	}
	return s.maps(m.Table) || slices.ContainsFunc(st.Renames, func(r alteration.Rename) bool { return s.maps(r.From) || s.maps(r.To) })
}

func (s *session) derive(m *message.Message, st alteration.Statement) error {
	switch {
	case s.settings.DDL == config.StopAtDDL:
		return obstacle("apply.ddl is stop")
	case m.Kind == change.DropDatabase:
		return obstacle("a database is never dropped unattended")
	case m.SQL == "" && m.Kind != change.TruncateTable && m.Kind != change.DropTable:
		return obstacle("its text was too long to keep")
	case st.Unread != "" && !st.Creates:
		return obstacle(st.Unread)
	case len(st.Renames) > 0:
		return s.rename(st)
	}
	target, _ := s.targetOf(m.Table)
	if err := s.checkTarget(m.Table, target); err != nil {
		return err
	}
	existing, err := s.describe(target)
	removes := m.Kind == change.TruncateTable || m.Kind == change.DropTable
	switch {
	case err != nil, existing == nil && removes:
		return err
	case st.Creates && existing == nil:
		return s.create(m.Table, target, st)
	case st.Replaces && st.Creates:
		return obstacle("it replaces a table that the target has")
	case st.Creates:
		return nil // made beforehand, or for another shard
	case existing == nil:
		return obstacle("the target has no table " + database.QuoteTable(target))
	case removes && s.isMerged(m.Table):
		return errMerged
	case removes:
		return s.removeRows(m, existing.name)
	default:
		return s.alter(m, existing, st.Clauses)
	}
}

// removeRows follows a TRUNCATE or a DROP.
func (s *session) removeRows(m *message.Message, target change.TableName) error {
	if err := s.checkNotOutdated(m, target); err != nil {
		return err
	}
	table := database.QuoteTable(target)
	if m.Kind == change.TruncateTable {
		return s.conn.run("TRUNCATE TABLE " + table)
	}
	return s.conn.run("DROP TABLE " + table)
}

func (s *session) create(source, target change.TableName, st alteration.Statement) error {
	if st.Unread != "" {
		return obstacle(st.Unread)
	}
	definition, err := s.definitionOf(source, st)
	if err == nil {
		err = s.createDatabase(target.Database)
	}
	if err != nil {
		return err
	}
	return s.conn.run("CREATE TABLE " + database.QuoteTable(target) + " " + definition)
}

func (s *session) definitionOf(source change.TableName, st alteration.Statement) (string, error) {
	if st.Like != (change.TableName{}) {
		model, mapped := s.targetOf(st.Like)
		if !mapped {
			return "", obstacle("the table that it is like is not copied")
		}
		return "LIKE " + database.QuoteTable(model), nil
	}
	clauses, err := s.clausesFor(source, st.Clauses)
	members, options := []string{}, []string{"ENGINE=InnoDB"}
	for _, clause := range clauses {
		if clause.Action == alteration.SetOption {
			options = append(options, clause.SQL)
		} else {
			members = append(members, clause.SQL)
		}
	}
	return "(" + strings.Join(members, ", ") + ") " + strings.Join(options, " "), err
}

// rename gets one message for each name in the statement, so it tells from the target's tables whether the renames are done.
func (s *session) rename(st alteration.Statement) error {
	if len(st.Clauses) > 0 {
		return obstacle("it both alters and renames")
	}
	renames, exists, err := s.renamesOnTarget(st.Renames)
	if err != nil {
		return err
	}
	var undoing []alteration.Rename
	var parts []string
	for _, r := range renames {
		undoing = slices.Insert(undoing, 0, alteration.Rename{From: r.To, To: r.From})
		parts = append(parts, database.QuoteTable(r.From)+" TO "+database.QuoteTable(r.To))
	}
	switch due, done := possible(renames, exists), possible(undoing, exists); {
	case due == done:
		return obstacle("the target's tables do not show whether it is still to do")
	case done:
		return nil
	}
	for _, r := range renames {
		if err := s.createDatabase(r.To.Database); err != nil {
			return err
		}
	}
	return s.conn.run("RENAME TABLE " + strings.Join(parts, ", "))
}

func (s *session) renamesOnTarget(renames []alteration.Rename) (mapped []alteration.Rename, exists map[change.TableName]bool, err error) {
	exists = map[change.TableName]bool{}
	for _, r := range renames {
		if !s.maps(r.From) && !s.maps(r.To) {
			continue
		}
		var ends [2]change.TableName
		for i, source := range []change.TableName{r.From, r.To} {
			ends[i], _ = s.targetOf(source)
			if !s.maps(source) {
				return nil, nil, obstacle(fmt.Sprintf("table %q is not copied", source))
			}
			if s.isMerged(source) {
				return nil, nil, errMerged
			}
			if err := s.checkTarget(source, ends[i]); err != nil {
				return nil, nil, err
			}
			found, err := s.describe(ends[i])
			exists[ends[i]] = found != nil
			if err != nil {
				return nil, nil, err
			}
		}
		mapped = append(mapped, alteration.Rename{From: ends[0], To: ends[1]})
	}
	return mapped, exists, nil
}

func possible(renames []alteration.Rename, exists map[change.TableName]bool) bool {
	exists = maps.Clone(exists)
	for _, r := range renames {
		if !exists[r.From] || exists[r.To] {
			return false
		}
		exists[r.From], exists[r.To] = false, true
	}
	return true
}

// skipped is the last statement that apply.skip_ddl passed over. A rename has
// up to two messages for each of its tables, and one entry passes them all.
type skipped struct {
	seq     uint64
	renames []alteration.Rename
	met     map[addressee]bool
}

// addressee gets one message of a statement, so a second is another statement's.
type addressee struct {
	topic   string
	subject change.TableName
}

// passes reports whether the message is listed, or belongs to the same statement as the last one that was.
func (s *skipped) passes(listed []int64, topic string, m *message.Message, renames []alteration.Rename) bool {
	to := addressee{topic, m.Table}
	switch {
	case m.Seq < s.seq+uint64(2*len(s.renames)) && slices.Equal(renames, s.renames) && !s.met[to]:
		s.met[to] = true
	case slices.Contains(listed, int64(m.Seq)):
		*s = skipped{m.Seq, renames, map[addressee]bool{to: true}}
	default:
		return false
	}
	return true
}
