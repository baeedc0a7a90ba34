package transforms_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// customers is shaped like the table of the Sakila sample database.
const customers = `CREATE TABLE customer (
	customer_id smallint unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY, store_id tinyint unsigned NOT NULL,
	first_name varchar(45) NOT NULL, email varchar(50), active boolean NOT NULL DEFAULT TRUE, KEY (store_id))`

// fromManual runs one of the manual's examples, counted from 0, on a table that has rows before the first start.
func fromManual(t *testing.T, version rig.Version, example int) *fixture.Pipeline {
	t.Helper()
	page, err := os.ReadFile("../../docs/transforms.md")
	assert.NoError(t, err)
	settings := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)[example][1]
	f := fixture.On(t, rig.SharedMySQL(t, version))
	f.Env = []string{"HASHING_KEY=" + hashingKey}
	f.Configure(strings.ReplaceAll(string(settings), "sakila", "DB"))
	f.Exec(customers, "INSERT INTO customer VALUES (1, 1, 'Mary', 'mary@example.org', 1), (2, 2, 'Linda', NULL, 1)")
	f.Relay = f.Start()
	f.Run("snapshot DB.customer", 0)
	return f
}

func TestTheManualHashesEmails(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fromManual(t, version, 0)
		f.Exec("UPDATE customer SET email = 'm@example.org' WHERE customer_id = 1")
		f.CatchUp(f.Relay)
		f.WantMessages(
			"INSERT customer active=1 customer_id=1 email="+shown("mary@example.org")+" first_name=Mary store_id=1",
			"INSERT customer active=1 customer_id=2 email=null first_name=Linda store_id=2",
			"UPDATE customer active=1 customer_id=1 email="+shown("m@example.org")+" first_name=Mary store_id=1")
		var update struct {
			MySQLType map[string]string
			Old       []map[string]string
		}
		assert.NoError(t, json.Unmarshal(f.Messages()[2].Value, &update))
		assert.Equal(t, update.Old, []map[string]string{{"email": hashOf("mary@example.org")}})
		assert.Equal(t, update.MySQLType["email"], "varchar(64)")
		f.Run("verify DB.customer", 0, "equal (2 rows")
		f.Run("explain DB.customer", 0, "hash email, sent as varchar(64) (transforms[0])")
	})
}

func TestTheManualSendsOneStore(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fromManual(t, version, 1)
		f.Exec("UPDATE customer SET active = 0", "UPDATE customer SET store_id = 3 - store_id, first_name = UPPER(first_name)",
			"INSERT INTO customer VALUES (3, 2, 'Ann', NULL, 1)", "DELETE FROM customer WHERE store_id = 2")
		f.CatchUp(f.Relay)
		f.WantMessages(
			"INSERT customer active=1 customer_id=1 email=mary@example.org first_name=Mary store_id=1",
			"UPDATE customer active=0 customer_id=1 email=mary@example.org first_name=Mary store_id=1",
			"DELETE customer active=0 customer_id=1 email=mary@example.org first_name=Mary store_id=1",
			"INSERT customer active=0 customer_id=2 email=null first_name=LINDA store_id=1")
		for _, m := range f.Messages()[2:] {
			assert.Equal(t, m.Old, nil)
		}
		f.Run("verify DB.customer", 0, "equal (1 row ")
		f.Run("explain DB.customer", 0, "where store_id = 1 (transforms[0])")
	})
}
