package secured_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/kafka"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// dispatcher is a pipeline that makes every kind of request to Kafka, and needs no MySQL.
type dispatcher struct {
	*rig.Pipeline

	t     *testing.T
	kafka *rig.SecuredKafka
	names *strings.Replacer
}

var dispatching = []string{"every pipeline", "exactly-once", "dispatch", "dead letters"}

func (s servers) newDispatcher(t *testing.T) dispatcher {
	t.Helper()
	d := dispatcher{Pipeline: rig.NewDispatchPipeline(t, s.kafka.Kafka, s.redis), t: t, kafka: s.kafka}
	central, dead := d.Name+"-central", d.Name+"-dead"
	d.names = strings.NewReplacer("<name>", d.Name, "<prefix>", d.Prefix, "<dispatch.topic>", central, "<messages.dead_letter_topic>", dead)
	d.Configure(fmt.Sprintf("{dispatch: {topic: %s}, messages: {dead_letter_topic: %s}, topics: {partitions: 2}}", central, dead))
	d.create(central)
	d.send()
	return d
}

func (d dispatcher) create(topic string) {
	d.t.Helper()
	client := d.kafka.Client(d.t)
	_, err := kafka.Create(d.t.Context(), client, []kafka.Spec{{Name: topic, Partitions: 1}})
	assert.NoError(d.t, err)
	_, err = kafka.AwaitWritable(d.t.Context(), client, map[string]int32{topic: 1})
	assert.NoError(d.t, err)
}

// send writes a row and a dead letter to the central topic.
func (d dispatcher) send() {
	d.t.Helper()
	producer := d.kafka.Client(d.t, kgo.DefaultProduceTopic(d.Name+"-central"))
	assert.NoError(d.t, producer.ProduceSync(d.t.Context(),
		kgo.StringRecord("unreadable"), kgo.StringRecord(`{"database":"shop","table":"t","type":"insert","data":{"id":1}}`)).FirstErr())
}

// loginWith gives the pipeline a user of its own, with exactly these ACLs.
func (d dispatcher) loginWith(acls []rig.ACL) {
	d.t.Helper()
	d.kafka.AddUser(d.t, d.Name)
	d.kafka.Allow(d.t, d.Name, acls...)
	d.Configure(fmt.Sprintf("kafka: {brokers: %q, sasl: {mechanism: SCRAM-SHA-512, user: %s, password: %s}}", d.kafka.SASL, d.Name, rig.Password))
}

// delivers runs the dispatcher until the table's topic holds a row.
func (d dispatcher) delivers() {
	d.t.Helper()
	process := d.Start("dispatch")
	assert.NoError(d.t, process.Await(90*time.Second, func() error {
		if rows := len(d.Records()); rows != 1 {
			return fmt.Errorf("%d rows have arrived", rows)
		}
		return nil
	}))
	process.Stop()
}

// connection is the YAML for a listener. A mechanism logs in as rig.User.
func connection(listener, tls, mechanism, password string) string {
	settings := fmt.Sprintf("brokers: %q, tls: {%s}", listener, tls)
	if mechanism != "" {
		settings += fmt.Sprintf(", sasl: {mechanism: %s, user: %s, password: %s}", mechanism, rig.User, password)
	}
	return "kafka: {" + settings + "}"
}

func (s servers) trust() string { return "ca_file: " + s.authority.CertFile }

func (s servers) present(identity rig.Identity) string {
	return fmt.Sprintf("%s, cert_file: %s, key_file: %s", s.trust(), identity.CertFile, identity.KeyFile)
}

// kafkaLogins also shows that the documented ACLs suffice.
func (s servers) kafkaLogins(t *testing.T) {
	for name, settings := range map[string]string{
		"TLS":                connection(s.kafka.TLS, s.trust()+", server_name: "+rig.ServerName, "", ""),
		"client certificate": connection(s.kafka.MutualTLS, s.present(s.authority.Issue(t, rig.User)), "", ""),
		"PLAIN":              connection(s.kafka.SASLTLS, s.trust(), "PLAIN", rig.Password),
		"SCRAM-SHA-256":      connection(s.kafka.SASLTLS, s.trust(), "SCRAM-SHA-256", rig.Password),
		"SCRAM-SHA-512":      connection(s.kafka.SASLTLS, s.trust(), "SCRAM-SHA-512", rig.Password),
	} {
		t.Run(name, func(t *testing.T) {
			d := s.newDispatcher(t)
			s.kafka.Allow(t, rig.User, documentedACLs(t, d.names, dispatching...)...)
			d.Configure(settings)
			d.delivers()
		})
	}
}

