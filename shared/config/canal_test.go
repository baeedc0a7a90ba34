package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/rules"
)

const (
	sampleConf   = "testdata/conf"
	instancePath = "example/instance.properties"
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// conf makes a folder whose files hold the least that loads, from line 2 on followed by the given lines.
func conf(t *testing.T, server, instance string) string {
	t.Helper()
	return folder(t, map[string]string{
		canalServerFile: "canal.serverMode=kafka\n" + server,
		instancePath:    "canal.instance.master.address=127.0.0.1:3306\n" + instance,
	})
}

func mustLoad(t *testing.T, path string, environ ...string) (Pipeline, string) {
	t.Helper()
	loaded, err := Load(path, environ)
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Pipelines[0], strings.Join(loaded.Notices, "\n")
}

func tableNamed(text string) change.Table {
	database, name, _ := strings.Cut(text, ".")
	columns := []change.Column{{Name: "id"}, {Name: "name"}}
	if name == "with_pk" {
		columns = append(columns, change.Column{Name: "pk"})
	}
	return change.Table{Name: change.TableName{Database: database, Table: name}, Definition: &change.Definition{Columns: columns, PrimaryKey: []string{"id"}}}
}

// placed gives the topic, hash and key, and the count in use on a topic of 99 partitions.
func placed(t *testing.T, rule rules.Rule, topic string, table change.Table) string {
	t.Helper()
	pin, err := rule.WithKey(change.Pin{}, table)
	if err != nil {
		t.Fatal(err)
	}
	if rule.Hash != "canal" && rule.Hash != "canal-key" {
		return fmt.Sprint(topic, " ", rule.Hash, " ", rule.InUse(99))
	}
	return fmt.Sprint(topic, " ", rule.Hash, pin.Key, " ", rule.InUse(99))
}

func TestCanalRouting(t *testing.T) {
	const (
		perTable = "dynamicTopic=.*\\\\..*\npartitionsNum=3\n"
		families = `dynamicTopic=canal_tms_delivery_order_v1:tms_0\\.tms_delivery_order_\\d+_q\\d+,` +
			`canal_tms_delivery_order_detail_v1:tms_0\\.tms_delivery_order_detail_\\d+_q\\d+` + "\npartition=0"
	)
	// byCanal is left out where Canal does what was meant.
	for _, c := range []struct{ keys, table, meant, byCanal, notice string }{
		{"topic=a.b", "Shop.Orders", "a.b partition:0 99", "a_b partition:0 99", ""},
		{"topic=all\npartition=2", "shop.t", "all partition:2 99", "", ""},
		{`dynamicTopic=.*\\..*`, "Shop.Orders", "shop_orders partition:0 99", "", "topics.style"},
		{`dynamicTopic=shop.*`, "Shop.Orders", "shop partition:0 99", "", ""},
		{`dynamicTopic=A:shop,B:shop\\..*`, "Shop.Orders", "B partition:0 99", "", ""},
		{`dynamicTopic=x.Y:shop.orders;shop`, "Shop.Orders", "x_Y partition:0 99", "", ""},
		{`dynamicTopic=x.Y:shop.orders;shop`, "shop.items", "shop partition:0 99", "", ""},
		{"topic=rest\ndynamicTopic=shop", "shop2.t", "rest partition:0 99", "", "only the fallback"},
		{"dynamicTopic=shop", "other.t", "other_t partition:0 99", "", "a topic of its own"},
		{families, "tms_0.tms_delivery_order_2024_q1", "canal_tms_delivery_order_v1 partition:0 99", "", ""},
		{families, "tms_0.tms_delivery_order_detail_2024_q1", "canal_tms_delivery_order_detail_v1 partition:0 99", "", ""},
		{perTable + `partitionHash=.*\\..*:$pk$`, "a.t", "a_t canal[id] 3", "", ""},
		{perTable + `partitionHash=a.t:$pk$,.*:name`, "a.t", "a_t canal[id] 3", "", ""},
		{perTable + `partitionHash=A.T:name^gone^id`, "a.t", "a_t canal[name id] 3", "", ""},
		{perTable + `partitionHash=a\\..*`, "a.t", "a_t canal-table 3", "", ""},
		{perTable + "partition=2\npartitionHash=b.t:id", "a.t", "a_t partition:0 3", "", ""},
		{perTable + "partitionHash=.*:id\ndynamicTopicPartitionNum=b_t:2,a_.*:7", "a.t", "a_t canal[id] 7", "", ""},
		{perTable + "partitionHash=.*:id\ndynamicTopicPartitionNum=a.t:7", "a.t", "a_t canal[id] 7", "a_t canal[id] 3", ""},
		{perTable + `partitionHash=.*\\..*:pk`, "a.t", "a_t canal[id] 3", "a_t canal[] 3", ":pk is taken as $pk$"},
		{perTable + `partitionHash=.*\\..*:pk`, "a.with_pk", "a_with_pk canal[pk] 3", "", ""},
		{perTable + `partitionHash=.*:ID`, "a.t", "a_t canal[ID] 3", "a_t canal[] 3", ""},
		{perTable + `partitionHash=.*:id `, "a.t", "a_t canal[id] 3", "a_t canal[] 3", ""},
		{perTable + `partitionHash=.*:id # by id`, "a.t", "a_t canal[id] 3", "a_t canal[] 3", "the comment"},
		{perTable + `partitionHash=b.t:id, a.t:name`, "a.t", "a_t canal[name] 3", "a_t partition:0 3", "spaces around an item"},
		{"topic=all\npartitionHash=.*:id", "a.t", "all canal[id] 99", "all canal[id] 1", "partitionsNum is unset"},
		{`dynamicTopic=.*\..*`, "shop.t", "shop_t partition:0 99", "shop partition:0 99", "a single backslash"},
		{"topic=rest\n" + `dynamicTopic=x:a\\\\..*`, "a.t", "x partition:0 99", "rest partition:0 99", "too many backslashes"},
		{"topic=rest\n" + `dynamicTopic=x:a\\.t_\\d{1,2},y:a\\..*`, "a.t_17", "x partition:0 99", "y partition:0 99", "a comma inside brackets"},
		{"topic=rest\n" + `dynamicTopic=x:a\\.t_\\d{1,2},y:a\\..*`, "a.t_170", "y partition:0 99", "", ""},
		{"topic=rest\n" + `dynamicTopic=(?:a|b)\\.t`, "a.t", "a_t partition:0 99", "rest partition:0 99", ""},
		{"topic=rest\ndynamicTopic=x:a.订单", "a.订单", "x partition:0 99", "rest partition:0 99", "characters outside ASCII"},
		{"topic=rest\ndynamicTopic=y:a.s，x:a.t", "a.t", "x partition:0 99", "rest partition:0 99", "characters outside ASCII"},
		{"topic=rest\n" + `dynamicTopic=x:a.\u8ba2\u5355`, "a.订单", "x partition:0 99", "", ""},
	} {
		p, notices := mustLoad(t, conf(t, "", "canal.mq."+strings.ReplaceAll(c.keys, "\n", "\ncanal.mq.")))
		table := tableNamed(c.table)
		topics := p.Topics
		if p.Topics.Style == rules.AutoStyle {
			topics.Style = rules.CanalStyle
		}
		meant, former := topics.For(table.Name), p.Topics.Former(table.Name)[0]
		if got := placed(t, meant, meant.TopicNames(table.Name).Plain, table); got != c.meant {
			t.Errorf("%q: %s goes to %s, want %s", c.keys, c.table, got, c.meant)
		}
		if got, want := placed(t, former, former.Topic, table), cmp.Or(c.byCanal, c.meant); got != want {
			t.Errorf("%q: Canal sent %s to %s, want %s", c.keys, c.table, got, want)
		}
		if !strings.Contains(notices, c.notice) {
			t.Errorf("%q: no notice of %q in:\n%s", c.keys, c.notice, notices)
		}
	}
}

func TestAnOnlyTopicKeepsItsDotsInAnyStyle(t *testing.T) {
	p, _ := mustLoad(t, conf(t, "", "canal.mq.topic=cdc.all"), "BINRELAY_TOPICS_STYLE=canal")
	if topic := p.Topics.For(tableNamed("a.t").Name).Topic; topic != "cdc.all" {
		t.Error(topic)
	}
}

func TestCanalSample(t *testing.T) {
	loaded, err := Load(sampleConf, nil)
	if err != nil {
		t.Fatal(err)
	}
	p, notices := loaded.Pipelines[0], strings.Join(loaded.Notices, "\n")
	customer := p.Topics.For(tableNamed("shop.customer").Name)
	got := fmt.Sprintln(loaded.HTTP.Listen, p.Name, p.MySQL.Address, p.MySQL.User, string(p.MySQL.Password), p.MySQL.Start, p.Kafka.Brokers, p.Kafka.Delivery,
		p.Kafka.Compression, p.Kafka.SASL.Mechanism, p.Kafka.SASL.User, string(p.Kafka.SASL.Password), p.Messages.Format, p.Messages.Pack, customer.Key, customer.DropColumns)
	want := "127.0.0.1:11212 example [127.0.0.1:3307] canal hunter2 latest [127.0.0.1:9092 127.0.0.1:9093] exactly-once " +
		"lz4 SCRAM-SHA-512 alice hunter2 ${x} canal true [id name] [card pin]\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if strings.Contains(notices, "hunter2") || strings.Contains(notices, "not know") || strings.Contains(notices, "did you mean") || strings.Count(notices, "kafka.acks") != 1 {
		t.Errorf("notices:\n%s", notices)
	}
}

