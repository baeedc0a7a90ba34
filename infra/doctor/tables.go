package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/rules"
)

const (
	checkPatterns = "tables.patterns"
	checkReadable = "tables.readable"
)

// inventory is what the primary has. Its definitions are nil if the tables could not be listed.
type inventory struct {
	captured []change.TableName
	// definitions has the captured tables, and any other that a rule chooses columns of.
	definitions *schema.Schema
	generated   map[change.TableName][]generatedColumn
	// mayOmitGenerated says that the server may log updates and deletes without their generated columns.
	mayOmitGenerated bool
	// indexes has the rows of SHOW INDEX for each table with a unique key.
	indexes map[change.TableName][][]string
}

func (r *report) checkTables(s *server, all []*server) (found inventory) {
	names, err := source.TablesOn(s.conn, s.dialect)
	if err != nil {
		r.Fail(checkPatterns, s.Explain(err))
		return found
	}
	r.checkLogged(all, r.checkPatterns(s.pipeline, names))
	found.definitions = &schema.Schema{Tables: map[change.TableName]*schema.Table{}}
	found.generated, found.indexes = map[change.TableName][]generatedColumn{}, map[change.TableName][][]string{}
	found.mayOmitGenerated = s.dialect.MayOmitGenerated()
	var unread, cascading []checkup.Subject
	for _, name := range names {
		captured := s.pipeline.Tables.Captures(name)
		if !captured && !slices.ContainsFunc(s.pipeline.Topics.Rules, func(rule rules.Rule) bool { return rule.Selects() && rule.Matches(name) }) {
			continue
		}
		var table *schema.Table
		var cascades []string
		rows, err := s.conn.Query("SHOW CREATE TABLE " + database.QuoteTable(name))
		switch code := database.ErrorCode(err); {
		case err == nil:
			cascades = cascadesIn(rows[0][1])
			found.generated[name] = generatedIn(rows[0][1])
			found.indexes[name] = s.indexesIfUnique(name, rows[0][1])
			table, err = s.dialect.ReadCreateTable(rows[0][1])
		case code == 0:
			r.Fail(checkReadable, s.Explain(err))
			return inventory{}
		case code == mysql.ER_NO_SUCH_TABLE:
			continue // just dropped
		}
		if err != nil {
			table = &schema.Table{Unknown: err.Error()}
		}
		found.definitions.Tables[name] = table
		if !captured {
			continue
		}
		found.captured = append(found.captured, name)
		if err != nil {
			unread = append(unread, checkup.Subject{Name: name})
		}
		if len(cascades) > 0 {
			cascading = append(cascading, checkup.Subject{Name: name, Note: strings.Join(cascades, ", ")})
		}
	}
	r.AddTables(checkReadable, checkup.Problem, unread, "the definition cannot be read", "grant SELECT on these tables, or put them in tables.exclude")
	r.Pass(checkReadable, "every captured table can be read, and is logged")
	if s.variables["innodb_native_foreign_keys"] == "OFF" {
		r.Pass(checkCascades, "this server logs what foreign keys change")
		return found
	}
	r.AddTables(checkCascades, checkup.Problem, cascading, "foreign keys change rows, and the binlog does not show that",
		"have the application make those changes; if they never happen, or consumers follow the parent table's, say so in doctor.acknowledge")
	r.Pass(checkCascades, "no foreign key changes a captured table")
	return found
}

// indexesIfUnique spares most tables a query. After an error the table counts as having no unique key, which is the stricter verdict.
func (s *server) indexesIfUnique(name change.TableName, showCreateTable string) [][]string {
	if !strings.Contains(showCreateTable, "UNIQUE KEY") {
		return nil
	}
	indexes, _ := s.conn.Query("SHOW INDEX FROM " + database.QuoteTable(name))
	return indexes
}

// checkLogged asks every server, since any of them may become the primary.
func (r *report) checkLogged(servers []*server, captured []change.TableName) {
	for _, s := range servers {
		var unlogged []checkup.Subject
		logs := s.logs()
		for _, name := range captured {
			if !logs(name.Database) {
				unlogged = append(unlogged, checkup.Subject{Name: name})
			}
		}
		r.AddTables(checkReadable, checkup.Problem, unlogged, "MySQL at "+s.Address+" logs no changes", "correct its binlog_do_db and binlog_ignore_db, and restart it")
	}
}

// checkPatterns returns the captured tables.
func (r *report) checkPatterns(pipeline config.Pipeline, names []change.TableName) (captured []change.TableName) {
	var all []string
	applies := map[int]bool{}
	for _, name := range names {
		all = append(all, name.String())
		if pipeline.Tables.Captures(name) {
			captured = append(captured, name)
			for _, i := range pipeline.Topics.Matching(name) {
				applies[i] = true
			}
		}
	}
	unmatched := func(setting string, patterns rules.Patterns, verdict checkup.Verdict) (count int) {
		for i, pattern := range patterns {
			if !slices.ContainsFunc(all, patterns[i:i+1].Match) {
				count++
				r.Add(checkPatterns, verdict, fmt.Sprintf("%s '%s' matches no table that mysql.user can see", setting, pattern), patternRemedy(pattern, all))
			}
		}
		return count
	}
	unmatched("tables.include", pipeline.Tables.Include, checkup.Problem)
	unmatched("tables.exclude", pipeline.Tables.Exclude, checkup.Warning)
	for i, rule := range pipeline.Topics.Rules {
		if setting := fmt.Sprintf("topics.rules[%d]", i); unmatched(setting, rule.Tables, checkup.Warning) == 0 && !applies[i] {
			r.Add(checkPatterns, checkup.Warning, setting+" applies to no table: those that it matches are not captured, or an earlier rule takes them",
				"move it up, or remove it")
		}
	}
	if len(captured) == 0 && !r.Failed(checkPatterns) {
		r.Add(checkPatterns, checkup.Problem, "no table is captured", "check tables.include and tables.exclude, and what mysql.user may SELECT")
	}
	r.Pass(checkPatterns, "%d of %d tables are captured, and every pattern matches some", len(captured), len(names))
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

const checkCascades = "tables.cascades"

var (
	// quoted matches a name or a string, either of which may hold any words.
	quoted = regexp.MustCompile("`[^`]*`" + `|'(?:[^'\\]|\\.)*'`)
	// cascade finds what a foreign key does to its table's rows. A column's ON UPDATE names a function.
	cascade = regexp.MustCompile(`ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL|SET DEFAULT)`)
)

// cascadesIn lists the different actions of all foreign keys in SHOW CREATE TABLE.
// MariaDB hides those in information_schema from a user who may only SELECT.
func cascadesIn(showCreateTable string) []string {
	actions := cascade.FindAllString(quoted.ReplaceAllString(showCreateTable, "?"), -1)
	slices.Sort(actions)
	return slices.Compact(actions)
}
