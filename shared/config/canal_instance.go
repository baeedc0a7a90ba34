package config

import (
	"cmp"
	"slices"
	"strings"

	"binrelay/shared/config/canallist"
	"binrelay/shared/config/properties"
	"binrelay/shared/format/partition"
	"binrelay/shared/rules"
)

const (
	masterKey  = "canal.instance.master.address"
	standbyKey = "canal.instance.standby.address"

	topicKey        = "canal.mq.topic"
	dynamicTopicKey = "canal.mq.dynamicTopic"
	hashKey         = "canal.mq.partitionHash"
	countKey        = "canal.mq.partitionsNum"
	sizesKey        = "canal.mq.dynamicTopicPartitionNum"
)

// instance reads one destination.
func (k *canalKeys) instance(p *Pipeline) {
	k.entries["canal.instance.destination"] = properties.Entry{Value: p.Name, Meant: p.Name, Literal: p.Name}
	k.refuse()
	k.mysql(&p.MySQL)
	p.MySQL.Start = k.start(p.Name, p.MySQL.Address)
	k.filters(p)
	k.routing(&p.Topics)
}

func (k *canalKeys) mysql(mysql *MySQL) {
	if k.text(masterKey) == "" && !k.overridden("BINRELAY_MYSQL_ADDRESS") {
		k.failf(masterKey, "is missing; give the server's host:port, or take the destination out of canal.destinations")
	}
	mysql.Address = nil
	for _, key := range []string{masterKey, standbyKey} {
		if text := k.text(key); text != "" {
			var address Address
			k.parse(key, text, &address)
			mysql.Address = append(mysql.Address, address)
		}
	}
	mysql.User, mysql.Password = cmp.Or(k.text("canal.instance.dbUsername"), "retl"), k.secret("canal.instance.dbPassword")
	const sslKey = "canal.instance.master.sslMode"
	mysql.TLS = k.mysqlTLS(sslKey, k.text(sslKey))
}

// mysqlTLS takes one of MySQL's SSL modes, which a key has given.
func (k *canalKeys) mysqlTLS(key, mode string) TLS {
	switch strings.ToUpper(mode) {
	case "", "DISABLED":
	case "PREFERRED":
		k.notice("%s: PREFERRED counts as REQUIRED; set it to DISABLED if the server has no TLS", k.where(key))
		fallthrough
	case "REQUIRED":
		return TLS{Enabled: "true", Verify: VerifyNone}
	case "VERIFY_CA":
		return TLS{Enabled: "true", Verify: VerifyCA}
	case "VERIFY_IDENTITY":
		return TLS{Enabled: "true"}
	default:
		k.failf(key, "%q is not one of DISABLED, PREFERRED, REQUIRED, VERIFY_CA, VERIFY_IDENTITY", mode)
	}
	return TLS{}
}

func (k *canalKeys) filters(p *Pipeline) {
	const filter = "canal.instance.filter."
	patterns := func(key string) rules.Patterns {
		found, err := canallist.Filter(k.list(key))
		k.fail(key, err)
		return found
	}
	columns := func(key string, drop bool) []rules.Rule {
		found, err := canallist.Columns(k.list(key), drop)
		k.fail(key, err)
		return found
	}
	// Canal sends the working tables of online schema changes like any other.
	p.Tables = rules.Tables{Include: patterns(filter + "regex"), Exclude: patterns(filter + "black.regex"), CaptureWorking: true}
	p.Topics.Rules = slices.Concat(columns(filter+"field", false), columns(filter+"black.field", true))
	if k.flag(filter+"query.ddl", false) {
		p.Messages.DDL = NoPartition
	}
	for _, kind := range []RowKind{Inserts, Updates, Deletes} {
		if skipAll := k.flag(filter+"rows", false); k.flag(filter+"dml."+string(kind), false) || skipAll {
			p.Messages.Skip = append(p.Messages.Skip, kind)
		}
	}
}

