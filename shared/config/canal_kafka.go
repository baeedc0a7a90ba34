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
	protocol := strings.ToUpper(k.text("kafka.security.protocol"))
	if k.usesKerberosFiles() && !strings.HasPrefix(protocol, "SASL_") {
		protocol = "SASL_" + cmp.Or(protocol, "PLAINTEXT")
	}
	switch protocol {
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
	for _, key := range []string{"kafka.sasl.client.callback.handler.class", "kafka.sasl.login.callback.handler.class"} {
		if class := k.text(key); class != "" && !knownHandler.MatchString(class) {
			k.failf(key, noJava)
		}
	}
}

var listenerName = regexp.MustCompile(`^\w+://`)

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
