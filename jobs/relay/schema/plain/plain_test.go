package plain

import (
	"slices"
	"strings"
	"testing"

	"binrelay/shared/alteration"
	"binrelay/shared/change"
)

var subject = change.TableName{Database: "d", Table: "t"}

func TestClausesAreSpelledAfresh(t *testing.T) {
	for sql, want := range map[string]string{
		"alter table t add c int(5) unsigned not null default -1.5e+3 after a, lock=none": "`c` INT(5) UNSIGNED NOT NULL DEFAULT -1.5E+3 AFTER `a`",
		`ALTER TABLE t ADD c enum("a'b", 'c\\') /* x */ COMMENT "\0"; DROP TABLE u`:       "`c` ENUM('a''b','c\\\\') COMMENT '\\0'",
		"ALTER TABLE t MODIFY `a``b` text CHARSET 'x` y', RENAME COLUMN c TO d":           "CHANGE `a``b` `a``b` TEXT CHARACTER SET `x`` y`|RENAME COLUMN `c` TO `d`",
		"ALTER TABLE t ADD c int DEFAULT (SLEEP(9)), ADD CHECK (c > 0)":                   "`c` INT",
		"ALTER TABLE t ADD g int AS (a + 1), DROP PRIMARY KEY":                            "|DROP PRIMARY KEY",
		"CREATE UNIQUE INDEX i USING BTREE ON d.t (a(3) DESC, b) ALGORITHM=COPY":          "UNIQUE INDEX `i` (`a`(3) DESC, `b`)",
		"DROP INDEX i ON t": "DROP INDEX `i`",
		"CREATE TABLE t (a int, KEY ((a + 1))) ENGINE=MyISAM COLLATE=x /*!50100 PARTITION BY HASH (a) */": "`a` INT|COLLATE `x`",
	} {
		st := Read(sql, subject, nil)
		var got []string
		for _, clause := range st.Clauses {
			got = append(got, clause.SQL)
		}
		if strings.Join(got, "|") != want || st.Unread != "" {
			t.Errorf("%s\ngives %q, %q\nwant  %q", sql, got, st.Unread, want)
		}
	}
}

func TestWhatIsNotKnownIsUnread(t *testing.T) {
	for _, sql := range []string{
		"", "GRANT ALL ON *.* TO u", "ALTER TABLE t DROP PARTITION p", "ALTER TABLE t TRUNCATE PARTITION p", "ALTER IGNORE TABLE t ADD UNIQUE (a)",
		"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u", "ALTER TABLE t DISCARD TABLESPACE", "ALTER TABLE t ADD c int DEFAULT 1-1",
		"ALTER TABLE t ADD c char(1) COMMENT 'open", "ALTER TABLE t FORCE /*M! , DROP c */", "ALTER TABLE t ADD (",
		"CREATE TABLE t (a int) SELECT 1", "CREATE TABLE t (a int) DATA DIRECTORY '/x'", "CREATE TABLE t (a int) CONNECTION 'x'",
	} {
		if Read(sql, subject, nil).Unread == "" {
			t.Errorf("%q passes for known", sql)
		}
	}
}

func TestARenameFindsTheDatabaseThatItRanIn(t *testing.T) {
	name := func(database, table string) change.TableName {
		return change.TableName{Database: database, Table: table}
	}
	pins := change.Pins{name("d", "t"): {}, name("live", "t"): {}, name("d", "old"): {}, name("live", "old"): {}}
	for sql, from := range map[string]change.TableName{
		"RENAME TABLE old TO t": name("d", "old"), "RENAME TABLE OLD TO T": name("d", "old"),
		"ALTER TABLE live.old RENAME AS t": name("live", "old"), "RENAME TABLE t TO d.t": name("live", "t"),
	} {
		if st := Read(sql, subject, pins); st.Unread != "" || !slices.Equal(st.Renames, []alteration.Rename{{From: from, To: subject}}) {
			t.Errorf("%s gives %+v", sql, st)
		}
	}
	if Read("RENAME TABLE old TO d.t", subject, pins).Unread == "" {
		t.Error("one of two databases was guessed")
	}
}
