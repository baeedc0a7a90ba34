package load

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// Database holds the tables to capture. Each has an id, a stamp that no other
// statement writes, an amount, and a column shape_<n> that the nth ALTER names.
const Database = "shop"

// journal is filled by triggers, so it holds exactly what MySQL committed, even
// where no client learned the outcome. Locks make n rise along a key's changes.
const journal = "truth.journal"

// The tables that exist from the start, besides the busy ones.
const (
	// Beats gets a row from each call of [Workload.Beat].
	Beats = "beats"
	// Bulk is written by [Workload.WriteLarge] alone.
	Bulk = "bulk"
)

var (
	// BusyTables are written and altered all the time.
	BusyTables = []string{"orders", "items", "stock"}
	// XATables are kept apart, since a prepared transaction would hold up the other writers.
	XATables = []string{"debits", "credits"}
)

// Filler is the value of the column filler in every row of [Bulk].
var Filler = strings.Repeat("x", 16000)

func (s *session) createSchema() error {
	err := s.run("CREATE DATABASE truth", "CREATE DATABASE "+Database, "CREATE TABLE "+journal+` (
		n bigint AUTO_INCREMENT PRIMARY KEY, writer bigint, tbl varchar(32), kind char(6), id bigint, stamp bigint, amount bigint)`)
	for _, tables := range [][]string{BusyTables, XATables, {Beats, Bulk}} {
		for _, table := range tables {
			if err == nil {
				err = s.createTable(table)
			}
		}
	}
	return err
}

func (s *session) createTable(table string) error {
	note := func(kind, row string) string {
		return fmt.Sprintf("INSERT INTO %s VALUES (NULL, @writer, '%s', '%s', %[4]s.id, %[4]s.stamp, %[4]s.amount)", journal, table, kind, row)
	}
	trigger := func(event, body string) string {
		return fmt.Sprintf("CREATE TRIGGER %[1]s.%[2]s_%[3]s AFTER %[3]s ON %[1]s.%[2]s FOR EACH ROW %[4]s", Database, table, event, body)
	}
	return s.run(
		fmt.Sprintf(`CREATE TABLE %s.%s (id bigint PRIMARY KEY, stamp bigint, amount bigint, shape_0 int, filler text)
			COMMENT 'revision 0'`, Database, table),
		trigger("insert", note("INSERT", "NEW")),
		trigger("delete", note("DELETE", "OLD")),
		// To a consumer, a row that changes its key leaves one partition and enters another.
		trigger("update", fmt.Sprintf("IF NEW.id = OLD.id THEN %s; ELSE %s; %s; END IF",
			note("UPDATE", "NEW"), note("DELETE", "OLD"), note("INSERT", "NEW"))),
	)
}

// alter changes the table in ways that a table map does not show, and in one that
// it does. A relay that resumes with the wrong definition then sends wrong rows.
func (s *session) alter(table string) error {
	revisions, err := s.revisions()
	if err != nil {
		return err
	}
	last := revisions[table]
	change := []string{
		"MODIFY amount bigint AFTER id",
		"ADD extra varchar(8) DEFAULT 'extra' FIRST",
		"MODIFY amount bigint AFTER stamp",
		"DROP extra",
	}[last%4]
	return s.run(fmt.Sprintf("ALTER TABLE %s.%s CHANGE shape_%d shape_%d int, %s, COMMENT 'revision %[4]d'", Database, table, last, last+1, change))
}

// RevisionOf finds the revision of a table by the names of its columns.
func RevisionOf(columns iter.Seq[string]) (int64, error) {
	for column := range columns {
		if revision, found := strings.CutPrefix(column, "shape_"); found {
			return strconv.ParseInt(revision, 10, 64)
		}
	}
	return 0, errors.New("no column shows the revision")
}

// revisions asks the server how often each table was altered, since a crash can hide an ALTER's outcome.
func (s *session) revisions() (map[string]int64, error) {
	rows, err := s.conn.Run("SELECT table_name, table_comment FROM information_schema.tables WHERE table_schema = '" + Database + "'")
	if err != nil {
		return nil, err
	}
	revisions := map[string]int64{}
	for _, row := range rows {
		if revisions[row[0].String], err = strconv.ParseInt(strings.TrimPrefix(row[1].String, "revision "), 10, 64); err != nil {
			return nil, err
		}
	}
	return revisions, nil
}
