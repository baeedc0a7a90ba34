package tools_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"binrelay/jobs/relay/binlog"
	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// selfSignedRSA returns a file with a certificate and its key, of the kind that MySQL makes for itself.
func selfSignedRSA(t *testing.T) string {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	assert.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "mysql"}, NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	assert.NoError(t, err)
	file := filepath.Join(t.TempDir(), "pair.pem")
	assert.NoError(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})...), 0o600))
	return file
}

func TestOnAServerThatImitatesRDS(t *testing.T) {
	t.Parallel()
	pair := selfSignedRSA(t)
	// Like the stock image of MySQL 5.7, it has no cipher suite with ECDHE.
	f := fixture.On(t, rig.StartMySQL(t, rig.MariaDB, "--tls-version=TLSv1.2", "--ssl-cipher=DHE-RSA-AES128-GCM-SHA256:AES128-GCM-SHA256",
		"--ssl-cert="+pair, "--ssl-key="+pair))
	f.Configure("mysql: {tls: {ca_file: " + pair + ", verify: ca}}")
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	diagnose(f).wantOK("mysql.connection").want("mysql.retention", "ok", "no setting", "the oldest binlog file is")

	// Something outside the server purges.
	f.Exec("FLUSH BINARY LOGS")
	newest, _, _ := strings.Cut(f.BinlogEnd(), ":")
	rig.WaitFor(t, "the purge", func() bool {
		f.Exec("PURGE BINARY LOGS TO '" + newest + "'")
		return f.Value("SHOW BINARY LOGS") == newest
	})
	diagnose(f).want("mysql.retention", "warning", "the oldest binlog file is", "earlier ones were purged", "!days")

	f.Exec("CREATE TABLE mysql.rds_configuration (name varchar(100) PRIMARY KEY, value varchar(100))",
		"INSERT mysql.rds_configuration VALUES ('binlog retention hours', NULL)")
	diagnose(f).want("mysql.retention", "problem", "only 0s", "rds_set_configuration")
	f.Exec("UPDATE mysql.rds_configuration SET value = '12'")
	diagnose(f).want("mysql.retention", "problem", "only 12h0m0s", "rds_set_configuration")
}

// Alibaba Cloud logs a column that no DDL names and no query shows. Here it is added and dropped unlogged.
func TestAlibabasHiddenRowIDIsLeftOut(t *testing.T) {
	t.Parallel()
	f := fixture.On(t, rig.StartMySQL(t, rig.MySQL84))
	f.Exec("CREATE TABLE t (a int, b bigint)")
	f.Begin()
	withRowID := func(statements ...string) {
		f.Exec("SET sql_log_bin = 0", "ALTER TABLE t ADD `__#alibaba_rds_row_id#__` bigint INVISIBLE AUTO_INCREMENT PRIMARY KEY", "SET sql_log_bin = 1")
		f.Exec(statements...)
		f.Exec("SET sql_log_bin = 0", "ALTER TABLE t DROP `__#alibaba_rds_row_id#__`", "SET sql_log_bin = 1")
	}
	withRowID("INSERT t VALUES (1, 2)", "UPDATE t SET b = 3")
	f.Exec("ALTER TABLE t ADD c int", "SET GLOBAL binlog_row_metadata = FULL")
	withRowID("DELETE FROM t")
	f.WantStop("the binlog has 3 columns, but the definition has 2") // on any other server the column would be lost

	f.Exec("CREATE TABLE mysql.ha_health_check (id bigint, type char(1) PRIMARY KEY)")
	f.RelayAll()
	f.WantMessages("INSERT t a=1 b=2", "UPDATE t a=1 b=3", "ALTER t", "DELETE t a=1 b=3 c=null")
	diagnose(f).want("mysql.retention", "ok", "policy in its console")
}

