package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/rules"
)

const (
	checkPatterns = "tables.patterns"
	checkReadable = "tables.readable"
	checkKeys     = "tables.keys"
	checkCascades = "tables.cascades"
)

// cascade finds a foreign key that changes its table's rows, in SHOW CREATE TABLE.
// MariaDB hides those in information_schema from a user who may only SELECT.
var cascade = regexp.MustCompile(`(?m)^  CONSTRAINT .* FOREIGN KEY .*\)(?: ON DELETE [A-Z ]+?)?? (ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL))[A-Z ]*,?$`)

func (r *report) checkTables(s *server) []change.Table {
	names, err := source.TablesOn(s.conn, s.dialect)
	if err != nil {
		r.fail(checkPatterns, s.Explain(err))
		return nil
	}
	captured := r.checkPatterns(s.pipeline, names)
	var tables []change.Table
	var unread, unlogged, keyless, cascading []string
	logs := s.logs()
	_, _ = s.conn.Query("SET show_gipk_in_create_table_and_information_schema = ON") // only some servers know it
	for _, name := range captured {
		rows, err := s.conn.Query("SHOW CREATE TABLE " + database.QuoteTable(name))
		switch code := database.ErrorCode(err); {
		case err != nil && code == 0:
			r.fail(checkReadable, s.Explain(err))
			return tables
		case code == mysql.ER_NO_SUCH_TABLE:
			continue // just dropped
		case err != nil:
			unread, tables = append(unread, name.String()), append(tables, change.Table{Name: name})
			continue
		}
		definition, _ := s.dialect.ReadCreateTable(rows[0][1]) // nil is reported below
		table := capture.Describe(s.pipeline.Topics, &schema.Schema{Tables: map[change.TableName]*schema.Table{name: definition}}, name)
		if tables = append(tables, table); table.Definition == nil {
			unread = append(unread, name.String())
		} else if len(table.Definition.PrimaryKey) == 0 && len(s.pipeline.Topics.For(name).Key) == 0 {
			keyless = append(keyless, name.String())
		}
		if found := cascade.FindStringSubmatch(rows[0][1]); found != nil {
			cascading = append(cascading, fmt.Sprintf("%s (%s)", name, found[1]))
		}
		if !logs(name.Database) && !slices.Contains(unlogged, name.Database) {
			unlogged = append(unlogged, name.Database)
		}
	}
	r.about(checkReadable, unread, "cannot read the definition of %s", "grant SELECT on these tables, or put them in tables.exclude")
	r.about(checkReadable, unlogged, "the server logs no changes to %s", "correct its binlog_do_db and binlog_ignore_db, and restart it")
	r.pass(checkReadable, "every captured table can be read, and is logged")
	r.about(checkKeys, keyless, "no primary key is sent for %s, so consumers cannot tell the rows apart, and all go to one partition",
		"add a primary key, name the columns as key in topics.rules, or exclude the table")
	r.pass(checkKeys, "every captured table has a key")
	if s.variables["innodb_native_foreign_keys"] == "OFF" {
		r.pass(checkCascades, "this server logs what foreign keys change")
		return tables
	}
	r.about(checkCascades, cascading, "foreign keys change %s, and the binlog does not show that",
		"have the application make those changes, or let consumers follow the parent table's")
	r.pass(checkCascades, "no foreign key changes a captured table")
	return tables
}

func (r *report) about(check string, names []string, detail, remedy string) {
	if len(names) > 0 {
		r.add(check, Problem, fmt.Sprintf(detail, list(names)), remedy)
	}
}

// checkPatterns returns the captured tables.
func (r *report) checkPatterns(pipeline config.Pipeline, names []change.TableName) (captured []change.TableName) {
	var all []string
	applies := map[int]bool{}
	for _, name := range names {
		if all = append(all, name.String()); pipeline.Tables.Captures(name) {
			captured = append(captured, name)
			for _, i := range pipeline.Topics.Matching(name) {
				applies[i] = true
			}
		}
	}
	unmatched := func(setting string, patterns rules.Patterns, verdict Verdict) (count int) {
		for i, pattern := range patterns {
			if !slices.ContainsFunc(all, patterns[i:i+1].Match) {
				count++
				r.add(checkPatterns, verdict, fmt.Sprintf("%s '%s' matches no table that mysql.user can see", setting, pattern), patternRemedy(pattern, all))
			}
		}
		return count
	}
	unmatched("tables.include", pipeline.Tables.Include, Problem)
	unmatched("tables.exclude", pipeline.Tables.Exclude, Warning)
	for i, rule := range pipeline.Topics.Rules {
		if setting := fmt.Sprintf("topics.rules[%d]", i); unmatched(setting, rule.Tables, Warning) == 0 && !applies[i] {
			r.add(checkPatterns, Warning, setting+" applies to no table: those that it matches are not captured, or an earlier rule takes them",
				"move it up, or remove it")
		}
	}
	if len(captured) == 0 && !r.failed(checkPatterns) {
		r.add(checkPatterns, Problem, "no table is captured", "check tables.include and tables.exclude, and what mysql.user may SELECT")
	}
	r.pass(checkPatterns, "%d of %d tables are captured, and every pattern matches some", len(captured), len(names))
	return captured
}

func patternRemedy(pattern rules.Pattern, tables []string) string {
	remedy := `write a regular expression for the whole of database.table, such as 'shop\..*', in the server's case`
	if len(tables) > 0 {
		nearest, _ := config.Nearest(strings.ReplaceAll(pattern.String(), `\`, ""), tables)
		remedy += "; the nearest table is " + nearest
	}
	return remedy
}
