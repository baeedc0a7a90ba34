package apply

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// triggerCheck is how soon a running applier notices a new trigger.
const triggerCheck = time.Minute

// triggerWrite finds the tables that a trigger's body writes to.
var triggerWrite = regexp.MustCompile("(?i)\\b(?:(?:INSERT|REPLACE|UPDATE)\\s+(?:(?:LOW_PRIORITY|IGNORE|INTO)\\s+)*|DELETE\\s+FROM\\s+)" +
	"(?:([`\"][^`\"]+[`\"]|[\\pL\\d_$]+)\\.)?([`\"][^`\"]+[`\"]|[\\pL\\d_$]+)")

// checkTriggers stops at a trigger that can make the target differ from the source, unless
// the table was being applied before the trigger was found.
func (s *session) checkTriggers(target change.TableName, begun bool) error {
	if s.settings.AcceptTriggers {
		return nil
	}
	triggers, err := s.conn.query("SELECT event_object_schema, event_object_table, trigger_name, action_timing, action_statement "+
		"FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ? ORDER BY trigger_name", target.Database, target.Table)
	for _, row := range triggers {
		name, harm := row[2], "runs BEFORE a write, and can change its values"
		if row[3] != "BEFORE" {
			harm = s.harmOfBody(target.Database, row[4])
		}
		switch {
		case harm == "" || s.folded(change.TableName{Database: row[0], Table: row[1]}) != s.folded(target):
		case begun:
			s.log.Warn("a trigger "+harm+"; drop it in the target, or set apply.accept_triggers: true", "table", target.String(), "trigger", name)
		default:
			return fault.Permanentf("trigger %q on table %q of the target %s; what the source's triggers did is in the messages already, "+
				"so drop it in the target (mysqldump --skip-triggers leaves triggers out), or set apply.accept_triggers: true", name, target, harm)
		}
	}
	return err
}

// harmOfBody is empty unless the trigger writes to a table that gets its rows from the source.
func (s *session) harmOfBody(database, body string) string {
	for _, match := range triggerWrite.FindAllStringSubmatch(body, -1) {
		written := change.TableName{Database: cmp.Or(strings.Trim(match[1], "`\""), database), Table: strings.Trim(match[2], "`\"")}
		if len(s.sources[s.folded(written)]) > 0 {
			return "writes to another table that is copied"
		}
	}
	return ""
}

// watchTriggers checks the table's triggers when that is due. Where the account cannot see them, the rows are read back.
func (s *session) watchTriggers(t *table) error {
	if s.settings.AcceptTriggers || time.Since(t.checked) < triggerCheck {
		return nil
	}
	t.checked = time.Now()
	if err := s.checkTriggers(t.name, s.applied(t.source) > 0); err != nil {
		return err
	}
	sees, err := s.seesTriggers(t.name)
	if err != nil || sees == !t.readsBack {
		return err
	}
	if t.readsBack = !sees; t.readsBack {
		s.log.Warn("apply.user may not see the table's triggers, so its rows are read back, which is slower; grant it TRIGGER on the table", "table", t.name.String())
	}
	return nil
}

// seesTriggers does not count what a role grants.
func (s *session) seesTriggers(target change.TableName) (bool, error) {
	const (
		own     = " WHERE privilege_type = 'TRIGGER' AND BINARY REPLACE(grantee, '''', '') = BINARY CURRENT_USER()"
		from    = "SELECT 1 FROM information_schema."
		another = " UNION ALL " + from
	)
	grants, err := s.conn.query(from+"user_privileges"+own+
		another+"schema_privileges"+own+" AND BINARY ? LIKE table_schema"+
		another+"table_privileges"+own+" AND BINARY table_schema = ? AND BINARY table_name = ?", target.Database, target.Database, target.Table)
	return len(grants) > 0, err
}

// readBack proves that the target holds the rows as one statement has just written them.
func (s *session) readBack(writes []write) error {
	t := writes[0].readBack
	var arguments []any
	rows := map[string]bool{}
	for _, w := range slices.Backward(writes) {
		if !rows[w.identity] {
			rows[w.identity] = true
			for _, i := range t.compared {
				arguments = append(arguments, w.arguments[i])
			}
		}
	}
	found, err := s.conn.query(t.count.sql(len(rows)), arguments...)
	if err != nil {
		return err
	}
	if count, _ := strconv.Atoi(found[0][0]); count >= len(rows) {
		return nil
	}
	const problem = "the target has not stored the values that were written, which points to a trigger that apply.user may not see; " +
		"drop it in the target, or set apply.accept_triggers: true"
	if s.hasNote(tableNote(begunNote, t.source)) {
		return fault.Permanentf(problem)
	}
	if !t.count.warned {
		s.log.Warn(problem, "table", t.name.String())
	}
	t.count.warned = true
	return nil
}
