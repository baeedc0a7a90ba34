package transforms_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

var withLine = regexp.MustCompile(`binrelay\.yaml:\d+: transforms\[0\]`)

func TestTransformsThatDoNotFitAreRefusedWithTheirLine(t *testing.T) {
	f := newFixture(t, "")
	f.Exec(people)
	for entry, words := range map[string]string{
		"hash: [emial]":       `table "DB.t" has no column "emial"`,
		"where: stor = 1":     `table "DB.t" has no column "stor"`,
		"where: store = 'x'":  `column "store" is int, so compare it with a number`,
		"mask: {id: x}":       `column "id" is part of the key of table "DB.t"`,
		"keep_last: {id: 1}":  `column "id" is part of the key of table "DB.t"`,
		"drop: [store, 'ID']": `column "id" is part of the key of table "DB.t"`,
	} {
		configured(f, `{tables: 'DB\.t', `+entry+`}`)
		for _, result := range []rig.Result{f.Run("run", 1, words), f.Run("doctor", 3, words)} {
			if !withLine.MatchString(result.Stdout + result.Stderr) {
				t.Errorf("%s: the error has no line", entry)
			}
		}
	}
	f.WantTopics(map[string]int{})
	configured(f, `{tables: 'DB\.tt', hash: [email]}`).Run("doctor", 3, "transforms[0].tables matches no captured table")
	f.WantText(f.RelayAll(), "a transform matches no captured table")
	f.Configure("dispatch: {topic: central}")
	f.Run("dispatch", 2, "transforms cannot be honoured")
}

func TestMistakesInTheFileAreRefusedWithTheirLine(t *testing.T) {
	t.Parallel()
	for settings, words := range map[string]string{
		"where: store = = 1": ":3: transforms[0].where: at character 9: expected a column or a value",
		"where:":             ":3: transforms[0].where: has no value",
		"where: ''":          ":3: transforms[0].where: at character 1",
		"where: " + strings.Repeat("NOT ", 40) + "a":        ":3: transforms[0].where: at character 133: parentheses and NOT may be nested 32 deep",
		"where: a IN (" + strings.Repeat("1,", 9000) + "1)": "a condition may have 16384",
		"hash: [email]": ":3: transforms[0].hash needs hashing.key",
		"hash: [email]\nhashing:\n  key: " + fixture.Secret: ":5: hashing.key is too short",
		"drop: [email]\n    mask: {Email: x}":               ":4: transforms[0].mask.Email names the column \"Email\", which the entry hides already",
		"keep_last: {phone: 256}":                           ":3: transforms[0].keep_last.phone must be from 1 to 255",
		"drop: []":                                          ":2: transforms[0] does nothing",
	} {
		file := filepath.Join(t.TempDir(), "binrelay.yaml")
		assert.NoError(t, os.WriteFile(file, []byte("transforms:\n  - tables: a\n    "+settings), 0o600))
		for _, command := range []string{"run", "doctor"} {
			result := rig.Command{Args: []string{command, "-c", file}}.Call(t)
			assert.Contains(t, result.Stderr, words)
			if result.Code != 2 || strings.Contains(result.Stderr, fixture.Secret) {
				t.Errorf("%s exits with %d: %s", command, result.Code, result.Stderr)
			}
		}
	}
}

func TestAChangedKeyIsNoticedBeforeItMovesARow(t *testing.T) {
	const entry = `{tables: 'DB\.t', hash: [id]}`
	f := newFixture(t, entry)
	f.Configure("{topics: {partitions: 5}, messages: {ddl: none}}")
	f.Relay = f.Start()
	f.Exec(people, "INSERT INTO t VALUES (1, 1, NULL)", "ALTER TABLE t CHANGE id number int")
	f.CatchUp(f.Relay)
	f.Relay.Stop()
	f.Begin() // a renamed key is no new key
	f.Run("explain DB.t --key 1", 0, "Partition   "+fmt.Sprint(f.Records()[0].Partition))
	f.Exec("UPDATE t SET store = 2")

	f.Configure("transforms: []")
	f.WantStop("transforms now hashes other columns of the key")
	f.Configure("{transforms: [" + entry + "], hashing: {key: another-key-0123456789}}")
	f.Run("doctor", 3, "hashing.key has changed")
	f.Run("verify", 1, "hashing.key has changed")
	refusal := f.Run("run", 1, "hashing.key has changed", `table "DB.t"`).Stderr
	assert.Equal(t, len(f.Records()), 1)

	f.Configure("hashing: {accept_new_keys: " + regexp.MustCompile(`accept_new_keys: (\w+)`).FindStringSubmatch(refusal)[1] + "}")
	f.WantText(f.RelayAll(), "rows get new keys")
	assert.Equal(t, len(f.Records()), 2)
	f.Configure("hashing: {key: a-third-key-0123456789}")
	f.WantStop("hashing.key has changed")
}

func TestAChangedKeyIsNoticedInARoutedTable(t *testing.T) {
	f := newFixture(t, `{tables: 'DB\.t', hash: [id]}`)
	f.Configure(`topics: {rules: [{tables: 'DB\.t', topic: 'store_{row.store}'}]}`)
	f.Begin()
	f.Exec(people, "INSERT INTO t VALUES (1, 1, NULL)")
	f.RelayAll()
	f.Configure("hashing: {key: another-key-0123456789}")
	f.WantStop("hashing.key has changed", "store_1")
}

func TestAChangedFilterIsReportedAndCanBeFollowed(t *testing.T) {
	f := newFixture(t, `{tables: 'DB\.t', where: store = 1}`)
	relay := f.StartReloadable("run")
	f.Exec(people, "INSERT INTO t VALUES (1, 1, NULL), (2, 2, NULL)")
	f.CatchUp(relay.Process)

	configured(f, `{tables: 'DB\.t', where: stor = 2}`)
	relay.Reload()
	relay.AwaitLog("the reload is refused", 1)
	configured(f, "{tables: 'DB\\.t', where: '`Store`=1'}")
	relay.Reload()
	relay.AwaitLog("msg=leading", 2)
	const changed = "filter has changed"
	assert.Equal(t, strings.Contains(relay.Log(), changed), false)

	configured(f, `{tables: 'DB\.t', where: store = 2}`)
	relay.Reload()
	relay.AwaitLog("msg=leading", 3)
	f.WantText(relay.Log(), changed, "delete the topic", "every table on it (DB.t)")
	f.WantText(f.Call("doctor").Stdout, changed)
	f.Run("verify DB.t", 3, "1 missing, 1 extra", "its filter was changed")

	relay.Stop()
	f.DeleteTopics(f.Topic("DB.t"))
	f.Relay = f.Start()
	f.Run("snapshot DB.t", 0)
	f.WantMessages("INSERT t email=null id=2 store=2")
	f.Run("verify DB.t", 0, "equal")
	assert.Equal(t, strings.Contains(f.Relay.Log()+f.Call("doctor").Stdout, changed), false)
}

func TestDoctorFindsCopiesOfAHiddenColumn(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := configured(fixture.On(t, rig.SharedMySQL(t, version)), `{tables: 'DB\.t', hash: [id, email, folded]}`)
		f.Exec(people, "CREATE TABLE staff LIKE t",
			"ALTER TABLE t ADD domain text AS (SUBSTRING_INDEX(email, '@', -1)), ADD folded text AS (LOWER(email)), ADD next int AS (store + 1)")
		f.Run("doctor", 3, "computed from a hidden column, and is sent: DB.t (domain)\n", "in another table: DB.staff (email)\n")
	})
}