// After a failover, the address of an Aurora cluster leads to a reader for a while.
func TestTheRelayWaitsWhileItsAddressLeadsToAReader(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	address := proxy.MySQL(t, f.MySQL.Addr, func(proxy.Step, *proxy.Link) {})
	f.Configure(fmt.Sprintf("mysql: {address: '%s'}", address.Addr))
	relay := f.Start()

	reader := rig.StartMySQL(t, rig.MariaDB, "--skip-log-bin", "--innodb-read-only")
	address.Redirect(reader.Addr)
	standby := f.Launch()
	for _, process := range []*rig.Process{relay, standby} {
		rig.WaitFor(t, "the relay to meet the reader", func() bool { return strings.Contains(process.Log(), "is a reader without a binlog") })
	}
	diagnose(f).want("mysql.binlog", "problem", "is a reader", "cluster endpoint", "!--log-bin")

	f.Exec("INSERT t VALUES (1)")
	address.Redirect(f.MySQL.Addr)
	rig.WaitFor(t, "the row", func() bool { return len(f.Records()) > 0 })
	relay.Stop()
	standby.Stop()
	f.WantMessages("INSERT t id=1")
}

func TestADamagedOldValueOfVirtualJSONIsNeverSent(t *testing.T) {
	t.Parallel()
	f := fixture.On(t, rig.SharedMySQL(t, rig.MySQL57))
	if version := f.Value("SELECT VERSION()"); binlog.ParseVersion(version) >= 5_07_22 {
		t.Skip("the bug is fixed in " + version)
	}
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, a varchar(20), s json AS (JSON_ARRAY(a)) STORED, j json)")
	f.Begin()
	f.Exec("ALTER TABLE t ADD w json AS (JSON_ARRAY(a))", "ALTER TABLE t CHANGE w v json AS (JSON_ARRAY(a))", "ALTER TABLE t DROP j",
		"INSERT t (id, a) VALUES (1, 'old value')", "UPDATE t SET a = 'new'")
	diagnose(f).want("tables.columns", "problem", "5.7.22", "DB.t (v)", "!(s)")
	f.WantStop("5.7.22", "virtual JSON column v", "drop the column in topics.rules")

	f.Configure(`topics: {rules: [{tables: 'DB\.t', drop_columns: [v]}]}`)
	f.RelayAll()
	messages := f.Messages()
	assert.Lines(t, []string{gjson.GetBytes(messages[len(messages)-1].Value, "old").Raw}, `[{"a":"old value","s":"[\"old value\"]"}]`)
}

// Since 11.4, MariaDB writes no offset into the events of a transaction.
func TestEachStatementHasTheOffsetOfItsEvent(t *testing.T) {
	onEachServer(t, func(t *testing.T, version rig.Version) {
		if !version.IsMariaDB() {
			t.Skip("tests/formats compares MySQL's offsets")
		}
		f := fixture.On(t, rig.SharedMySQL(t, version))
		f.Configure("{messages: {format: debezium}, topics: {partitions: 1}}")
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		f.Begin()
		f.Exec("BEGIN", "INSERT t VALUES (1)", "SAVEPOINT s", "INSERT t /* of another length */ VALUES (2)", "INSERT t VALUES (3)", "COMMIT")
		f.RelayAll()
		offsets := map[int64]bool{}
		for _, record := range f.Records() {
			file, offset := gjson.GetBytes(record.Value, "source.file").Str, gjson.GetBytes(record.Value, "source.pos").Int()
			event := f.SQL.Query(fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT 1", file, offset))[0]
			assert.Contains(t, event[2].String, "Write_rows")
			offsets[offset] = true
		}
		if len(offsets) != 3 {
			t.Errorf("three statements have the offsets %v", offsets)
		}
	})
}

func TestGeneratedColumnsThatMariaDBLeavesOutAreNamed(t *testing.T) {
	t.Parallel()
	if !slices.Contains(rig.Versions(), rig.MariaDB118) {
		t.Skip("needs MariaDB 11.8 among BINRELAY_TEST_MYSQL")
	}
	f := fixture.On(t, rig.SharedMySQL(t, rig.MariaDB118))
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, a int, twice int AS (a * 2) STORED, half int AS (a DIV 2) VIRTUAL)")
	f.Begin()
	f.Exec("INSERT t (id, a) VALUES (1, 1)", "UPDATE t SET a = 4")
	diagnose(f).want("tables.columns", "warning", "without their generated columns", "DB.t (twice)", "DB.t (half)")
	f.WantStop(`lacks ["twice" "half"]`, "drop_columns")

	f.Configure(`topics: {rules: [{tables: 'DB\.t', drop_columns: [twice, half]}]}`)
	f.RelayAll()
	messages := f.Messages()
	assert.Lines(t, []string{gjson.GetBytes(messages[len(messages)-1].Value, "data").Raw}, `[{"id":"1","a":"4"}]`)
}