func TestCanalFilters(t *testing.T) {
	p, _ := mustLoad(t, conf(t, "canal.instance.filter.dml.delete=true\ncanal.instance.filter.query.ddl=TRUE", `
canal.instance.filter.regex=shop\..*, tms\\.t_\\d{1,2}
canal.instance.filter.black.regex=.*\\.tmp.*
canal.instance.filter.field=shop.a:name/ID
canal.instance.filter.black.field=Shop.A:name,shop.b:id`))
	for name, want := range map[string]bool{"Shop.Orders": true, "shop._t_gho": true, "shop2.t": false, "tms.t_12": true, "tms.t_123": false, "shop.TMP1": false} {
		if p.Tables.Captures(tableNamed(name).Name) != want {
			t.Errorf("%s: captured %t", name, !want)
		}
	}
	whole := &change.Definition{Columns: []change.Column{{Name: "id"}, {Name: "name"}, {Name: "v"}}, PrimaryKey: []string{"id", "name"}}
	for name, want := range map[string]string{"shop.a": "[true true false] [id name]", "shop.b": "[false true true] [name]"} {
		if sent, keep := p.Topics.For(tableNamed(name).Name).Project(whole); fmt.Sprint(keep, sent.PrimaryKey) != want {
			t.Errorf("%s: sends %v with the key %v, want %s", name, keep, sent.PrimaryKey, want)
		}
	}
	if fmt.Sprintf("%s %s", p.Messages.Skip, p.Messages.DDL) != "[delete] none" {
		t.Errorf("messages: %+v", p.Messages)
	}
}