func (s servers) kafkaRefusals(t *testing.T) {
	stranger := rig.NewAuthority(t)
	for name, c := range map[string]struct {
		settings, words string
		status          int
	}{
		"wrong PLAIN password": {connection(s.kafka.SASLTLS, s.trust(), "PLAIN", wrongPassword), "kafka.sasl.password", 1},
		"wrong SCRAM password": {connection(s.kafka.SASL, "", "SCRAM-SHA-512", wrongPassword), "kafka.sasl.password", 1},
		"other mechanism":      {connection(s.kafka.SASL, "", "SCRAM-SHA-256", rig.Password), "sasl.enabled.mechanisms", 1},
		"needless SASL":        {connection(s.kafka.TLS, s.trust(), "PLAIN", rig.Password), "remove kafka.sasl", 1},
		"unknown authority":    {connection(s.kafka.TLS, "enabled: true", "", ""), "kafka.tls.ca_file", 1},
		"other authority":      {connection(s.kafka.TLS, "verify: ca, ca_file: "+stranger.CertFile, "", ""), "kafka.tls.ca_file", 1},
		"other name":           {connection(s.kafka.TLS, s.trust()+", server_name: other.invalid", "", ""), "kafka.tls.server_name", 1},
		"no certificate":       {connection(s.kafka.MutualTLS, s.trust(), "", ""), "kafka.tls.cert_file", 1},
		"strange certificate":  {connection(s.kafka.MutualTLS, s.present(stranger.Issue(t, rig.User)), "", ""), "kafka.tls.cert_file", 1},
		"key for a CA":         {connection(s.kafka.TLS, "ca_file: "+stranger.KeyFile, "", ""), "kafka.tls.ca_file", 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := rig.NewDispatchPipeline(t, s.kafka.Kafka, s.redis)
			p.Configure("dispatch: {topic: central}")
			p.Configure(c.settings)
			refused(t, p.Call("dispatch"), c.status, c.words)
		})
	}
}

func (s servers) wrongListener(t *testing.T) {
	var processes []*rig.Process
	for _, settings := range []string{
		connection(s.kafka.TLS, "", "", ""),
		connection(s.kafka.SASL, "", "", ""),
		connection(s.kafka.SASL, s.trust(), "", ""),
	} {
		p := rig.NewDispatchPipeline(t, s.kafka.Kafka, s.redis)
		p.Configure("dispatch: {topic: central}")
		p.Configure(settings)
		processes = append(processes, p.Launch("dispatch"))
	}
	for _, process := range processes {
		process.AwaitLog("kafka.tls and kafka.sasl", 1)
		process.Stop()
	}
}

func (s servers) missingACLs(t *testing.T) {
	for i, missing := range documentedACLs(t, strings.NewReplacer(), dispatching...) {
		t.Run(spelled(missing.Operation)+" on "+missing.Name, func(t *testing.T) {
			t.Parallel()
			d := s.newDispatcher(t)
			// With Describe the topic can be seen, so that the request that needs the right is made.
			describe := rig.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: "*", Operation: kmsg.ACLOperationDescribe}
			d.loginWith(slices.Replace(documentedACLs(t, d.names, dispatching...), i, i+1, describe))
			resource := strings.ReplaceAll(strings.ToLower(missing.Resource.String()), "_", " ")
			refused(t, d.Call("dispatch"), 1, fmt.Sprintf("lacks %s on %s %s", spelled(missing.Operation), resource, d.names.Replace(missing.Name)))
		})
	}
	t.Run("Describe on <prefix>", func(t *testing.T) {
		d := s.newDispatcher(t)
		d.loginWith(slices.DeleteFunc(documentedACLs(t, d.names, dispatching...), func(acl rig.ACL) bool {
			return acl.Name == d.Prefix && acl.Operation != kmsg.ACLOperationCreate
		}))
		refused(t, d.Call("dispatch"), 1, "lacks Describe (which Read and Write include) on topic "+d.Prefix)
	})
}

func (s servers) withoutTransactions(t *testing.T) {
	d := s.newDispatcher(t)
	d.loginWith(documentedACLs(t, d.names, "every pipeline", "dispatch", "dead letters"))
	refused(t, d.Call("dispatch"), 1, "kafka.delivery: at-least-once")
	d.Configure("kafka: {delivery: at-least-once}")
	d.delivers()
}

func (s servers) restoring(t *testing.T) {
	d := s.newDispatcher(t)
	d.loginWith(documentedACLs(t, d.names, dispatching...))
	d.delivers()
	topic := d.Prefix + "shop.t"
	s.kafka.DeleteTopics(t, topic)
	rig.WaitFor(t, "the deletion", func() bool { return len(d.Topics()) == 0 })
	d.create(topic)
	d.send()
	for _, acl := range slices.Backward(documentedACLs(t, d.names, "restoring")) {
		refused(t, d.Call("dispatch"), 1, "lacks "+spelled(acl.Operation)+" on topic "+topic)
		s.kafka.Allow(t, d.Name, acl)
	}
	d.delivers()
}
