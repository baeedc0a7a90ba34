package config

import (
	"fmt"
	"strings"
	"testing"
)

const toRocketMQ = "canal.serverMode=rocketMQ\nrocketmq.namesrv.addr=127.0.0.1:1;127.0.0.1:2\n"

func TestCanalsRocketMQSettings(t *testing.T) {
	const servers = "[127.0.0.1:1 127.0.0.1:2]"
	for _, c := range []struct{ keys, environ, want, notice string }{
		{"rocketmq.producer.group=test\nrocketmq.tag=\nkafka.kerberos.enable=true", "", servers + " %  : false", "no use for them, and none weakens its delivery: kafka.kerberos.enable, rocketmq.producer.group"},
		{"rocketmq.namespace=prod\nrocketmq.tag=cdc\ncanal.aliyun.accessKey=a\ncanal.aliyun.secretKey=hunter2", "", servers + " prod% cdc a:hunter2 false", ""},
		{"rocketmq.namespace=new\ncanal.mq.namespace=old\ncanal.mq.servers=127.0.0.1:3", "", "[127.0.0.1:3] old%  : false", ""},
		{"rocketmq.namesrv.addr=http://MQ_INST_1_x.localhost:80\ncanal.mq.accessChannel=cloud", "", "[MQ_INST_1_x.localhost:80] MQ_INST_1_x%  : true", "SINGLE_SENDS"},
		{"rocketmq.namesrv.addr=", "BINRELAY_ROCKETMQ_NAME_SERVERS=127.0.0.1:4", "[127.0.0.1:4] %  : false", ""},
		{"rocketmq.tag=a", "rocketmq.tag=b", servers + " % b : false", ""},
		{"rocketmq.tag=*", "", servers + " %  : false", "get none"},
		{"rocketmq.tags=a", "", servers + " %  : false", "did you mean rocketmq.tag?"},
		{"canal.aliyun.secretKey=hunter2", "", servers + " %  : false", "no login"},
		{"canal.aliyun.accessKey=a", "BINRELAY_ROCKETMQ_SECRET_KEY=s", servers + " %  a:s false", ""},
		{"rocketmq.enable.message.trace=true", "", servers + " %  : false", ":4: rocketmq.enable.message.trace is ignored"},
		{"rocketmq.vip.channel.enabled=true", "", servers + " %  : false", ":4: rocketmq.vip.channel.enabled is ignored"},
	} {
		p, notices := mustLoad(t, conf(t, toRocketMQ+c.keys, "canal.mq.topic=all"), c.environ)
		r := p.RocketMQ
		if got := fmt.Sprintf("%s %s%% %s %s:%s %t", r.NameServers, r.Namespace, r.Tag, r.AccessKey, string(r.SecretKey), r.SingleSends); got != c.want {
			t.Errorf("%q: got %q, want %q", c.keys, got, c.want)
		}
		if !strings.Contains(notices, c.notice) || strings.Contains(notices, "hunter2") || strings.Contains(notices, "not know") {
			t.Errorf("%q: want %q in the notices:\n%s", c.keys, c.notice, notices)
		}
	}
}

func TestCanalsShippedFolderLoadsForRocketMQ(t *testing.T) {
	p, notices := mustLoad(t, sampleConf, "canal.serverMode=rocketMQ")
	if p.QueueName() != "RocketMQ" || strings.Contains(notices, "not know") || strings.Contains(notices, "did you mean") {
		t.Errorf("it sends to %s, with the notices:\n%s", p.QueueName(), notices)
	}
}

func TestCanalsRoutingOnFourQueues(t *testing.T) {
	const hashed = "dynamicTopic=.*\\\\..*\npartitionHash=.*:id\n"
	for keys, want := range map[string]string{
		"topic=All\npartition=5":                                                        "All partition:1 4",
		"topic=cdc.rest\ndynamicTopic=other":                                            "cdc_rest partition:0 4",
		hashed + "partitionsNum=3":                                                      "shop_orders canal 3",
		hashed + "partitionsNum=6":                                                      "shop_orders canal%6 4",
		hashed + "partitionsNum=8":                                                      "shop_orders canal 4",
		hashed + "partitionsNum=6\nenableDynamicQueuePartition=true":                    "shop_orders canal 4",
		hashed + "partitionsNum=2\nenableDynamicQueuePartition=true":                    "shop_orders canal 4",
		hashed + "dynamicTopicPartitionNum=shop_.*:7\nenableDynamicQueuePartition=true": "shop_orders canal%7 4",
	} {
		p, _ := mustLoad(t, conf(t, toRocketMQ, "canal.mq."+strings.ReplaceAll(keys, "\n", "\ncanal.mq.")))
		name := tableNamed("Shop.Orders").Name
		meant, former := p.Topics.For(name), p.Topics.Former(name)[0]
		if got := fmt.Sprint(meant.TopicNames(name).Plain, " ", meant.HashOn(meant.InUse(4), ""), " ", meant.InUse(4)); got != want {
			t.Errorf("%q: goes to %s, want %s", keys, got, want)
		}
		if got := fmt.Sprint(former.Topic, " ", former.HashOn(former.InUse(4), ""), " ", former.InUse(4)); got != want {
			t.Errorf("%q: Canal sent it to %s, want %s", keys, got, want)
		}
	}
}
