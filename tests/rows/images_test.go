package rows_test

import (
	"slices"
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/tests/rig"
)

// expectChanges compares the new changes with lines of the form "before > after".
func (tb *table) expectChanges(want ...string) {
	tb.t.Helper()
	show := func(image []cell) string {
		shown := make([]string, len(image))
		for i, c := range image {
			shown[i] = c.text + [...]string{change.Null: "NULL", change.Absent: "-"}[c.state]
		}
		return strings.Join(shown, "|")
	}
	var got []string
	for _, c := range tb.newChanges() {
		line := strings.TrimSpace(show(c.before) + " > " + show(c.after))
		if c.partial {
			line += " (partial)"
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		tb.t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestPartialImages(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		tb := s.createTable("articles", "(id int PRIMARY KEY, views int, body text)")
		s.Exec("INSERT INTO articles VALUES (1, 0, 'text')")
		s.Exec("SET binlog_row_image = 'NOBLOB'")
		s.Exec("UPDATE articles SET views = 1")
		s.Exec("SET binlog_row_image = 'MINIMAL'")
		s.Exec("UPDATE articles SET body = NULL")
		s.Exec("DELETE FROM articles")
		tb.expectChanges("> 1|0|text", "1|0|- > 1|1|- (partial)", "1|-|- > -|-|NULL (partial)", "1|-|- > (partial)")
	})
}

func TestPartialJSONInAMinimalImage(t *testing.T) {
	onEachServer(t, isMySQL8, func(s *server) {
		tb := s.createTable("carts", "(id int PRIMARY KEY, a json, b json, c json)")
		s.Exec(`INSERT INTO carts VALUES (1, '1', '{"n": 1, "other": "long enough"}', '2')`)
		s.Exec("SET binlog_row_image = 'MINIMAL', binlog_row_value_options = 'PARTIAL_JSON'")
		s.Exec("UPDATE carts SET b = JSON_SET(b, '$.n', 2), c = '3'")
		tb.expectChanges(`> 1|1|{"n": 1, "other": "long enough"}|2`, "1|-|-|- > -|-|-|3 (partial)")
	})
}

func TestColumnsThatAStatementDoesNotName(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		columns := "id int NOT NULL, w int, body text, twice int AS (w * 2) VIRTUAL, thrice int AS (w * 3) STORED, tags text"
		if s.version == rig.MariaDB118 { // which logs no generated column of an update
			columns = "id int NOT NULL, w int, body text, tags text"
		}
		switch {
		case isMariaDB(s.version):
			columns += ", secret int INVISIBLE DEFAULT 7, UNIQUE (body), UNIQUE (id, w) USING HASH"
		case isMySQL8(s.version):
			columns += ", secret int INVISIBLE DEFAULT 7, KEY ((w + 1)), KEY ((CAST(tags->'$' AS UNSIGNED ARRAY)))"
		}
		// The server treats the unique key as the primary one.
		tb := s.createTable("boxes", "("+columns+", last bigint unsigned, UNIQUE (id))")
		s.Exec("INSERT INTO boxes (id, w, body, tags, last) VALUES (1, 4, 'a', '[1, 2]', 9), (2, NULL, NULL, NULL, NULL), (3, 5, 'c', '[3]', 9)")
		s.Exec("UPDATE boxes SET last = 1")
		s.Exec("UPDATE boxes SET w = 6 WHERE id = 1")
		s.Exec("DELETE FROM boxes WHERE id = 3")
		tb.verify()
	})
}

func TestPartitionsAndPrefixedKeys(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		tb := s.createTable("parts", "(id int, name varchar(20), PRIMARY KEY (name(3), id)) PARTITION BY HASH (id) PARTITIONS 2")
		s.Exec("INSERT INTO parts VALUES (1, 'one'), (2, 'two')")
		s.Exec("UPDATE parts SET id = id + 11")
		tb.verify()
		if key := strings.Join(tb.def.PrimaryKey, ","); key != "name,id" {
			s.t.Errorf("the key is %s", key)
		}
	})
}

func TestMariaDBSystemVersioning(t *testing.T) {
	onEachServer(t, isMariaDB, func(s *server) {
		tb := s.createTable("history", "(id int PRIMARY KEY, body blob, UNIQUE (body)) WITH SYSTEM VERSIONING")
		s.Exec("SET timestamp = 1700000000")
		s.Exec("INSERT INTO history VALUES (1, 'a')")
		s.Exec("SET timestamp = 1700000001")
		s.Exec("DELETE FROM history")
		const row = "1|a|2023-11-14 18:43:20.000000|"
		current := row + "2038-01-18 23:44:07.999999"
		if s.version == rig.MariaDB118 {
			current = row + "2106-02-07 02:58:15.999999"
		}
		tb.expectChanges("> "+current, current+" > "+row+"2023-11-14 18:43:21.000000")
	})
}