func TestCanalPrecedence(t *testing.T) {
	p, notices := mustLoad(t, conf(t, `
canal.mq.servers=PLAINTEXT://127.0.0.1:1
kafka.bootstrap.servers=127.0.0.1:2
canal.mq.flatMessage=false
canal.mq.database.hash=false
canal.mq.topic=server
canal.mq.partitionHash=.*:ID
canal.instance.dbUsername=server
canal.mq.maxAliasSize=1
canal.mq.messageModel=x
kafka.security.protocol=SSL
kafka.ssl.truststore.type=PEM
kafka.ssl.truststore.location=ca.pem
kafka.ssl.endpoint.identification.algorithm=`, `
canal.mq.topic=${canal.instance.destination}_${UNSET:${stage}}${GONE}
stage=live
canal.mq.database.hash=true
canal.mq.partitionNum=3
canal.instance.dbPassword=${PASSWORD}
canal.instance.master.sslMode=required
canal.instance.standby.address=127.0.0.1:3307`), "PASSWORD=p", "canal.instance.dbUsername=outside", "BINRELAY_TOPICS_PREFIX=x.")
	table := tableNamed("a.t")
	former := p.Topics.Former(table.Name)[0]
	got := fmt.Sprintln(p.Kafka.Brokers, p.Kafka.TLS.CAFile, p.Kafka.TLS.Verify, p.Messages.Format, p.MySQL.User, string(p.MySQL.Password), p.MySQL.Address, p.MySQL.TLS.Verify,
		placed(t, former, former.Topic, table))
	if want := "[127.0.0.1:1] ca.pem ca canal-protobuf outside p [127.0.0.1:3306 127.0.0.1:3307] none x.example_live canal-key[ID] 1\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	for _, want := range []string{
		"either: canal.mq.maxAliasSize, canal.mq.messageModel", "did you mean canal.mq.partitionsNum?", `"GONE" is not set`, ":5: canal.mq.database.hash is ignored here",
	} {
		if strings.Count(notices, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, notices)
		}
	}
}

