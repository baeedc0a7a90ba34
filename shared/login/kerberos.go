package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	krbclient "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"

	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// kerberosLogin gets tickets with a keytab.
type kerberosLogin struct {
	settings config.SASL

	using turn
	// client keeps and renews the tickets. It is nil before the first login, and after a failed one.
	client *krbclient.Client
}

func newKerberos(settings config.SASL) (sasl.Mechanism, error) {
	settings.ServiceName = cmp.Or(settings.ServiceName, "kafka")
	settings.Krb5Conf = cmp.Or(settings.Krb5Conf, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	l := &kerberosLogin{settings: settings, using: make(turn, 1)}
	_, err := l.newClient()
	return l, err
}

func (l *kerberosLogin) newClient() (*krbclient.Client, error) {
	realms, err := krbconfig.Load(l.settings.Krb5Conf)
	if err != nil && !errors.As(err, new(krbconfig.UnsupportedDirective)) {
		return nil, fmt.Errorf("kafka.sasl.krb5_conf: %w; name a krb5.conf that describes the realm", err)
	}
	content, err := os.ReadFile(l.settings.Keytab)
	if err != nil {
		return nil, fmt.Errorf("kafka.sasl.keytab: %w", err)
	}
	keys := keytab.New()
	if keys.Unmarshal(content) != nil { // that error quotes the keys
		return nil, fmt.Errorf("kafka.sasl.keytab: %s is no keytab; export one with ktadd or ktpass", l.settings.Keytab)
	}
	name, realm, _ := strings.Cut(l.settings.Principal, "@")
	if realm = cmp.Or(realm, realms.LibDefaults.DefaultRealm); realm == "" {
		return nil, fmt.Errorf("kafka.sasl.principal has no realm, and %s no default_realm; write it as name@REALM", l.settings.Krb5Conf)
	}
	// Active Directory does not negotiate FAST.
	return krbclient.NewWithKeytab(name, realm, keys, realms, krbclient.DisablePAFXFAST(true)), nil
}

func (*kerberosLogin) Name() string { return string(config.Kerberos) }

// Authenticate returns when ctx ends. A request to the KDC cannot be cancelled, and then runs on until its own timeout.
func (l *kerberosLogin) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	if err := l.using.take(ctx); err != nil {
		return nil, nil, err
	}
	var session sasl.Session
	var first []byte
	done := make(chan error, 1)
	go func() {
		defer l.using.end()
		var err error
		reused := l.client != nil
		// A new client cures an expired ticket, and reads a replaced keytab.
		if session, first, err = l.begin(ctx, broker); err != nil && reused {
			session, first, err = l.begin(ctx, broker)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return session, first, err
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

func (l *kerberosLogin) begin(ctx context.Context, broker string) (session sasl.Session, first []byte, err error) {
	if l.client == nil {
		if l.client, err = l.newClient(); err != nil {
			return nil, nil, err // transient, since the files could be read at the start
		}
	}
	session, first, err = kerberos.Auth{Client: l.client, Service: l.settings.ServiceName}.AsMechanism().Authenticate(ctx, broker)
	if err != nil {
		l.client.Destroy()
		l.client = nil
		return nil, nil, l.explain(err, broker)
	}
	return session, first, nil
}

// kdcRefusals are the faults that no retry will mend, with their remedies. The library gives them only as text.
var kdcRefusals = []struct{ words, remedy string }{
	{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "correct kafka.sasl.principal"},
	{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "write kafka.brokers with the host names of the brokers' principals, and check kafka.sasl.service_name"},
	{"KDC_ERR_CLIENT_REVOKED", "unlock the principal"},
	{"KDC_ERR_NAME_EXP", "extend the principal's expiry"},
	{"KDC_ERR_KEY_EXPIRED", newKeytab},
	{"KDC_ERR_PREAUTH_FAILED", newKeytab},
	{"KDC_ERR_ETYPE_NOSUPP", "export a keytab with AES keys, and allow them in kafka.sasl.krb5_conf"},
	{"not found in keytab", newKeytab},
	{"keytab incorrect", newKeytab + ", and check this machine's clock"},
	{"no KDCs defined", nameKDC},
	{"any defined KDCs", nameKDC},
}

const (
	newKeytab = "put the current keys of kafka.sasl.principal into kafka.sasl.keytab"
	nameKDC   = "name the realm's kdc in kafka.sasl.krb5_conf itself, whose include lines are not followed, or set dns_lookup_kdc = true there"
)

func (l *kerberosLogin) explain(err error, broker string) error {
	cause := fmt.Sprintf("%s got no Kerberos ticket for the service %s at %s: %s", l.settings.Principal, l.settings.ServiceName, broker, err.Error())
	for _, refusal := range kdcRefusals {
		if strings.Contains(cause, refusal.words) {
			return fault.Permanentf("%s; %s", cause, refusal.remedy)
		}
	}
	return fmt.Errorf("%s; check this machine's clock, and that the KDC of %s is up", cause, l.settings.Krb5Conf)
}
