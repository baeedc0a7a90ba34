package secured_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// ticketLife is how long a token or a Kerberos ticket lasts.
const ticketLife = 10 * time.Second

// expiring is a login whose proof must be renewed by a server.
type expiring struct {
	settings string
	// canal is the same login in canal.properties.
	canal string
	// leave stops the server. The relay then logs complaint, until the function that leave returns is called.
	leave     func(*testing.T) (comeBack func())
	complaint string
	// refusals has, by what is changed in the settings, the words of the error.
	refusals map[string][]string
}

func TestTokensAndTickets(t *testing.T) {
	rig.Thorough(t)
	tokens, kdc := startIssuer(t), rig.StartKDC(t, ticketLife)
	kafka := rig.StartTicketKafka(t, tokens.URL+"/keys", kdc)
	for name, login := range map[string]expiring{"OAuth": withOAuth(kafka.OAuth, tokens), "Kerberos": withKerberos(t, kafka.Kerberos, kdc)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newPipeline := func() *rig.Pipeline {
				p := rig.NewPipeline(t, rig.SharedMySQL(t, rig.MySQL84), kafka.Kafka, rig.SharedRedis(t))
				p.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, kafka: %s}`, p.Name, login.settings))
				return p
			}
			for change, words := range login.refusals {
				p := newPipeline()
				p.Configure("kafka: " + change)
				result, doctor := p.Call("run"), p.Call("doctor")
				refused(t, result, 1, words...)
				assert.Contains(t, doctor.Stdout, words[0])
				wantNoSecret(t, result.Stderr+doctor.Stdout+doctor.Stderr)
			}
			login.fromCanal(t)
			login.relays(t, newPipeline())
		})
	}
}

func withOAuth(listener string, tokens *issuer) expiring {
	return expiring{
		settings: fmt.Sprintf("{brokers: %q, sasl: {mechanism: OAUTHBEARER, token_url: %s/token, client_id: %s, client_secret: %s, scope: kafka, extensions: 'pool=a'}}",
			listener, tokens.URL, rig.User, rig.Password),
		canal: fmt.Sprintf(`kafka.bootstrap.servers=%s
kafka.security.protocol=SASL_PLAINTEXT
kafka.sasl.mechanism=OAUTHBEARER
kafka.sasl.oauthbearer.token.endpoint.url=%s/token
kafka.sasl.jaas.config=OAuthBearerLoginModule required clientId=%q clientSecret=%q scope="kafka";`, listener, tokens.URL, rig.User, rig.Password),
		leave: func(*testing.T) func() {
			tokens.away.Store(true)
			return func() { tokens.away.Store(false) }
		},
		complaint: "kafka.sasl.token_url answered 503",
		refusals: map[string][]string{
			"{sasl: {client_secret: " + wrongPassword + "}}": {"invalid_client", "kafka.sasl.client_secret"},
			"{sasl: {scope: billing}}":                       {`the issuer "test", the audience "billing"`, "kafka.sasl.scope"},
		},
	}
}

func withKerberos(t *testing.T, listener string, kdc *rig.KDC) expiring {
	t.Helper()
	keytab, outdated, jaas := kdc.Keytab(t, "relay"), kdc.Keytab(t, "old"), filepath.Join(t.TempDir(), "jaas.conf")
	kdc.NewKeys(t, "old", filepath.Join(t.TempDir(), "keytab"))
	assert.NoError(t, os.WriteFile(jaas, fmt.Appendf(nil, `KafkaClient { Krb5LoginModule required keyTab=%q principal="relay@%s"; };`, keytab, rig.Realm), 0o600))
	return expiring{
		settings: fmt.Sprintf("{brokers: %q, sasl: {mechanism: GSSAPI, principal: relay, keytab: %s, krb5_conf: %s}}", listener, keytab, kdc.Conf),
		canal:    fmt.Sprintf("kafka.bootstrap.servers=%s\nkafka.kerberos.enable=true\nkafka.kerberos.krb5.file=%s\nkafka.kerberos.jaas.file=%s", listener, kdc.Conf, jaas),
		leave: func(t *testing.T) func() {
			kdc.Kill(t)
			return func() {
				kdc.Start(t)
				kdc.NewKeys(t, "relay", keytab+".new") // a keytab that is replaced needs no restart
				assert.NoError(t, os.Rename(keytab+".new", keytab))
			}
		},
		complaint: "that the KDC of",
		refusals: map[string][]string{
			"{sasl: {principal: nobody}}":                        {"KDC_ERR_C_PRINCIPAL_UNKNOWN", "kafka.sasl.principal"},
			"{sasl: {principal: old, keytab: " + outdated + "}}": {"KDC_ERR_PREAUTH_FAILED", "kafka.sasl.keytab"},
			"{sasl: {service_name: other}}":                      {"KDC_ERR_S_PRINCIPAL_UNKNOWN", "kafka.sasl.service_name"},
		},
	}
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	for _, secret := range []string{rig.Password, wrongPassword, tokenStart, roleSecret, roleToken} {
		if strings.Contains(text, secret) {
			t.Errorf("%q shows in:\n%s", secret, text)
		}
	}
}

func (e expiring) fromCanal(t *testing.T) {
	t.Helper()
	conf := t.TempDir()
	properties := fmt.Sprintf("canal.destinations=one\ncanal.instance.master.address=%s\n%s\n", rig.FreeAddr(t), e.canal)
	assert.NoError(t, os.WriteFile(filepath.Join(conf, "canal.properties"), []byte(properties), 0o600))
	doctor := rig.Command{Args: []string{"doctor", "-c", conf}, Env: []string{"BINRELAY_REDIS_URL=" + rig.SharedRedis(t).URL}}.Call(t)
	assert.Contains(t, doctor.Stdout+doctor.Stderr, "brokers that answer: 1")
}

// relays writes rows for longer than a proof lasts, and then while its server is away.
func (e expiring) relays(t *testing.T, p *rig.Pipeline) {
	t.Helper()
	session := rig.SharedMySQL(t, rig.MySQL84).Session(t)
	session.Exec("CREATE DATABASE " + p.Name)
	session.Exec("CREATE TABLE " + p.Name + ".t (id int PRIMARY KEY)")
	relay, rows := p.Start(), 0
	writeUntil := func(what string, done func() bool) {
		rig.WaitFor(t, what, func() bool {
			rows++
			session.Exec(fmt.Sprintf("INSERT INTO %s.t VALUES (%d)", p.Name, rows))
			time.Sleep(100 * time.Millisecond)
			return done() || !relay.Running()
		})
	}
	expired := time.Now().Add(ticketLife * 3 / 2)
	writeUntil("the first proof to expire", func() bool { return time.Now().After(expired) })
	p.CatchUp(relay)
	for _, args := range [][]string{{"config"}, {"audit"}, {"verify"}, {"status"}} {
		result := p.Call(args...)
		if result.Code != 0 {
			t.Errorf("%v: %+v", args, result)
		}
		wantNoSecret(t, result.Stdout+result.Stderr)
	}
	if log := relay.Log(); strings.Contains(log, "SASL") || strings.Contains(log, "kafka.sasl") || strings.Contains(log, "Kerberos") {
		t.Errorf("a login failed while its server was up:\n%s", log)
	}

	comeBack := e.leave(t)
	writeUntil("the relay to miss the server", func() bool { return strings.Contains(relay.Log(), e.complaint) })
	relay.Signal(syscall.SIGSTOP) // so that it does not meet new keys with the old keytab
	comeBack()
	relay.Signal(syscall.SIGCONT)
	p.CatchUp(relay)
	assert.Equal(t, len(slices.DeleteFunc(p.Records(), func(r rig.Record) bool { return !strings.Contains(string(r.Value), `"INSERT"`) })), rows)
	relay.Stop()
	wantNoSecret(t, relay.Log())
}