// routing gives the rules what the author meant, and topics.previous what Canal made of it.
func (k *canalKeys) routing(topics *rules.Topics) {
	const most = 65535
	if k.toRocketMQ {
		k.checkRocketMQTopic()
	}
	fixed, count := int32(k.number("canal.mq.partition", 0, most)), int32(k.number(countKey, 1, most))
	meant := k.placement(canallist.Meant, k.list, fixed)
	topics.Rules, topics.Hash, topics.Sizes = append(topics.Rules, meant.Rules...), meant.Hash, meant.Sizes
	topics.Previous = k.placement(canallist.Literal, k.literal, fixed)
	topics.Previous.ExactCase = k.flag("canal.mq.flatMessage", true)
	// Canal sends a row whose partition a RocketMQ topic lacks to the remainder's queue.
	topics.Wrap = k.toRocketMQ
	byQueues := k.toRocketMQ && k.flag(dynamicQueuesKey, false)
	if k.literal(hashKey) != "" && !byQueues {
		topics.Previous.Partitions = max(count, 1)
	}
	switch {
	case k.list(hashKey) == "":
		topics.Partitions = max(count, fixed+1)
	case byQueues:
		topics.Partitions = cmp.Or(count, topics.Partitions)
		k.notice("%s: a table keeps the queues that its topic had at first; to use queues that are added later, raise %s and run binrelay audit --apply=undersized",
			k.where(dynamicQueuesKey), countKey)
	case count > 0:
		topics.Partitions, topics.Exact = count, true
	default:
		k.notice("%s is unset, for which Canal hashes over one partition; a topic's real count is used, or topics.partitions for a new one", k.where(countKey))
	}
	if slices.ContainsFunc(meant.Rules, func(rule rules.Rule) bool { return rule.MissingKey == rules.PrimaryIfMissing }) {
		k.notice("%s: :pk is taken as $pk$, the primary key, unless a table has a column of that name; Canal sends all such rows to one partition", k.where(hashKey))
	}
	topics.Style = k.style()
}

func (k *canalKeys) placement(r canallist.Reading, list func(key string) string, fixed int32) rules.Previous {
	p := rules.Previous{Hash: partition.Fixed(fixed)}
	byColumns := partition.Canal
	if !k.flag("canal.mq.database.hash", true) {
		byColumns = partition.CanalKey
	}
	hashes, err := r.Hashes(list(hashKey), byColumns)
	k.fail(hashKey, err)
	sizes, err := r.Sizes(list(sizesKey))
	k.fail(sizesKey, err)
	if list(hashKey) != "" {
		p.Hash, p.Sizes = partition.Fixed(0), sizes
	}
	topics, err := r.Topics(list(dynamicTopicKey))
	k.fail(dynamicTopicKey, err)
	p.Rules = slices.Concat(hashes, topics)
	if fallback := k.text(topicKey); fallback != "" {
		k.fail(topicKey, rules.CheckTopic(fallback))
		p.Rules = append(p.Rules, canallist.Fallback(fallback))
	}
	return p
}

func (k *canalKeys) style() rules.Style {
	switch dynamic, fallback := k.list(dynamicTopicKey) != "", k.text(topicKey) != ""; {
	case fallback && !dynamic:
		return rules.Dotted // Canal leaves the dots in this one topic
	case fallback:
		k.notice("%s is only the fallback, for tables that dynamicTopic does not match", k.where(topicKey))
	default:
		k.notice("%s is unset, so a table that dynamicTopic does not match gets a topic of its own", k.where(topicKey))
	}
	if k.toRocketMQ {
		return rules.CanalStyle // its names have no dots
	}
	if !k.overridden("BINRELAY_TOPICS_STYLE") {
		k.notice("%s: topics are named like shop_orders, as by Canal since 1.1.5, if a captured table has such a topic at the first start, "+
			"and otherwise like shop.orders; to choose, set topics.style (BINRELAY_TOPICS_STYLE) to canal or dotted", k.where(dynamicTopicKey))
	}
	return rules.AutoStyle
}
