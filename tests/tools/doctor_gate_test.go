package tools_test

import (
	"fmt"
	"slices"
	"testing"

	"binrelay/infra/doctor"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestDoctorListsEveryCascadeAndTakesAcknowledgements(t *testing.T) {
	onEachServer(t, func(t *testing.T, version rig.Version) {
		if version == rig.MySQL96 {
			t.Skip("it logs what foreign keys change")
		}
		f := fixture.On(t, rig.SharedMySQL(t, version))
		f.Exec("CREATE TABLE parent (id int PRIMARY KEY, `ON DELETE CASCADE` int COMMENT 'it''s \\\\ ON UPDATE SET NULL')")
		for i := range 11 {
			f.Exec(fmt.Sprintf("CREATE TABLE child%d (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES parent (id) ON UPDATE CASCADE)", i))
		}
		f.Exec(`CREATE TABLE payment (id int PRIMARY KEY, a int, b int,
			FOREIGN KEY (a) REFERENCES parent (id) ON UPDATE CASCADE, FOREIGN KEY (b) REFERENCES parent (id) ON DELETE SET NULL ON UPDATE CASCADE)`)
		const payment = "DB.payment (ON DELETE SET NULL, ON UPDATE CASCADE)"
		diagnose(f).want("tables.cascades", "problem", payment, "DB.child9", "!DB.parent")

		f.Configure(`doctor: {acknowledge: [{check: tables.cascades, tables: 'DB\.child\d+'}, {check: tables.cascade}]}`)
		diagnose(f).want("tables.cascades", "problem", payment, "!DB.child").want("tables.cascades", "warning", "DB.child9", "!DB.payment").
			want("doctor.acknowledge", "warning", "doctor.acknowledge[1]")

		f.Configure(`doctor: {acknowledge: [{check: tables.cascades}]}`)
		f.Run("doctor", 0, "known", payment, "0 problems")
		f.Configure(`doctor: {acknowledge: [{tables: 'DB\.payment'}]}`)
		f.Run("doctor", 2, "doctor.acknowledge[0].check")
	})
}

func TestColumnRulesThatDoNothingAreReported(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Exec("CREATE TABLE users (id int PRIMARY KEY, password text)", "CREATE TABLE cards (id int PRIMARY KEY, number text)",
		"CREATE TABLE backup (id int PRIMARY KEY, password text)", "CREATE TABLE a (id int PRIMARY KEY)", "CREATE TABLE b (id int PRIMARY KEY)")
	f.Configure(`topics: {rules: [{tables: 'DB\.users', partitions: 1}, {tables: 'DB\.users', drop_columns: [password]}, {tables: 'DB\.cards', drop_columns: [numbr]}]}`)
	diagnose(f).want("tables.columns", "problem", "hides topics.rules[2]", `"password"`, "DB.users", "continue: true").
		want("tables.columns", "problem", "topics.rules[3]", "numbr").want("tables.columns", "warning", "DB.backup (password)")
	f.Run("explain DB.users", 0, "Sent        id, password", "Withheld    no column")
	relay := f.Start()
	relay.Stop()
	f.WantText(relay.Log(), "level=WARN", "hides topics.rules[2]", "numbr")

	f.Configure(`topics: {rules: [{tables: 'DB\.(users|backup)', drop_columns: [password]}]}`)
	f.Exec("ALTER TABLE users CHANGE password passwd text, RENAME TO people")
	f.RelayAll()
	diagnose(f).wantOK("tables.columns")
	f.Run("explain DB.people", 0, "Sent        id\n", "Withheld    passwd", `it was "password" of "DB.users"`)
	f.Run("explain", 0, "without passwd")

	f.Exec("CREATE TABLE c (id int PRIMARY KEY)", "CREATE TABLE d (id int PRIMARY KEY)")
	f.Configure(`topics: {rules: [{tables: 'DB\.(c|d)', key: [tenant]}]}`)
	diagnose(f).want("kafka.topics", "problem", `"DB.c" has no column`).want("kafka.topics", "problem", `"DB.d" has no column`)
}

func TestDoctorSaysWhereKeysCanCollide(t *testing.T) {
	t.Parallel()
	east := fixture.New(t)
	east.Exec("CREATE TABLE shard_1 (id int PRIMARY KEY)", "CREATE TABLE shard_2 (id int PRIMARY KEY)", "CREATE TABLE country (id int PRIMARY KEY)")
	const shards = `topics: {rules: [{tables: 'DB\.shard_\d', topic: shards}, {tables: 'DB\.country', settings: {cleanup.policy: compact}}]}`
	east.Configure(shards)
	var alone diagnosis
	rig.WaitFor(t, "a run that can read every other test's catalog", func() bool {
		alone = diagnose(east)
		return !slices.ContainsFunc(alone.results, func(r doctor.Result) bool {
			return r.Check == "kafka.shared-topics" && r.Verdict == doctor.Skipped
		})
	})
	alone.wantOK("kafka.shared-topics")
	east.RelayAll()

	west := *east
	west.Pipeline = rig.NewPipeline(t, east.MySQL, east.Kafka, rig.SharedRedis(t))
	west.Configure(shards)
	west.Configure(`{tables: {include: ['DB\..*']}, messages: {format: debezium}}`)
	diagnose(&west).want("kafka.shared-topics", "warning", "another table", "DB.shard_1", "DB.shard_2", "!DB.country")
	west.Configure(fmt.Sprintf("{topics: {prefix: %s}, messages: {format: canal}}", east.Prefix))
	diagnose(&west).want("kafka.shared-topics", "warning", "pipeline "+east.Name, "DB.shard_1", "!DB.country").
		want("kafka.shared-topics", "problem", "pipeline "+east.Name, "DB.country", "compaction")
}
