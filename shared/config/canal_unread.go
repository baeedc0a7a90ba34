package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// canalRefusal is a key that changes what Canal does, in a way that binrelay lacks.
type canalRefusal struct {
	key string
	// harmless is the value that leaves Canal as it is, beside none.
	harmless string
	// unless is a variable that gives what the key would.
	unless string
	remedy string
}

const (
	noAdmin = "settings that canal-admin holds cannot be read; save them in the conf folder, and remove the key"
	noJava  = "Java classes cannot be loaded; remove the key"
	asPEM   = "only PEM files can be read; name one in "
)

var canalRefusals = []canalRefusal{
	{"canal.admin.manager", "", "", noAdmin},
	{"canal.instance.global.mode", "spring", "", noAdmin},
	{"canal.auto.reset.latest.pos.mode", "false", "", "binrelay never skips changes by itself; set it to false, and use binrelay checkpoint after a purge"},
	{"canal.instance.filter.table.error", "false", "", "binrelay never drops rows that it cannot read; set it to false, and exclude such tables"},
	{"canal.instance.enableDruid", "false", "BINRELAY_MYSQL_PASSWORD", "an encrypted password cannot be read; give the password in BINRELAY_MYSQL_PASSWORD"},
	{"canal.instance.rds.instanceId", "", "", "binlogs that RDS has archived cannot be read; keep them on the server, and remove the key"},
	{"canal.instance.multi.stream.on", "false", "", "PolarDB-X's multiple streams cannot be read; set it to false"},
	{"canal.instance.master.trustCertificateKeyStoreUrl", "", "BINRELAY_MYSQL_TLS_CA_FILE", asPEM + "BINRELAY_MYSQL_TLS_CA_FILE"},
	{"canal.instance.master.clientCertificateKeyStoreUrl", "", "BINRELAY_MYSQL_TLS_CERT_FILE", asPEM + "BINRELAY_MYSQL_TLS_CERT_FILE"},
	{"kafka.ssl.truststore.certificates", "", "BINRELAY_KAFKA_TLS_CA_FILE", asPEM + "BINRELAY_KAFKA_TLS_CA_FILE"},
	{"kafka.ssl.keystore.key", "", "BINRELAY_KAFKA_TLS_KEY_FILE", asPEM + "BINRELAY_KAFKA_TLS_KEY_FILE"},
	{"kafka.interceptor.classes", "", "", noJava},
}

func (k *canalKeys) refuse() {
	for _, r := range canalRefusals {
		if k.toRocketMQ && strings.Contains(r.key, "kafka.") {
			continue
		}
		if value := k.text(r.key); value != "" && !strings.EqualFold(value, r.harmless) && !k.overridden(r.unless) {
			k.failf(r.key, "%s", r.remedy)
		}
	}
}

var (
	canalServerOnly = regexp.MustCompile(`^((kafka|rocketmq)\..*|canal\.(serverMode|destinations|mq\.(flatMessage|database\.hash|servers|compressionType|namespace|accessChannel)))$`)

	// canalInert matches Canal's keys for tuning, for its own housekeeping and for other queues.
	canalInert = regexp.MustCompile(`^(` + strings.Join([]string{
		`(kafka|rocketmq|rabbitmq|pulsarmq)\..*`,
		`canal\.(id|ip|port|user|passwd|withoutNetty|socketChannel|conf\.dir|file\.flush\.period|auto\.scan\.interval)`,
		`canal\.(admin|aliyun|register|zookeeper|manager)\..*`,
		`canal\.instance\.(memory|detecting|network|parser|tsdb|rds|binlog|global|standby)\..*`,
		`canal\.instance\.(mysql\.slaveId|transaction\.size|fallbackIntervalInSeconds|get\.ddl\.isolation|connectionCharset|defaultDatabaseName|pwdPublicKey)`,
		`canal\.instance\.(filter\.(druid\.ddl|query\.d[cm]l|transaction\.entry)|master\.\w+KeyStore\w+|[\w-]+\.lazy)`,
		`canal\.mq\.(acks|retries|compressionType|batchSize|lingerMs|maxRequestSize|bufferMemory|canalBatchSize|canalGetTimeout|timeout|transaction)`,
		`canal\.mq\.(accessChannel|producerGroup|namespace|vhost|exchange|username|password|aliyunuid|enableDynamicQueuePartition|enableMessageTrace|customizedTraceTopic)`,
		`canal\.mq\.(parallelThreadSize|(build|send)\.thread\.size|kafka\.kerberos\..*)`,
	}, "|") + `)$`)
)

func isProducerKey(key string) bool {
	return strings.HasPrefix(key, "kafka.") || strings.HasPrefix(key, "rocketmq.")
}

// noticeUnread names, once, the keys that no setting was made of.
func (f *canalFolder) noticeUnread() {
	var inert, unknown []string
	known := slices.Sorted(maps.Keys(f.read))
	known = slices.DeleteFunc(known, func(key string) bool { return !f.read[key] })
	for _, key := range slices.Sorted(maps.Keys(f.given)) {
		if !f.given[key] || f.read[key] {
			continue
		}
		// All of a producer's keys are inert, so only nearness tells a slip there.
		isInert := canalInert.MatchString(key)
		nearest, distance := Nearest(key, known)
		switch {
		case distance <= typoDistance && (!isInert || isProducerKey(key)):
			f.notice("%s is unknown to Canal too, and is ignored; did you mean %s?", key, nearest)
		case isInert:
			inert = append(inert, key)
		default:
			unknown = append(unknown, key)
		}
	}
	if len(unknown) > 0 {
		f.notice("ignored, since Canal does not know them either: %s", strings.Join(unknown, ", "))
	}
	if len(inert) > 0 {
		f.notice("ignored, since binrelay has no use for them, and none weakens its delivery: %s", strings.Join(inert, ", "))
	}
}