func TestTheProducersSettingsBeforeCanal115(t *testing.T) {
	p, _ := mustLoad(t, conf(t, `
canal.mq.properties.security.protocol=SASL_SSL
canal.mq.properties.sasl.mechanism=PLAIN
canal.mq.properties.sasl.jaas.config=PlainLoginModule required username="alice" password="hunter2";`, ""))
	got := fmt.Sprintln(p.Kafka.TLS.Enabled, p.Kafka.SASL.Mechanism, p.Kafka.SASL.User, string(p.Kafka.SASL.Password), p.Kafka.Compression)
	if want := "true PLAIN alice hunter2 none\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestEachDestinationIsAPipeline(t *testing.T) {
	const address = "canal.instance.master.address=127.0.0.1:1\n"
	for server, want := range map[string]string{
		"canal.destinations=b, a1\ncanal.auto.scan=false":                             "a1 b",
		"canal.destinations=b":                                                        "a1 a2 b",
		"canal.destinations=example":                                                  "a1 a2 b",
		"canal.destinations=b\ncanal.destinations.expr=a{1-2}\ncanal.auto.scan=false": "a1 a2",
	} {
		dir := folder(t, map[string]string{
			canalServerFile: server, "spring/file-instance.xml": "",
			"a1/instance.properties": address, "a2/instance.properties": address, "b/instance.properties": address,
		})
		loaded, err := Load(filepath.Join(dir, canalServerFile), nil)
		var names []string
		for _, p := range loaded.Pipelines {
			names = append(names, p.Name)
		}
		if err != nil || strings.Join(names, " ") != want {
			t.Errorf("%q: pipelines %v (%v), want %s", server, names, err, want)
		}
	}
}

func TestCanalRefusalsNameTheKey(t *testing.T) {
	bomb := "canal.mq.topic=${k.0}\nk.9=" + strings.Repeat("x", 1000)
	for i := range 9 {
		bomb += fmt.Sprintf("\nk.%d=%s", i, strings.Repeat(fmt.Sprintf("${k.%d}", i+1), 10))
	}
	for _, c := range []struct{ server, instance, want string }{
		{"canal.serverMode=rabbitMQ", "", "canal.properties:2: canal.serverMode"},
		{"canal.serverMode=rocketMQ", "", "rocketmq.namesrv.addr: is missing"},
		{toRocketMQ + "canal.mq.servers=127.0.0.1", "", "canal.mq.servers: write host:port"},
		{toRocketMQ + "canal.mq.namespace=a%b", "", "canal.properties:4: canal.mq.namespace"},
		{toRocketMQ + "rocketmq.tag={table}", "", "canal.properties:4: rocketmq.tag"},
		{toRocketMQ, "canal.mq.topic=cdc.all", "instance.properties:2: canal.mq.topic: must be"},
		{toRocketMQ, "canal.mq.topic=prod%all", "rocketmq.namespace=prod"},
		{"canal.admin.manager=127.0.0.1:8089", "", "canal.admin.manager"},
		{"canal.auto.reset.latest.pos.mode=true", "", "canal.auto.reset.latest.pos.mode"},
		{"canal.destinations=../x", "", "canal.destinations"},
		{"canal.destinations=gone", "", "canal.instance.master.address: is missing"},
		{"canal.destinations.expr=a{1-999999999}", "", "more than 1000"},
		{"canal.instance.global.spring.xml=classpath:spring/group-instance.xml", "", "group-instance.xml"},
		{"canal.mq.kafka.kerberos.enable=true", "", "kafka.kerberos.jaas.file: is missing"},
		{"kafka.sasl.login.callback.handler.class=com.example.Own", "", "Java classes"},
		{"kafka.security.protocol=SASL_SSL", "", "kafka.sasl.mechanism"},
		{"kafka.security.protocol=SASL_SSL\nkafka.sasl.mechanism=OAUTHBEARER", "", "kafka.sasl.mechanism"},
		{"kafka.security.protocol=SASL_SSL\nkafka.sasl.mechanism=PLAIN\nkafka.sasl.jaas.config=hunter2", "", "kafka.sasl.jaas.config"},
		{"kafka.security.protocol=SSL\nkafka.ssl.truststore.location=t.jks", "", "kafka.ssl.truststore.location: only PEM"},
		{"canal.mq.flatMessage=yes", "", "neither true nor false"},
		{"", "canal.instance.enableDruid=true", "instance.properties:2: canal.instance.enableDruid"},
		{"", "canal.instance.filter.table.error=true", "canal.instance.filter.table.error"},
		{"", `canal.instance.filter.regex=shop\\.(?!tmp).*`, "black.regex"},
		{"", `canal.instance.filter.regex=*\\..*`, "canal.instance.filter.regex: item"},
		{"", "canal.instance.filter.regex=shop.\xb6\xa9\xb5\xa5", ":2: canal.instance.filter.regex: the value is not UTF-8"},
		{"", "canal.instance.filter.field=shop.t", "canal.instance.filter.field"},
		{"", "canal.instance.master.address=root:hunter2@db", "canal.instance.master.address: write host:port"},
		{"", `canal.instance.dbPassword=\uhunter2`, "instance.properties:2: \\u"},
		{"", "canal.instance.gtidon=true\ncanal.instance.master.gtid=latest", "no GTID set"},
		{"", "canal.mq.partitionsNum=0", "canal.mq.partitionsNum"},
		{"", "canal.mq.dynamicTopic=a/b:shop", "canal.mq.dynamicTopic"},
		{"", "canal.mq.dynamicTopicPartitionNum=shop", "canal.mq.dynamicTopicPartitionNum"},
		{"", "\u00a0canal.mq.topic=t", ":2: the key has a character"},
		{"", "canal.mq.topic=${canal.mq.topic}", "without end"},
		{"", bomb, "more than 1 MiB"},
		{"", strings.Repeat("# padding\n", 110_000), "limit of 1 MiB"},
	} {
		_, err := Load(conf(t, c.server, c.instance), nil)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q: got %v, want %s", c.server+c.instance, err, c.want)
		}
	}
	mustLoad(t, conf(t, "", "canal.instance.enableDruid=true"), "BINRELAY_MYSQL_PASSWORD=plain")
}

