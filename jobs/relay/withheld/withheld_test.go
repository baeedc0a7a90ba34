package withheld_test

import (
	"maps"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// pipeline follows DDL as the relay does, and starts again from its catalog before every statement.
type pipeline struct {
	t       *testing.T
	topics  rules.Topics
	tables  schema.Schema
	catalog change.Entries
	now     int64
}

func newPipeline(t *testing.T, ruleList string) *pipeline {
	p := &pipeline{t: t, catalog: change.Entries{}, now: 1_000_000}
	p.setRules(ruleList)
	p.run("CREATE DATABASE d CHARSET utf8mb4", "CREATE TABLE t (id int PRIMARY KEY, name text, password text)")
	return p
}

func (p *pipeline) setRules(list string) {
	p.topics.Rules = nil
	if err := yaml.Unmarshal([]byte("["+list+"]"), &p.topics.Rules); err != nil {
		p.t.Fatal(err)
	}
}

func (p *pipeline) restart() *withheld.Tracker {
	tracker, err := withheld.Load(p.topics, nil, p.catalog)
	if err != nil {
		p.t.Fatal(err)
	}
	changes := change.Entries{}
	tracker.NoteAll(&p.tables, changes)
	p.catalog.Apply(changes)
	return tracker
}

func read(sql string) schema.Statement {
	return schema.Dialect{MariaDB: true, Version: 101100}.Read(schema.Query{Database: "d", Text: []byte(sql)})
}

func (p *pipeline) run(statements ...string) {
	for _, sql := range statements {
		tracker, changes, st := p.restart(), change.Entries{}, read(sql)
		tracker.Follow(st, p.tables.Apply(st), p.now, changes)
		p.catalog.Apply(changes)
	}
}

// passOver is a move of the checkpoint past the statements.
func (p *pipeline) passOver(statements ...string) {
	before, changes := schema.Schema{Tables: maps.Clone(p.tables.Tables)}, change.Entries{}
	for _, sql := range statements {
		p.tables.Apply(read(sql))
	}
	if err := withheld.NoteMove(p.catalog, &before, &p.tables, changes); err != nil {
		p.t.Fatal(err)
	}
	p.catalog.Apply(changes)
}

// want takes the columns that are sent, or "stop" and the column that the error names.
func (p *pipeline) want(table, want string) {
	p.t.Helper()
	name := change.TableName{Database: "d", Table: table}
	whole := &p.tables.Tables[name].Definition
	choice, err := p.restart().Choose(name, whole, false)
	var got []string
	if err != nil {
		got = []string{"stop", strings.Split(err.Error(), `"`)[1]}
	} else {
		sent, _ := choice.Rule.Project(whole)
		for _, column := range sent.Columns {
			got = append(got, column.Name)
		}
	}
	if strings.Join(got, " ") != want {
		p.t.Errorf("table %s gives %q, want %q (%v)", table, got, want, err)
	}
}

const (
	drop  = `{tables: ['d\.t'], drop_columns: [password]}`
	allow = `{tables: ['d\.t'], columns: [id, name]}`
	ghost = "CREATE TABLE _t_gho LIKE t; "
	swap  = "; RENAME TABLE t TO _t_del, _t_gho TO t"
)

func TestWithheldColumnsThroughDDL(t *testing.T) {
	for _, c := range []struct{ rules, sql, table, want string }{
		{drop, "RENAME TABLE t TO u", "u", "id name"},
		{drop, "RENAME TABLE t TO u, u TO v; ALTER TABLE v RENAME TO w", "w", "id name"},
		{drop, "ALTER TABLE t CHANGE PASSWORD p1 text; ALTER TABLE t RENAME COLUMN p1 TO p2", "t", "id name"},
		{drop, "ALTER TABLE t CHANGE password passwd text, RENAME TO u", "u", "id name"},
		{drop, "ALTER TABLE t CHANGE password name text, CHANGE name password text", "t", "id"},
		{drop, "ALTER TABLE t CHANGE password passwd text; ALTER TABLE t DROP passwd; ALTER TABLE t ADD passwd text", "t", "id name passwd"},
		{drop, "ALTER TABLE t DROP name, CHANGE password name text", "t", "id"},
		{drop, "ALTER TABLE t CHANGE name title text, ADD age int", "t", "id title age"},
		{drop, "ALTER TABLE t DROP password, ADD age int", "t", "id name age"},
		{drop, "RENAME TABLE t TO u; ALTER TABLE u DROP password; ALTER TABLE u ADD password text", "u", "id name"},
		{drop, "CREATE TABLE u (id int PRIMARY KEY, name text, password text); RENAME TABLE t TO x, u TO t, x TO u", "u", "id name"},
		{drop, "CREATE TABLE u (id int PRIMARY KEY, name text, password text)", "u", "id name password"},
		{drop, "CREATE TABLE u LIKE t", "u", "id name"},
		{drop, "CREATE TABLE u (id int, password text); CREATE TABLE IF NOT EXISTS u LIKE t", "u", "id password"},
		{drop, "ALTER TABLE t CONVERT PARTITION p TO TABLE u", "u", "id name"},
		{drop + `, {tables: ['d\.u'], columns: [id, password]}`, "RENAME TABLE t TO u", "u", "id password"},

		{drop, ghost + "ALTER TABLE _t_gho ADD age int" + swap, "t", "id name age"},
		{drop, ghost + "ALTER TABLE _t_gho DROP password" + swap, "t", "id name"},
		{drop, ghost + "ALTER TABLE _t_gho ADD age int" + swap, "_t_del", "id name"},
		{drop, ghost + "ALTER TABLE _t_gho CHANGE password passwd text" + swap, "t", "stop passwd"},
		{drop, "CREATE TABLE _t_gho (id int, passwd text)" + swap + "; ALTER TABLE t CHANGE passwd p text; RENAME TABLE t TO u", "u", "stop p"},
		{drop, "CREATE TABLE _t_new (id int, passwd text); DROP TABLE t; RENAME TABLE _t_new TO t", "t", "stop passwd"},
		{drop, "ALTER TABLE t CHANGE password passwd text; DROP TABLE t; CREATE TABLE t (id int, passwd text)", "t", "id"},
		{drop, "DROP DATABASE d; CREATE DATABASE d CHARSET ascii; CREATE TABLE t (id int, passwd text)", "t", "stop passwd"},
		{drop + `, {tables: ['.*'], columns: [id]}`, ghost + "ALTER TABLE _t_gho ADD age int" + swap, "t", "id name age"},

		{drop, "CREATE TABLE __t_new (id int, name text, password text); ALTER TABLE __t_new CHANGE password old text, ADD password text; " +
			"RENAME TABLE t TO _t_old, __t_new TO t", "t", "id name"},

		{allow, "CREATE TABLE u LIKE t; DROP TABLE u; CREATE TABLE u (id int, amount int)", "u", "id amount"},
		{drop, "RENAME TABLE t TO u; DROP TABLE u; CREATE TABLE u (password text, a int, b int, c int)", "u", "a b c"},
		{allow, "RENAME TABLE t TO u; ALTER TABLE u ADD age int", "u", "id name"},
		{allow, ghost + "ALTER TABLE _t_gho CHANGE password passwd text" + swap, "t", "id name"},
		{allow, "ALTER TABLE t DROP name, CHANGE password name text", "t", "stop name"},
	} {
		t.Run(c.sql, func(t *testing.T) {
			p := newPipeline(t, c.rules)
			p.run(strings.Split(c.sql, "; ")...)
			p.want(c.table, c.want)
		})
	}
}

func TestTheRulesHaveTheLastWord(t *testing.T) {
	for ruleList, want := range map[string]string{
		`{tables: ['d\.t'], drop_columns: [password, passwd]}`: "id",
		`{tables: ['d\.t'], columns: [id, passwd]}`:            "id passwd",
		``: "id passwd",
	} {
		p := newPipeline(t, drop)
		p.run("CREATE OR REPLACE TABLE t (id int, passwd text)")
		p.want("t", "stop passwd")
		p.setRules(ruleList)
		p.want("t", want)
	}

	p := newPipeline(t, allow)
	p.run("ALTER TABLE t CHANGE name title text")
	p.want("t", "id")
	p.setRules(`{tables: ['d\.t'], columns: [id, title]}`)
	p.want("t", "id title")
}

func TestARuleMayFollowItsTableToTheNewName(t *testing.T) {
	p := newPipeline(t, drop)
	p.run("ALTER TABLE t CHANGE password passwd text", "RENAME TABLE t TO u")
	p.setRules(`{tables: ['d\.u'], drop_columns: [password]}`)
	p.want("u", "id name")
}

func TestDDLThatWasPassedOver(t *testing.T) {
	for _, c := range []struct{ sql, table, want string }{
		{"RENAME TABLE t TO u", "u", "stop password"},
		{"ALTER TABLE t CHANGE password passwd text", "t", "stop passwd"},
		{"ALTER TABLE t CHANGE password passwd text, RENAME TO u", "u", "stop passwd"},
		{"ALTER TABLE t ADD age int", "t", "id name age"},
		{"CREATE TABLE u (id int, total int)", "u", "id total"},
	} {
		p := newPipeline(t, drop)
		p.passOver(c.sql)
		p.want(c.table, c.want)
	}
}

func TestHistoriesOfDroppedTablesAreForgotten(t *testing.T) {
	p := newPipeline(t, `{tables: ['.*'], drop_columns: [password]}`)
	p.run("CREATE TABLE u LIKE t", "CREATE TABLE v LIKE t", "ALTER TABLE v CHANGE password passwd text", "DROP TABLE u, v")
	p.now += 25 * 60 * 60
	p.run("CREATE TABLE w (id int)")
	if len(p.catalog) != 2 || p.catalog["withheld/d/t"] == nil || p.catalog["withheld/d/v"] == nil {
		t.Errorf("want the living table and the one with a renamed column: %s", p.catalog)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ rules, sql, want string }{
		{drop, "ALTER TABLE t CHANGE password passwd text, RENAME TO u", ""},
		{`{tables: ['d\.t'], partitions: 2, continue: true}, ` + drop, "", ""},
		{`{tables: ['d\.t'], partitions: 2}, ` + drop, "", `hides topics.rules[1], so columns such as "password" are sent`},
		{`{tables: ['d\.t'], drop_columns: [name], continue: true}, ` + drop, "", `hides topics.rules[1]`},
		{`{tables: ['d\.t'], columns: [id, password]}, ` + drop, "", ""},
		{`{tables: ['d\..*'], drop_columns: [PASSWORD, pasword]}`, "CREATE TABLE u (id int)", `columns ["pasword"]`},
		{`{tables: ['d\.tt'], drop_columns: [password]}`, "", `columns ["password"]`},
	} {
		p := newPipeline(t, c.rules)
		p.run(c.sql)
		got := ""
		for _, mistake := range p.restart().Mistakes(rules.Tables{}, &p.tables) {
			got += mistake.Detail
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("rules %s give %q, want %q", c.rules, got, c.want)
		}
	}
}

// The sample is frozen: every later release must read it.
func TestStoredHistoryOpens(t *testing.T) {
	p := newPipeline(t, drop)
	p.tables.Apply(read("CREATE TABLE u (id int, passwd text, password text)"))
	p.tables.Apply(read("CREATE TABLE v (id int, pw text)"))
	p.catalog["withheld/d/u"] = []byte(`{"version":1,"value":{"columns":[{"name":"id"},` +
		`{"name":"passwd","was":[{"database":"d","table":"t","column":"password"}]}],"formerly":[{"database":"d","table":"t"}],"gone":5}}`)
	p.catalog["withheld/d/v"] = []byte(`{"version":1,"value":{"columns":[{"name":"id"},` +
		`{"name":"pw","may_be":[{"database":"d","table":"t","column":"password"}]}],"unseen":true}}`)
	p.want("u", "id")
	p.want("v", "stop pw")
}
