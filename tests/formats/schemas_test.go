package formats

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

const (
	withSchemas = "{format: debezium, debezium: {schemas: true, name: source}}"
	asAvro      = "{format: debezium-avro, debezium: {name: source}}"
)

const everyType = `CREATE TABLE t (id int PRIMARY KEY, t tinyint, tu tinyint unsigned, s smallint, su smallint unsigned, m mediumint, iu int unsigned,
	b bigint, bu bigint unsigned, wide decimal(65,30), money decimal(10,2), f float, d double, b1 bit(1), b13 bit(13), b64 bit(64),
	y year, day date, t6 time(6), dt datetime, dt3 datetime(3), dt6 datetime(6), ts timestamp(3) NULL,
	c char(5), v varchar(300), tx text, bn binary(4), vb varbinary(10), bl blob, e enum('new','paid'), st set('a','b','c'), j json,
	p point, g geometry, preset int DEFAULT 7)`

// everyValue has a row of each type's edge values, and one of NULLs.
var everyValue = []string{
	`INSERT INTO t VALUES (1, -128, 255, -32768, 65535, -8388608, 4294967295, -9223372036854775808, 18446744073709551615,
	-99999999999999999999999999999999999.999999999999999999999999999999, 100.10, 0.1, -1.5e300, 1, 4097, 5,
	2024, '1969-12-31', '23:59:59.000001', '2024-02-29 03:04:05', '2024-01-02 03:04:05.100', '1969-12-31 23:59:59.999999', '2025-07-18 20:25:10.120',
	'ab', 'quote " slash \\ 界 😀', '', 0x41420000, 0x00FF8000, 0xC328FFFE, 'paid', 'a,c', '[true]',
	POINT(1.5, -2), ST_GeomFromText('LINESTRING(0 0, 4 1)', 3857), 1)`,
	"INSERT INTO t (id, preset) VALUES (2, NULL), (3, 3), (4, 4)",
	"UPDATE t SET money = -1.28 WHERE id = 3", "UPDATE t SET id = 5 WHERE id = 4", "DELETE FROM t WHERE id = 5",
}

var everydayAlters = []string{
	"ALTER TABLE t ADD n int NOT NULL, MODIFY s bigint, MODIFY v varchar(400), MODIFY e enum('new','paid','sent'), MODIFY money decimal(12,2)",
	"INSERT INTO t (id, n, s, e) VALUES (6, 6, 1 << 40, 'sent')", "UPDATE t SET n = id",
}

func withFormat(t *testing.T, messages, registry string) *fixture.Pipeline {
	t.Parallel()
	f := fixture.New(t)
	f.Configure(fmt.Sprintf("{messages: %s, registry: {url: '%s'}, topics: {partitions: 2}}", messages, registry))
	f.Configure(fmt.Sprintf(`apply: {address: '%s', state_database: DB_state, tables: [{from: 'DB\..*', to: 'DB_copy.{table}'}]}`, f.MySQL.Addr))
	f.Exec("SET time_zone = '+00:00'")
	return f
}

// rowsIn shows each value as its bytes.
func rowsIn(f *fixture.Pipeline, database, table string) (rows []string) {
	columns := f.Value("SELECT GROUP_CONCAT(CONCAT('HEX(CAST(`', column_name, '` AS BINARY))') ORDER BY ordinal_position) FROM information_schema.columns " +
		"WHERE table_schema = 'DB' AND table_name = '" + table + "'")
	for _, row := range f.SQL.Query(f.Expand("SELECT " + columns + " FROM " + database + "." + table + " ORDER BY 1")) {
		rows = append(rows, fmt.Sprint(row))
	}
	return rows
}

func wantCopied(f *fixture.Pipeline, table string) {
	f.T.Helper()
	f.Exec("SET group_concat_max_len = 100000")
	assert.Lines(f.T, rowsIn(f, "DB_copy", table), rowsIn(f, "DB", table)...)
}

// softDelete is the remedy that the relay names when it stops at a schema.
func softDelete(t *testing.T, registry, subject string) {
	t.Helper()
	client, err := sr.NewClient(sr.URLs(registry))
	assert.NoError(t, err)
	_, err = client.DeleteSubject(t.Context(), subject, sr.SoftDelete)
	assert.NoError(t, err)
}