func TestCanalStart(t *testing.T) {
	const (
		gtids  = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5"
		master = "canal.instance.master."
		cursor = `{"clientDatas":[{"clientIdentity":{"clientId":1001,"destination":"example","filter":""},"cursor":{"identity":{"slaveId":-1,` +
			`"sourceAddress":{"address":"localhost","port":3307}},"postion":{"gtid":"` + gtids + `","included":false,"journalName":"bin.000003",` + //nolint:misspell // Canal's spelling
			`"position":1234,"serverId":1,"timestamp":1700000000000}}}],"destination":"example"}`
		zooKeeper = "canal.instance.global.spring.xml=classpath:spring/default-instance.xml"
	)
	for _, c := range []struct{ keys, meta, environ, want string }{
		{"", "", "", "latest"},
		{master + "journal.name=bin.000001", "", "", "from:bin.000001:4"},
		{master + "journal.name=bin.000001\n" + master + "position=99", `{"clientDatas":[{"clientIdentity":{"clientId":1001}}]}`, "", "from:bin.000001:99"},
		{master + "timestamp=1700000000500", "", "", "2023-11-14T22:13:20.5Z"},
		{master + "gtid=" + gtids, "", "", "latest"},
		{"canal.instance.gtidon=true\n" + master + "gtid=0-1-7", "", "", "0-1-7"},
		{master + "journal.name=bin.000001", cursor, "", "after:bin.000003:1234"},
		{"canal.instance.gtidon=true", cursor, "", gtids},
		{"canal.instance.standby.address=127.0.0.1:3307", cursor, "", "after:bin.000003:1234@127.0.0.1:3307"},
		{"canal.file.data.dir=/nowhere", cursor, "", "after:bin.000003:1234"},
		{"canal.file.data.dir=/nowhere", "", "", "required"},
		{"canal.zkServers=127.0.0.1:2181", "", "", "required"},
		{zooKeeper, cursor, "", "required"},
		{zooKeeper, "", "BINRELAY_MYSQL_START=earliest", "earliest"},
		{"", cursor[:100], "", "meta.dat: Canal's position is unreadable"},
		{"", cursor[:100], "BINRELAY_MYSQL_START=earliest", "earliest"},
	} {
		files := map[string]string{canalServerFile: c.keys, instancePath: master + "address=127.0.0.1:3306"}
		if c.meta != "" {
			files["example/meta.dat"] = c.meta
		}
		loaded, err := Load(folder(t, files), []string{c.environ})
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: %v, want %s", c.keys, err, c.want)
		} else if err == nil && loaded.Pipelines[0].MySQL.Start.String() != c.want {
			t.Errorf("%q: starts at %s, want %s", c.keys, loaded.Pipelines[0].MySQL.Start, c.want)
		}
	}
}
