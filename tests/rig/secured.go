package rig

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"binrelay/tests/assert"
)

// SecuredKafka is one broker with the authorizer and a listener of each kind.
// Whoever gives no name, as the rig's own clients do, may do anything.
type SecuredKafka struct {
	*Kafka

	TLS       string
	MutualTLS string // wants a certificate; CN=name is the user name
	SASL      string // SCRAM-SHA-512 without TLS
	SASLTLS   string // both SCRAMs, and PLAIN for [User] with [Password]
}

// StartSecuredKafka starts a broker that ends with the test. On kfake the test is skipped.
func StartSecuredKafka(tb testing.TB, authority *Authority) *SecuredKafka {
	tb.Helper()
	k := &SecuredKafka{TLS: FreeAddr(tb), MutualTLS: FreeAddr(tb), SASL: FreeAddr(tb), SASLTLS: FreeAddr(tb)}
	const scramLogin = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	k.Kafka = StartKafka(tb, KafkaOptions{
		listeners: fmt.Sprintf(",TLS://%s,MUTUAL://%s,SASL://%s,BOTH://%s", k.TLS, k.MutualTLS, k.SASL, k.SASLTLS),
		Settings: map[string]string{
			"listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_PLAINTEXT,BOTH:SASL_SSL",
			"authorizer.class.name":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                    "User:ANONYMOUS",
			"num.network.threads":            "1",

			"ssl.keystore.type":                    "PEM",
			"ssl.keystore.location":                authority.Issue(tb, "kafka").BothFile,
			"ssl.truststore.type":                  "PEM",
			"ssl.truststore.location":              authority.CertFile,
			"ssl.principal.mapping.rules":          "RULE:^CN=(.*)$/$1/",
			"listener.name.mutual.ssl.client.auth": "required",

			"listener.name.sasl.sasl.enabled.mechanisms":        "SCRAM-SHA-512",
			"listener.name.sasl.scram-sha-512.sasl.jaas.config": scramLogin,
			"listener.name.both.sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			"listener.name.both.scram-sha-256.sasl.jaas.config": scramLogin,
			"listener.name.both.scram-sha-512.sasl.jaas.config": scramLogin,
			"listener.name.both.plain.sasl.jaas.config": fmt.Sprintf(
				"org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=%q;", User, Password),
		},
	})
	return k
}

// AddUser makes a user with [Password] for both SCRAMs, and waits until it can log in.
func (k *SecuredKafka) AddUser(tb testing.TB, name string) {
	tb.Helper()
	admin := k.Admin(tb)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := admin.AlterUserSCRAMs(tb.Context(), nil, []kadm.UpsertSCRAM{{User: name, Mechanism: mechanism, Iterations: 4096, Password: Password}})
		assert.NoError(tb, errors.Join(err, altered.Error()))
	}
	client, err := connect([]string{k.SASL}, kgo.SASL(scram.Auth{User: name, Pass: Password}.AsSha512Mechanism()))
	assert.NoError(tb, err)
	defer client.Close()
	WaitFor(tb, "the login of "+name, func() bool { return client.Ping(tb.Context()) == nil })
}

// ACL allows one operation on a resource, or on all whose names begin with its name.
type ACL struct {
	Resource  kmsg.ACLResourceType
	Name      string
	Prefixed  bool
	Operation kmsg.ACLOperation
}

// Allow gives a user ACLs, and waits until the broker has them.
func (k *SecuredKafka) Allow(tb testing.TB, user string, acls ...ACL) {
	tb.Helper()
	client := k.Client(tb)
	create := kmsg.NewPtrCreateACLsRequest()
	for _, acl := range acls {
		pattern := kmsg.ACLResourcePatternTypeLiteral
		if acl.Prefixed {
			pattern = kmsg.ACLResourcePatternTypePrefixed
		}
		create.Creations = append(create.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: acl.Resource, ResourceName: acl.Name, ResourcePatternType: pattern,
			Principal: "User:" + user, Host: "*", Operation: acl.Operation, PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	_, err := create.RequestWith(tb.Context(), client)
	assert.NoError(tb, err)
	for _, made := range create.Creations {
		describe := &kmsg.DescribeACLsRequest{
			ResourceType: made.ResourceType, ResourceName: &made.ResourceName, ResourcePatternType: made.ResourcePatternType,
			Principal: &made.Principal, Operation: made.Operation, PermissionType: made.PermissionType,
		}
		WaitFor(tb, fmt.Sprint(made.Operation, " on ", made.ResourceName), func() bool {
			found, err := describe.RequestWith(tb.Context(), client)
			return err == nil && len(found.Resources) > 0
		})
	}
}

// TicketKafka is one broker with a listener for OAuth and one for Kerberos. Clients must log in again every few seconds.
type TicketKafka struct {
	*Kafka

	OAuth    string // wants a JWT from the issuer "test" for the audience "kafka"
	Kerberos string // is the service kafka/localhost
}

// StartTicketKafka starts a broker that ends with the test. It asks keysURL for the keys that sign tokens.
func StartTicketKafka(tb testing.TB, keysURL string, kdc *KDC) *TicketKafka {
	tb.Helper()
	const oauth = "org.apache.kafka.common.security.oauthbearer."
	k := &TicketKafka{OAuth: FreeAddr(tb), Kerberos: "localhost:" + portOf(FreeAddr(tb))}
	k.Kafka = StartKafka(tb, KafkaOptions{
		listeners: fmt.Sprintf(",OAUTH://%s,KERBEROS://%s", k.OAuth, k.Kerberos),
		JVM:       append([]string{"-Djava.security.krb5.conf=" + kdc.Conf, "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + keysURL}, quickJVM...),
		Settings: map[string]string{
			"listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,OAUTH:SASL_PLAINTEXT,KERBEROS:SASL_PLAINTEXT",
			"connections.max.reauth.ms":      "5000",
			"num.network.threads":            "1",

			"listener.name.oauth.sasl.enabled.mechanisms":                        "OAUTHBEARER",
			"listener.name.oauth.oauthbearer.sasl.jaas.config":                   oauth + "OAuthBearerLoginModule required;",
			"listener.name.oauth.oauthbearer.sasl.server.callback.handler.class": oauth + "OAuthBearerValidatorCallbackHandler",
			"sasl.oauthbearer.jwks.endpoint.url":                                 keysURL,
			"sasl.oauthbearer.expected.audience":                                 "kafka",
			"sasl.oauthbearer.expected.issuer":                                   "test",

			"sasl.kerberos.service.name":                     "kafka",
			"listener.name.kerberos.sasl.enabled.mechanisms": "GSSAPI",
			"listener.name.kerberos.gssapi.sasl.jaas.config": fmt.Sprintf("com.sun.security.auth.module.Krb5LoginModule required "+
				"isInitiator=false useKeyTab=true storeKey=true keyTab=%q principal=%q;", kdc.Keytab(tb, "kafka/localhost"), "kafka/localhost@"+Realm),
		},
	})
	return k
}
