package schema

import (
	"strings"
	"testing"

	"binrelay/shared/change"
)

func TestConcealRewritesOnlyWhatNamesAHiddenColumn(t *testing.T) {
	hidden := func(column string) (Concealment, bool) {
		column = strings.ToLower(column)
		return Concealment{change.Column{FullType: "T"}, column == "hashed"}, column == "hashed" || column == "masked" || column == "key"
	}
	for text, want := range map[string]string{
		"ALTER TABLE t ADD open varchar(9) DEFAULT 'x' /* kept */ AFTER hashed": "",
		"CREATE TABLE hashed (open int, KEY k (open))":                          "",
		"RENAME TABLE hashed TO masked":                                         "",
		"ALTER TABLE t DROP hashed, RENAME COLUMN masked TO other":              "",
		"ALTER TABLE t ADD open text CHECK (open <> 'masked')":                  "",
		"CREATE TABLE t (hashed int, open int) PARTITION BY HASH (open)":        "CREATE TABLE t (hashed T, open int) PARTITION BY HASH (open)",

		"ALTER TABLE d.t ADD COLUMN `Hashed` int NOT NULL DEFAULT 7 COMMENT 's' AFTER a, ADD b int DEFAULT 1": "ALTER TABLE d.t ADD COLUMN `Hashed` T NOT NULL AFTER a, ADD b int DEFAULT 1",
		"ALTER TABLE modify CHANGE IF EXISTS a masked enum('s','t') UNIQUE KEY FIRST":                         "ALTER TABLE modify CHANGE IF EXISTS a masked T FIRST",
		"alter table t add (a int, hashed text default ('s') unique), modify `key` int key":                   "alter table t add (a int, hashed T UNIQUE), modify `key` T PRIMARY KEY",
		"ALTER TABLE t ALTER COLUMN masked SET DEFAULT 's', ALTER a SET DEFAULT 'x'":                          "ALTER TABLE t ALTER COLUMN masked DROP DEFAULT, ALTER a SET DEFAULT 'x'",
		"/* s */ ALTER TABLE t MODIFY hashed int /*!50000 DEFAULT 7 */, ADD CHECK (masked <> 7)":              "ALTER TABLE t MODIFY hashed T , ADD CHECK (1 = 1)",
		"ALTER TABLE t ADD CONSTRAINT c UNIQUE (a(3), masked(9)), ADD UNIQUE KEY (hashed(99))":                "ALTER TABLE t ADD KEY (a(3), masked), ADD UNIQUE KEY (hashed)",
		"CREATE UNIQUE INDEX i ON t (masked)":                                                                 "CREATE INDEX i ON t (masked)",
		"ALTER TABLE t ADD b bool AS (hashed = 's')":                                                          "ALTER TABLE t ADD b bool AS (hashed = '')",

		"CREATE TABLE IF NOT EXISTS t (hashed char(1) PRIMARY KEY) ENGINE=InnoDB PARTITION BY LIST COLUMNS (hashed) (PARTITION p VALUES IN ('s'))": "" +
			"CREATE TABLE IF NOT EXISTS t (hashed T PRIMARY KEY) ENGINE=InnoDB",
	} {
		st := mariaDB.Read(query(text))
		if want == "" {
			want = st.SQL
		}
		if got := st.Conceal(hidden); got != want || got == "" {
			t.Errorf("%s\n  gives %s\n  want  %s", text, got, want)
		}
	}
}

func FuzzConceal(f *testing.F) {
	f.Add("ALTER TABLE t ADD (a int, b text), CHANGE a.b c int, ADD UNIQUE (a(1)), ALTER a SET DEFAULT 1 PARTITION BY KEY (a)")
	f.Add("CREATE TABLE t (a")
	f.Add("CREATE INDEX i ON t (a(")
	f.Fuzz(func(t *testing.T, text string) {
		st := Statement{SQL: text}
		st.Conceal(func(string) (Concealment, bool) { return Concealment{}, true })
		if got := st.Conceal(func(string) (Concealment, bool) { return Concealment{}, false }); got != text {
			t.Errorf("without a hidden column, %q becomes %q", text, got)
		}
	})
}
