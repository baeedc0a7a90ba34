package versus_test

import (
	"fmt"
	"testing"
	"time"

	"binrelay/tests/peers"
	"binrelay/tests/rig"
	"binrelay/tests/rig/process"
)

// contender is one tool in one format.
type contender struct {
	name string
	// like begins the names of the peers that write the same format, if this is binrelay. Canal always packs.
	like string
	// enter is called before the rows are written, and returns one run.
	enter func(*testing.B, *arena) run
}

type run func(*testing.B) result

// result is one run's rates and peak memory.
type result struct{ perSecond, perCPUSecond, peakMB float64 }

var (
	dump          = contender{"bare dump", "", bareDump}
	packed        = contender{"binrelay canal packed", "Canal", relay("canal", "pack: true")}
	rowByRow      = contender{"binrelay canal", "Canal", relay("canal", "pack: false")}
	parallelCanal = contender{"Canal", "", peer("", "canal", canal(true))}
	serialCanal   = contender{"Canal, one parser thread", "", peer("", "canal", canal(false))}
	contenders    = []contender{
		dump,
		packed, parallelCanal, serialCanal,
		{"binrelay maxwell", "Maxwell", relay("maxwell", "")}, {"Maxwell", "", peer("", "maxwell", startMaxwell)},
		{"binrelay debezium", "Debezium", relay("debezium", "")}, {"Debezium", "", peer("debezium_", "debezium", startDebezium)},
		{"binrelay debezium-avro", "", relay(avro, "")},
		rowByRow,
	}
)

func (a *arena) newPipeline(b *testing.B, format, options string) *rig.Pipeline {
	b.Helper()
	a.to.createTopics(b, a.topics(""), a.partitions)
	pipeline := rig.NewPipeline(b, a.mysql, a.to.queue(), rig.SharedRedis(b))
	pipeline.Binary = rig.ReleaseBinary(b)
	pipeline.Configure(fmt.Sprintf(`
tables: {include: ['%s\..*']}
topics: {prefix: '', rules: [{tables: '%[1]s\..*', topic: '{database}_{table}'}]}
messages: {format: %s, %s}`, a.name, format, options))
	if format == avro {
		pipeline.Configure("registry: {url: '" + registry().URL() + "'}")
	}
	return pipeline
}

// relay resumes from a checkpoint, with its default settings. Its time begins with
// its first mark, which is before it asks for the binlog.
func relay(format, options string) func(*testing.B, *arena) run {
	return func(b *testing.B, a *arena) run {
		a = a.forRelay()
		pipeline := a.newPipeline(b, format, options)
		pipeline.Start().Stop()
		return func(b *testing.B) result {
			launched := time.Now()
			return a.measure(b, pipeline.Launch().Process, "", format, func(span) time.Time {
				for _, mark := range a.to.queue().Read(b, a.to.marksTopic(pipeline.Name)) {
					if mark.Time.After(launched) {
						return mark.Time
					}
				}
				b.Fatal("the relay has written no mark")
				return launched
			})
		}
	}
}

// peer's time begins with its first message, which leaves out the start of the JVM.
func peer(prefix, format string, start func(*testing.B, *arena) *peers.Peer) func(*testing.B, *arena) run {
	return func(b *testing.B, a *arena) run {
		a.to.createTopics(b, a.topics(prefix), a.partitions)
		return func(b *testing.B) result {
			peers.JVM = []string{"-Xmx1g", "-XX:+UseParallelGC"} // the collector that needs the least CPU
			return a.measure(b, start(b, a).Process, prefix, format, func(stored span) time.Time { return stored.first })
		}
	}
}

// measure waits for the process to catch up, and ends it.
func (a *arena) measure(b *testing.B, p *process.Process, prefix, format string, began func(span) time.Time) result {
	b.Helper()
	usage := startMeter(b, p.PID())
	stored := a.awaitRows(b, prefix, format)
	usage.stop()
	peak := peakResidentMB(b, p.PID())
	p.Kill()
	a.to.emptyTopics(b, a.topics(prefix))
	stored.first = began(stored)
	changes := float64(a.want.rows())
	return result{changes / stored.last.Sub(stored.first).Seconds(), changes / usage.between(stored).Seconds(), peak}
}

// producer gives the peers binrelay's acks and compression, and the batching that Kafka's docs advise for throughput.
func producer(prefix string) peers.Settings {
	return peers.Settings{
		prefix + "acks": "all", prefix + "compression.type": "snappy",
		prefix + "batch.size": "262144", prefix + "linger.ms": "20", prefix + "buffer.memory": "67108864",
	}
}

// canal runs both ways, since its parallel parser may not pay on few cores.
func canal(parallel bool) func(*testing.B, *arena) *peers.Peer {
	return func(b *testing.B, a *arena) *peers.Peer {
		server := producer("kafka.").With(peers.Settings{"canal.mq.canalBatchSize": "2048", "canal.instance.memory.rawEntry": "false"})
		return peers.StartCanal(b, peers.CanalConf(b, a.mysql, a.to.queue(), server, peers.Settings{
			"canal.instance.master.journal.name": rowsFile, "canal.instance.master.position": "4",
			"canal.instance.parser.parallel": fmt.Sprint(parallel), "canal.instance.network.receiveBufferSize": "1048576",
			"canal.instance.filter.regex": a.name + `\..*`, "canal.mq.topic": a.name + "_" + lastTable, "canal.mq.dynamicTopic": `.*\..*`,
			"canal.mq.partitionHash": `.*\..*:$pk$`, "canal.mq.partitionsNum": fmt.Sprint(a.partitions),
		}))
	}
}

func startMaxwell(b *testing.B, a *arena) *peers.Peer {
	return peers.StartMaxwell(b, a.mysql, a.to.queue().(*rig.Kafka), producer("kafka.").With(peers.Settings{
		"init_position": rowsFile + ":4:0", "filter": "exclude: *.*, include: " + a.name + ".*",
		"kafka_topic": "%{database}_%{table}", "producer_partition_by": "primary_key",
	}))
}

func startDebezium(b *testing.B, a *arena) *peers.Peer {
	return peers.StartDebezium(b, a.mysql, a.to.queue().(*rig.Kafka), producer("producer."), peers.Settings{
		"topic.prefix": "debezium", "topic.delimiter": "_", "database.include.list": a.name,
		"max.batch.size": "8192", "max.queue.size": "32768", "poll.interval.ms": "10",
		// From the binlog's start, with the definitions that it holds.
		"snapshot.mode": "configuration_based", "snapshot.mode.configuration.based.start.stream": "true",
		"snapshot.mode.configuration.based.snapshot.data": "false", "snapshot.mode.configuration.based.snapshot.schema": "false",
	})
}
