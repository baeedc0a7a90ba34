package pipeline_test

import (
	"bytes"
	"slices"
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func withholding(t *testing.T, mysql *rig.MySQL) *fixture.Pipeline {
	t.Helper()
	f := fixtureOn(t, mysql)
	f.Configure(`{topics: {partitions: 1, rules: [{tables: 'DB\.(a|b)', drop_columns: [password]}]}, messages: {ddl: none}}`)
	f.Exec("CREATE TABLE a (id int PRIMARY KEY, password text)", "CREATE TABLE b (id int PRIMARY KEY, password text)")
	f.Begin()
	return f
}

// wantNoSecret searches the tables' topics and the state topics.
func wantNoSecret(f *fixture.Pipeline) {
	f.T.Helper()
	for _, record := range slices.Concat(f.Records(), f.Kafka.Read(f.T, "_binrelay."+f.Name)) {
		if bytes.Contains(record.Value, []byte("s3cret")) {
			f.T.Errorf("topic %s holds %s", record.Topic, record.Value)
		}
	}
}

func TestAWithheldColumnFollowsRenames(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := withholding(t, rig.SharedMySQL(t, version))
		f.Exec("RENAME TABLE a TO a_2025", "INSERT INTO a_2025 VALUES (1, 's3cret')",
			"ALTER TABLE b CHANGE password passwd text", "INSERT INTO b VALUES (2, 's3cret')")
		f.WantText(f.RelayAll(), "withholding a column", "column=passwd")

		// The next leader has only the catalog to go by.
		f.Exec("CREATE TABLE c LIKE b", "INSERT INTO c SELECT * FROM b",
			// The two have equal definitions, so the swap changes nothing but what is withheld.
			"CREATE TABLE open (id int PRIMARY KEY, password text)", "INSERT INTO open VALUES (3, 'public')",
			"RENAME TABLE open TO closed, a_2025 TO open", "INSERT INTO open VALUES (4, 's3cret')")
		relay := f.Start()
		f.CatchUp(relay)
		for _, command := range [][]string{{"snapshot", f.Expand("DB.b")}, {"verify", f.Expand("DB.b"), f.Expand("DB.c")}} {
			f.WantExit(0, command...)
		}
		f.WantMessages("INSERT a_2025 id=1", "INSERT b id=2", "INSERT c id=2", "INSERT open id=3 password=public", "INSERT open id=4", "INSERT b id=2")
		wantNoSecret(f)
	})
}

func TestASwapThatMayRenameAWithheldColumnStops(t *testing.T) {
	t.Parallel()
	f := withholding(t, rig.SharedMySQL(t, rig.MySQL84))
	f.Exec("CREATE TABLE _a_gho (id int PRIMARY KEY, passwd text)", "RENAME TABLE a TO _a_del, _a_gho TO a", "DROP TABLE _a_del",
		"INSERT INTO b VALUES (1, 's3cret')", "INSERT INTO a VALUES (2, 's3cret')")
	for range 2 {
		f.WantStop(`column "passwd" of table "DB.a" may be the withheld column "password"`, "drop_columns")
	}
	f.WantMessages("INSERT b id=1")
	f.Configure(`topics: {rules: [{tables: 'DB\.(a|b)', drop_columns: [password, passwd]}]}`)
	f.RelayAll()
	f.WantMessages("INSERT b id=1", "INSERT a id=2")
	wantNoSecret(f)
}

func TestRenamesThatWereNotLoggedStopTheRelay(t *testing.T) {
	t.Parallel()
	f := withholding(t, rig.SharedMySQL(t, rig.MySQL84))
	f.Exec("SET sql_log_bin = 0", "ALTER TABLE b CHANGE password passwd text", "INSERT INTO b VALUES (1, 's3cret')",
		"RENAME TABLE a TO c", "SET sql_log_bin = 1")
	relay := f.Start()
	f.WantText(f.Call("snapshot", f.Expand("DB.b")).Stdout, "failed", `"passwd"`, "may be the withheld column")
	relay.Stop()
	f.Exec("INSERT INTO c VALUES (2, 's3cret')")
	f.WantStop(`column "password" of table "DB.c" may be the withheld column`)
	wantNoSecret(f)
}

func TestRenamesOutlastAMovedCheckpointAndANewName(t *testing.T) {
	t.Parallel()
	f := withholding(t, rig.SharedMySQL(t, rig.MySQL84))
	f.Exec("RENAME TABLE a TO c", "CREATE TABLE a LIKE c", "ALTER TABLE b CHANGE password old text, ADD password text")
	f.WantExit(0, "checkpoint", "set", "latest", "--yes")
	f.Exec("INSERT INTO c VALUES (1, 's3cret')", "INSERT INTO b VALUES (2, 's3cret', 's3cret')")
	f.RelayAll()

	f.Configure("name: " + f.Name + ".next")
	f.Begin()
	f.Exec("INSERT INTO c VALUES (3, 's3cret')", "INSERT INTO b VALUES (4, 's3cret', 's3cret')")
	f.RelayAll()
	f.WantMessages("INSERT c id=1", "INSERT b id=2", "INSERT c id=3", "INSERT b id=4")
	wantNoSecret(f)
}
