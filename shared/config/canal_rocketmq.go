package config

import (
	"regexp"
	"strings"

	"binrelay/shared/rules"
)

const (
	namespaceKey = "rocketmq.namespace"
	// dynamicQueuesKey makes Canal hash over the queues that a topic has, in place of partitionsNum.
	dynamicQueuesKey = "canal.mq.enableDynamicQueuePartition"
)

// hostedInstance finds the namespace that RocketMQ's Java client takes from the address of an instance on Alibaba Cloud.
var hostedInstance = regexp.MustCompile(`^(MQ_INST_\w+_\w+)\.`)

func (k *canalKeys) rocketMQ(r *RocketMQ) {
	key := k.firstSet("canal.mq.namespace", namespaceKey)
	if r.Namespace = k.text(key); !namespaceForm.MatchString(r.Namespace) {
		k.failf(key, "must be at most %d of letters, digits, '_' and '-'", longestNamespace)
	}
	k.nameServers(r)
	r.Tag = k.tag()
	k.rocketMQLogin(r)
	const channel = "canal.mq.accessChannel"
	if r.SingleSends = k.text(channel) == "cloud"; r.SingleSends {
		k.notice("%s: each message is sent in a request of its own, since a hosted RocketMQ may refuse batches; "+
			"if yours takes them, set BINRELAY_ROCKETMQ_SINGLE_SENDS=false", k.where(channel))
	}
	if key := k.firstSet("canal.mq.enableMessageTrace", "rocketmq.enable.message.trace"); k.flag(key, false) {
		k.notice("%s is ignored: binrelay writes no trace of its sends, though brokers and consumers may still write theirs", k.where(key))
	}
	if key := "rocketmq.vip.channel.enabled"; k.flag(key, false) {
		k.notice("%s is ignored: binrelay must reach each broker on its listenPort, not on the port two below it", k.where(key))
	}
}

func (k *canalKeys) nameServers(r *RocketMQ) {
	key := k.firstSet("canal.mq.servers", "rocketmq.namesrv.addr")
	for _, server := range splitList(strings.ReplaceAll(k.text(key), ";", ",")) {
		server = listenerName.ReplaceAllString(server, "")
		if hosted := hostedInstance.FindStringSubmatch(server); hosted != nil && r.Namespace == "" {
			r.Namespace = hosted[1]
		}
		var address Address
		k.parse(key, server, &address)
		r.NameServers = append(r.NameServers, address)
	}
	if !r.On() && !k.overridden("BINRELAY_ROCKETMQ_NAME_SERVERS") {
		k.failf(key, "is missing; give the name servers as host:port;host:port")
	}
}

func (k *canalKeys) tag() string {
	const key = "rocketmq.tag"
	switch tag := k.text(key); {
	case tag == "*":
		k.notice("%s: * is no tag that a consumer can choose, so the messages get none", k.where(key))
	case !illegalInTag.MatchString(tag):
		return tag
	case !k.overridden("BINRELAY_ROCKETMQ_TAG"):
		k.failf(key, "has a space, a brace or '|'; remove it, or set BINRELAY_ROCKETMQ_TAG, where {database} and {table} are replaced")
	}
	return ""
}

func (k *canalKeys) rocketMQLogin(r *RocketMQ) {
	const access, secret = "canal.aliyun.accessKey", "canal.aliyun.secretKey"
	r.AccessKey, r.SecretKey = k.text(access), k.secret(secret)
	hasAccess := r.AccessKey != "" || k.overridden("BINRELAY_ROCKETMQ_ACCESS_KEY")
	hasSecret := r.SecretKey != "" || k.overridden("BINRELAY_ROCKETMQ_SECRET_KEY")
	if hasAccess != hasSecret {
		k.notice("%s: only one of %s and %s is set, so there is no login to RocketMQ, as in Canal", k.file, access, secret)
		r.AccessKey, r.SecretKey = "", ""
	}
}

// checkRocketMQTopic refuses a canal.mq.topic that Canal cannot have sent to, or that has a namespace in it.
func (k *canalKeys) checkRocketMQTopic() {
	topic := k.text(topicKey)
	if namespace, _, found := strings.Cut(topic, "%"); found {
		k.failf(topicKey, "begins with a namespace; give the name alone, and set %s=%s in %s", namespaceKey, namespace, canalServerFile)
	}
	if k.list(dynamicTopicKey) != "" {
		topic = strings.ReplaceAll(topic, ".", "_")
	}
	k.fail(topicKey, rules.RocketMQNaming(longestRocketMQName).Check(topic))
}
