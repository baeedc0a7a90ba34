package config

import (
	"cmp"
	"reflect"
	"regexp"
	"strings"
)

func (k *canalKeys) kafka(kafka *Kafka) {
	key := k.firstSet("canal.mq.servers", "kafka.bootstrap.servers")
	if brokers := splitList(k.text(key)); len(brokers) > 0 {
		kafka.Brokers = make([]Address, len(brokers))
		for i, broker := range brokers {
			k.parse(key, listenerName.ReplaceAllString(broker, ""), &kafka.Brokers[i])
		}
	}
	key = k.firstSet("canal.mq.compressionType", "kafka.compression.type")
	// Canal's consumers may have no codec installed.
	k.fail(key, setScalar(reflect.ValueOf(&kafka.Compression).Elem(), cmp.Or(k.text(key), "none")))
	switch protocol := strings.ToUpper(k.text("kafka.security.protocol")); protocol {
	case "", "PLAINTEXT":
	case "SSL":
		kafka.TLS = k.kafkaTLS()
	case "SASL_PLAINTEXT":
		kafka.SASL = k.kafkaSASL()
	case "SASL_SSL":
		kafka.TLS, kafka.SASL = k.kafkaTLS(), k.kafkaSASL()
	default:
		k.failf("kafka.security.protocol", "%q is not one of PLAINTEXT, SSL, SASL_PLAINTEXT, SASL_SSL", protocol)
	}
}

var (
	listenerName = regexp.MustCompile(`^\w+://`)
	jaasOption   = regexp.MustCompile(`(username|password)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s;]+))`)
	jaasEscape   = regexp.MustCompile(`\\(.)`)
)

func (k *canalKeys) kafkaSASL() (sasl SASL) {
	const mechanism, jaas = "kafka.sasl.mechanism", "kafka.sasl.jaas.config"
	if text := strings.ToUpper(k.text(mechanism)); text == "" || text == "GSSAPI" {
		k.failf(mechanism, "is GSSAPI, or unset, which means the same: %s", noKerberos)
	} else {
		k.fail(mechanism, setScalar(reflect.ValueOf(&sasl.Mechanism).Elem(), text))
	}
	// Canal expands no ${…} here, so a password may hold one.
	k.read[jaas] = true
	for _, option := range jaasOption.FindAllStringSubmatch(k.entries[jaas].Value, -1) {
		value := jaasEscape.ReplaceAllString(option[2], "$1") + option[3] + option[4]
		if option[1] == "username" {
			sasl.User = value
		} else {
			sasl.Password = Secret(value)
		}
	}
	if (sasl.User == "" || sasl.Password == "") && !k.overridden("BINRELAY_KAFKA_SASL_PASSWORD") {
		k.failf(jaas, `has no username="…" and password="…"; add them, or set BINRELAY_KAFKA_SASL_USER and BINRELAY_KAFKA_SASL_PASSWORD`)
	}
	return sasl
}

func (k *canalKeys) kafkaTLS() TLS {
	const caFile = "BINRELAY_KAFKA_TLS_CA_FILE"
	pem := func(store, variable string) string {
		location := k.text(store + ".location")
		if location == "" || strings.EqualFold(k.text(store+".type"), "PEM") {
			return location
		}
		if !k.overridden(variable) {
			k.failf(store+".location", "%s%s", asPEM, variable)
		}
		return ""
	}
	identity := pem("kafka.ssl.keystore", "BINRELAY_KAFKA_TLS_CERT_FILE")
	tls := TLS{Enabled: "true", CAFile: pem("kafka.ssl.truststore", caFile), CertFile: identity, KeyFile: identity}
	const hostCheck = "kafka.ssl.endpoint.identification.algorithm"
	if _, given := k.entries[hostCheck]; given && k.text(hostCheck) == "" && (tls.CAFile != "" || k.overridden(caFile)) {
		tls.Verify = VerifyCA
	}
	return tls
}