func TestOurReadersTakeEveryTypeWithSchemas(t *testing.T) {
	t.Parallel()
	for name, messages := range map[string]string{"json": withSchemas, "avro": asAvro} {
		t.Run(name, func(t *testing.T) {
			registry := srfake.New(srfake.WithGlobalCompat(sr.CompatNone))
			t.Cleanup(registry.Close)
			f := withFormat(t, messages, registry.URL())
			f.Exec("CREATE TABLE old (id int PRIMARY KEY)", "INSERT INTO old VALUES (1)", "CREATE DATABASE DB_copy", "CREATE TABLE DB_copy.old LIKE old")
			f.Begin()
			f.Exec("SET sql_mode = 'ALLOW_INVALID_DATES'", everyType, "INSERT INTO t (id) VALUES (99)", "TRUNCATE t")
			f.Exec(everyValue...)
			f.Exec(everydayAlters...)
			f.Exec("INSERT INTO t (id, day, dt, t6, y) VALUES (7, '2024-02-30', '0000-00-00 00:00:00', '-838:59:59', 0)",
				"ALTER TABLE t MODIFY money decimal(14,4), MODIFY dt3 datetime(6)", "UPDATE t SET money = 0.0001, dt = NULL, ts = 0 WHERE id = 7",
				"CREATE TABLE a (`my col` int, my_col int, `界` text)", "INSERT INTO a VALUES (1, 2, 'x'), (1, 2, 'x')", "RENAME TABLE a TO b", "DELETE FROM b LIMIT 1",
				"CREATE TABLE emptied (id int PRIMARY KEY)", "INSERT INTO emptied VALUES (1)", "TRUNCATE emptied")
			if messages == asAvro {
				f.WantStop(`column "money" changes`, `column "dt3" changes from int64 (milliseconds) to int64 (microseconds)`, "/subjects/"+f.Topic("DB.t-value"))
				softDelete(t, registry.URL(), f.Topic("DB.t-value"))
			}
			f.Configure("snapshot: {window: 100ms}")
			relay := f.Start()
			f.Run("snapshot DB.old", 0)
			f.CatchUp(relay)
			f.Run(`verify DB\..*`, 0)
			f.Run("tail DB.t --since earliest --count 14", 0, "bu=18446744073709551615", "money=100.10", "preset=NULL", "day=2024-02-30", "t6=23:59:59.000001")
			f.Run("apply --once", 0)
			f.Exec("SET sql_log_bin = 0", "UPDATE t SET id = id + 1000 WHERE id % 2 = 0", "UPDATE t SET money = 3 WHERE id = 7", "UPDATE b SET my_col = 3", "SET sql_log_bin = 1")
			f.Run(`verify --repair DB\..*`, 0, "1 inserted, 0 updated, 1 deleted", " 1 updated")
			f.Run("apply --once", 0)
			f.Run("verify --target DB.t DB.b", 0)
			for _, table := range []string{"old", "t", "b", "emptied"} {
				wantCopied(f, table)
			}
		})
	}
}

