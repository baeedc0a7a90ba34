package secured_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// source is a MySQL that offers TLS, and the servers that its changes go to.
type source struct {
	servers

	server *rig.MySQL
}

func (s servers) mysql(t *testing.T) {
	identity := s.authority.Issue(t, "mysql")
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			m := source{s, rig.StartMySQL(t, version,
				"--ssl-ca="+s.authority.CertFile, "--ssl-cert="+identity.CertFile, "--ssl-key="+identity.KeyFile)}
			root := m.server.Session(t)
			for _, database := range []string{"shop", "unseen"} {
				root.Exec("CREATE DATABASE " + database)
				root.Exec("CREATE TABLE " + database + ".t (id int AUTO_INCREMENT PRIMARY KEY)")
			}
			t.Run("documented grants", m.grantsSuffice)
			t.Run("missing grants", m.missingGrants)
			if version == rig.Versions()[0] {
				t.Run("auditing", m.auditing)
				t.Run("moving", m.moving)
				t.Run("refused deletion", m.refusedDeletion)
			}
			if version != rig.MySQL57 { // the rig's build has no TLS 1.2
				t.Run("TLS", m.encrypted)
				t.Run("refusals", m.refusals)
			}
			if version.IsMariaDB() { // MySQL would make a certificate for itself
				t.Run("no fallback", s.noFallback)
			}
			if version != rig.MySQL57 && !version.IsMariaDB() {
				t.Run("cold cache", m.coldCache)
			}
		})
	}
}

// newRelay makes a pipeline whose account is the documented one, after the edits.
// The account is named as the pipeline, and its password comes from a file.
func (m source) newRelay(t *testing.T, edits ...string) *rig.Pipeline {
	t.Helper()
	p := rig.NewPipeline(t, m.server, m.kafka.Kafka, m.redis)
	root := m.server.Session(t)
	own := strings.NewReplacer("'canal'", "'"+p.Name+"'", "choose-a-password", rig.Password)
	for _, statement := range documentedGrants(t) {
		root.Exec(own.Replace(strings.NewReplacer(edits...).Replace(statement)))
	}
	file := filepath.Join(t.TempDir(), "password")
	assert.NoError(t, os.WriteFile(file, []byte(rig.Password+"\n"), 0o600))
	p.Env = []string{"BINRELAY_MYSQL_PASSWORD_FILE=" + file}
	p.Configure(fmt.Sprintf("mysql: {user: %s, password: %s}", p.Name, wrongPassword))
	return p
}

// relays checks that a row, and one of a table made since the start, reach Kafka.
func (m source) relays(t *testing.T, p *rig.Pipeline) {
	t.Helper()
	relay := p.Start()
	root := m.server.Session(t)
	root.Exec("INSERT INTO shop.t VALUES ()")
	root.Exec("CREATE TABLE shop." + p.Name + " LIKE shop.t")
	root.Exec("INSERT INTO shop." + p.Name + " VALUES ()")
	rig.WaitFor(t, "two rows and a CREATE", func() bool { return len(p.Records()) == 3 || !relay.Running() })
	relay.Stop()
	root.Exec("DROP TABLE shop." + p.Name)
}

// grantsSuffice also runs the relay with no more than its documented ACLs.
func (m source) grantsSuffice(t *testing.T) {
	p := m.newRelay(t)
	m.kafka.Allow(t, rig.User, documentedACLs(t, strings.NewReplacer("<name>", p.Name, "<prefix>", p.Prefix), "every pipeline", "exactly-once")...)
	p.Configure(connection(m.kafka.SASLTLS, m.trust(), "SCRAM-SHA-256", rig.Password))
	m.relays(t, p)
}

func (m source) missingGrants(t *testing.T) {
	for _, grant := range []string{"REPLICATION SLAVE", "REPLICATION CLIENT", "SELECT"} {
		t.Run(grant, func(t *testing.T) {
			refused(t, m.newRelay(t, grant, "USAGE").Call("run"), 1, "lacks "+grant)
		})
	}
	t.Run("SELECT on one database", func(t *testing.T) {
		relay := m.newRelay(t).Start()
		root := m.server.Session(t)
		root.Exec("INSERT INTO unseen.t VALUES ()")
		refused(t, rig.Result{Code: relay.Wait(), Stderr: relay.Log()}, 1, "lacks SELECT")
	})
}

// encrypted uses an account that takes no connection without a certificate, be it for a query or the binlog.
func (m source) encrypted(t *testing.T) {
	p := m.newRelay(t, "'choose-a-password'", "'"+rig.Password+"' REQUIRE X509")
	p.Configure("mysql: {tls: {" + m.trust() + "}}")
	refused(t, p.Call("run"), 1, "mysql.tls")
	p.Configure("mysql: {tls: {" + m.present(m.authority.Issue(t, "relay")) + "}}")
	m.relays(t, p)
}

func (m source) refusals(t *testing.T) {
	p := m.newRelay(t)
	root := m.server.Session(t)
	root.Exec("SET GLOBAL require_secure_transport = ON")
	refused(t, p.Call("run"), 1, "mysql.tls")
	root.Exec("SET GLOBAL require_secure_transport = OFF")

	p.Configure("mysql: {tls: {enabled: true}}")
	refused(t, p.Call("run"), 1, "mysql.tls.ca_file")
	p.Configure("mysql: {tls: {" + m.trust() + ", server_name: other.invalid}}")
	refused(t, p.Call("run"), 1, "mysql.tls.server_name")

	p.Configure("mysql: {tls: {verify: ca}}")
	p.Env = nil
	refused(t, p.Call("run"), 1, "refused the login", "mysql.password")
	p.Configure("mysql: {tls: {cert_file: " + m.authority.CertFile + "}}")
	refused(t, p.Call("run"), 2, "mysql.tls.cert_file and key_file")
}

// coldCache uses new accounts, which no login has brought into the server's cache.
func (m source) coldCache(t *testing.T) {
	for name, tls := range map[string]string{"with TLS": m.trust(), "without": ""} {
		t.Run(name, func(t *testing.T) {
			p := m.newRelay(t, "IDENTIFIED BY", "IDENTIFIED WITH caching_sha2_password BY")
			p.Configure("mysql: {tls: {" + tls + "}}")
			m.relays(t, p)
		})
	}
}

func (s servers) noFallback(t *testing.T) {
	p := rig.NewPipeline(t, rig.StartMySQL(t, rig.MariaDB, "--skip-ssl"), s.kafka.Kafka, s.redis)
	p.Configure("mysql: {tls: {verify: none}}")
	refused(t, p.Call("run"), 1, "give the server a certificate")
}
