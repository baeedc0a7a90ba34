package transforms_test

import (
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

const people = "CREATE TABLE t (id int PRIMARY KEY, store int, email text)"

// guarding has begun with the table t, of which it sends one store with hashed emails.
func guarding(f *fixture.Pipeline) *fixture.Pipeline {
	f.T.Helper()
	configured(f, `{tables: 'DB\.t', where: store = 1, hash: [email]}`).Configure("messages: {ddl: none}")
	f.Exec(people)
	f.Begin()
	return f
}

func TestTransformsFollowRenames(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := guarding(fixture.On(t, rig.SharedMySQL(t, version)))
		f.Exec("ALTER TABLE t CHANGE email contact text, CHANGE store shop int, ADD email text", "INSERT INTO t VALUES (1, 1, 'a', 'b'), (2, 2, 'a', 'b')",
			"RENAME TABLE t TO u", "INSERT INTO u VALUES (3, 1, 'a', NULL), (4, 2, 'a', NULL)")
		f.WantText(f.RelayAll(), "a transform follows a rename", `applies to column \"contact\" because it was \"email\"`)

		// The next leader has only the catalog to go by. The swap is gh-ost's.
		f.Exec("CREATE TABLE _u_gho LIKE u", "ALTER TABLE _u_gho DROP email, CHANGE contact mail text, ADD extra int", "INSERT INTO _u_gho SELECT id, shop, contact, 0 FROM u",
			"RENAME TABLE u TO _u_del, _u_gho TO u", "DROP TABLE _u_del", "UPDATE u SET extra = 1 WHERE id > 2",
			"ALTER TABLE u DROP mail, RENAME TO v", "INSERT INTO v VALUES (5, 1, 0), (6, 2, 0)")
		f.RelayAll()
		f.Exec("INSERT INTO v VALUES (7, 1, 0)")
		f.RelayAll()
		f.WantMessages("INSERT t contact="+shown("a")+" email="+shown("b")+" id=1 shop=1", "INSERT u contact="+shown("a")+" email=null id=3 shop=1",
			"UPDATE u extra=1 id=3 mail="+shown("a")+" shop=1", "INSERT v extra=0 id=5 shop=1", "INSERT v extra=0 id=7 shop=1")
	})
}

func TestAColumnThatIsMissingStopsTheRelay(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		statements []string
		words      string
	}{
		"the filter's column is dropped": {[]string{"ALTER TABLE t DROP store", "INSERT INTO t VALUES (1, 'a')"}, `transforms[0].where: table "DB.t" has no column "store"`},
		"the table is made anew":         {[]string{"DROP TABLE t", "CREATE TABLE t (id int PRIMARY KEY, store int)", "INSERT INTO t VALUES (1, 1)"}, `transforms[0].hash[0]: table "DB.t" has no column "email"`},
		"another table takes the name": {
			[]string{"CREATE TABLE u (id int PRIMARY KEY, store int, mail text)", "RENAME TABLE t TO old, u TO t", "INSERT INTO t VALUES (1, 1, 'a')"},
			`column "mail" of table "DB.t" may be the column "email"`,
		},
		"the rename is not logged": {
			[]string{"SET sql_log_bin = 0", "RENAME TABLE t TO u", "SET sql_log_bin = 1", "INSERT INTO u VALUES (1, 1, 'a')"},
			`column "email" of table "DB.u" may be the column "email" of "DB.t"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := guarding(fixture.New(t))
			f.Exec(test.statements...)
			f.WantStop(test.words)
			f.WantMessages()
		})
	}
}

func TestACopyCanBeFreedOfTheFilter(t *testing.T) {
	t.Parallel()
	f := guarding(fixture.New(t))
	f.Exec("CREATE TABLE copy LIKE t", "ALTER TABLE copy DROP store", "INSERT INTO copy VALUES (1, 'a')")
	f.WantStop(`table "DB.copy" has no column "store"`, "`where: TRUE`")
	configured(f, `{tables: 'DB\.t', where: store = 1, hash: [email]}, {tables: 'DB\.copy', where: TRUE}`).RelayAll()
	f.WantMessages("INSERT copy email=" + shown("a") + " id=1")
}

func TestALaggingRelayTakesATransformForAColumnThatIsAddedLater(t *testing.T) {
	t.Parallel()
	f := guarding(fixture.New(t))
	f.Exec("INSERT INTO t VALUES (1, 1, NULL)", "ALTER TABLE t ADD ssn text", "INSERT INTO t VALUES (2, 1, NULL, 's')")
	configured(f, `{tables: 'DB\.t', hash: [ssn]}`).RelayAll()
	want := []string{"INSERT t email=null id=1 store=1", "INSERT t email=null id=2 ssn=" + shown("s") + " store=1"}
	f.WantMessages(want...)

	// A column that only gets the name later has values to hide already.
	f.Exec("INSERT INTO t VALUES (3, 1, 'a', NULL)", "ALTER TABLE t CHANGE email contact text")
	configured(f, `{tables: 'DB\.t', hash: [ssn, contact]}`).WantStop(`table "DB.t" has no column "contact"`)
	f.WantMessages(want...)
}