func TestARealRegistryTakesEverydayAltersAndStopsTheOthers(t *testing.T) {
	rig.Thorough(t)
	f := withFormat(t, asAvro, "http://127.0.0.1:1")
	registry := rig.SharedRegistry(t)
	f.Configure(`{registry: {url: '` + registry.URL + `'}, topics: {rules: [{tables: 'DB\.[12]-x', topic: both}]}}`)
	f.Begin()
	f.Exec(everyType)
	f.Exec(everyValue...)
	f.Exec(everydayAlters...)
	f.Exec("ALTER TABLE t DROP tx, RENAME COLUMN c TO code", "INSERT INTO t (id, n) VALUES (8, 8)",
		"CREATE TABLE `1-x` (id int PRIMARY KEY, `a b` int, a_b int)", "CREATE TABLE `2-x` (code char(2) PRIMARY KEY, a_b text)",
		"INSERT INTO `1-x` VALUES (1, 2, 3)", "INSERT INTO `2-x` VALUES ('a', 'b')",
		"ALTER TABLE t MODIFY money decimal(14,4)", "INSERT INTO t (id, n, money) VALUES (9, 9, 1.2345)")
	passAfter := func(subject string, words ...string) {
		t.Helper()
		f.WantStop(append(words, "/subjects/"+f.Topic(subject))...)
		softDelete(t, registry.URL, f.Topic(subject))
	}
	passAfter("DB.t-value", `column "money" changes from bytes (a decimal of scale 2) to bytes (a decimal of scale 4)`)
	f.Exec("ALTER TABLE t MODIFY money decimal(12,2)", "UPDATE t SET money = 1.5 WHERE id = 9") // a schema that the subject once had
	passAfter("DB.t-value", `column "money" changes from bytes (a decimal of scale 4) to bytes (a decimal of scale 2)`)
	f.Exec("ALTER TABLE `1-x` MODIFY a_b text", "UPDATE `2-x` SET a_b = 'c'", "UPDATE `1-x` SET a_b = 'x'")
	passAfter("both-value", "refuses", `column "a_b" changes from int32 to string`)
	f.RelayAll()
	f.Run(`verify DB\..*`, 0)
	f.Run("doctor", 0, "BACKWARD")
	f.Run("explain DB.1-x", 0, f.Topic("both-key"), f.Topic("both-value"))
	f.Run("explain DB.2-x", 0, f.Topic("both-source.DB._u0032_u002dx.Key"), f.Topic("both-source.DB._u0032_u002dx.Envelope"))
}

// The registry is reached through the functions, for a table that is masked and routed.
func TestARegistryBehindTLSAndALoginMayBeAway(t *testing.T) {
	var away atomic.Bool
	schemas := srfake.NewRegistry().Handler()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case away.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case user+":"+password != "relay:"+fixture.Secret && r.Header.Get("Authorization") != "Bearer "+fixture.Secret:
			http.Error(w, `{"message":"wrong: `+password+`"}`, http.StatusUnauthorized)
		default:
			schemas.ServeHTTP(w, r)
		}
	}))
	authority := rig.NewAuthority(t)
	identity := authority.Issue(t, "registry")
	pair, err := tls.LoadX509KeyPair(identity.CertFile, identity.KeyFile)
	assert.NoError(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)

	f := withFormat(t, asAvro, server.URL)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, region char(2), card bigint)")
	f.Configure(`{transforms: [{tables: 'DB\.t', mask: {card: stars}}], topics: {rules: [{tables: 'DB\.t', topic: 't_{row.region}'}]}}`)
	f.Run("doctor", 3, "registry.tls.ca_file")
	f.Configure("registry: {tls: {ca_file: " + authority.CertFile + "}}")
	f.Env = []string{"BINRELAY_REGISTRY_USER=other", "BINRELAY_REGISTRY_PASSWORD=" + fixture.Secret}
	f.Run("doctor", 3, "401", "registry.password")

	f.Env = []string{"BINRELAY_REGISTRY_USER=relay", "BINRELAY_REGISTRY_PASSWORD=" + fixture.Secret}
	f.Configure("functions: {token: " + fixture.Secret + "}")
	functions := f.Start("serve")
	f.Env = []string{"BINRELAY_REGISTRY_TOKEN=" + fixture.Secret}
	f.Configure("functions: {route_url: 'http://" + functions.Addr + "/route'}")
	relay := f.Start()
	away.Store(true)
	f.Exec("INSERT INTO t VALUES (1, 'eu', 4111), (2, 'us', NULL)")
	relay.AwaitLog("the schema registry answered", 1)
	away.Store(false)
	f.CatchUp(relay)
	f.Run(`verify DB\.t`, 0)
	f.Run("tail "+f.Topic("t_eu")+" --since earliest --count 1", 0, "region=eu  card=stars")
	f.Run("explain DB.t", 0, f.Topic("t_eu-key"), f.Topic("t_us-value"))
	away.Store(true)
	f.Run(`verify DB\.t`, 1, "schema registry", "503")
	f.Run("explain DB.t", 0, "its subjects are not known", "503")
	if log := relay.Log() + functions.Log(); strings.Contains(log, fixture.Secret) {
		t.Errorf("a log has the secret:\n%s", log)
	}
}
