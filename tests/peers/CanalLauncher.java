import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import com.alibaba.otter.canal.common.alarm.LogAlarmHandler;
import com.alibaba.otter.canal.connector.core.spi.CanalMQProducer;
import com.alibaba.otter.canal.filter.aviater.AviaterRegexFilter;
import com.alibaba.otter.canal.instance.core.CanalInstance;
import com.alibaba.otter.canal.instance.core.CanalMQConfig;
import com.alibaba.otter.canal.instance.spring.CanalInstanceWithSpring;
import com.alibaba.otter.canal.meta.FileMixedMetaManager;
import com.alibaba.otter.canal.parse.ha.HeartBeatHAController;
import com.alibaba.otter.canal.parse.inbound.mysql.MysqlEventParser;
import com.alibaba.otter.canal.parse.index.FailbackLogPositionManager;
import com.alibaba.otter.canal.parse.index.MemoryLogPositionManager;
import com.alibaba.otter.canal.parse.index.MetaLogPositionManager;
import com.alibaba.otter.canal.parse.support.AuthenticationInfo;
import com.alibaba.otter.canal.protocol.position.EntryPosition;
import com.alibaba.otter.canal.server.CanalMQStarter;
import com.alibaba.otter.canal.server.embedded.CanalServerWithEmbedded;
import com.alibaba.otter.canal.sink.entry.EntryEventSink;
import com.alibaba.otter.canal.store.memory.MemoryEventStoreWithBuffer;
import com.alibaba.otter.canal.store.model.BatchMode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;
import org.springframework.util.PropertyPlaceholderHelper;

/** Wires Canal's own parser, store and producer from a conf folder. Maven Central lacks its launcher. */
public class CanalLauncher {
    private final Path conf;
    private final String destination;
    private final Properties settings;

    public static void main(String[] args) throws ReflectiveOperationException {
        ((Logger) LoggerFactory.getLogger("ROOT")).setLevel(Level.WARN);
        Path conf = Path.of(args[0]);
        Properties server = read(conf.resolve("canal.properties"));
        // The class path has only the producer that is used.
        String name = server.getProperty("canal.serverMode").equals("rocketMQ") ? "rocketmq.producer.CanalRocketMQProducer" : "kafka.producer.CanalKafkaProducer";
        CanalMQProducer producer = (CanalMQProducer) Class.forName("com.alibaba.otter.canal.connector." + name).getConstructor().newInstance();
        producer.init(server);
        CanalServerWithEmbedded canal = CanalServerWithEmbedded.instance();
        canal.setCanalInstanceGenerator(destination -> new CanalLauncher(conf, destination).instance());
        canal.start();
        String destinations = server.getProperty("canal.destinations");
        for (String destination : destinations.split(",")) {
            canal.start(destination.trim());
        }
        new CanalMQStarter(producer).start(destinations);
        Runtime.getRuntime().addShutdownHook(new Thread(canal::stop));
    }

    private CanalLauncher(Path conf, String destination) {
        this.conf = conf;
        this.destination = destination;
        settings = read(conf.resolve("canal.properties"));
        settings.putAll(read(conf.resolve(destination).resolve("instance.properties")));
        settings.put("canal.instance.destination", destination);
    }

    private CanalInstance instance() {
        FileMixedMetaManager cursors = new FileMixedMetaManager();
        cursors.setDataDir(conf.toString());
        cursors.setPeriod(Long.parseLong(text("file.flush.period", "1000")));
        MemoryEventStoreWithBuffer store = new MemoryEventStoreWithBuffer();
        store.setBatchMode(BatchMode.MEMSIZE);
        ifSet("instance.memory.buffer.size", size -> store.setBufferSize(Integer.parseInt(size)));
        store.setRaw(flag("instance.memory.rawEntry", true));
        EntryEventSink sink = new EntryEventSink();
        sink.setEventStore(store);
        sink.setFilterTransactionEntry(flag("instance.filter.transaction.entry", true));
        MysqlEventParser parser = parser();
        parser.setEventSink(sink);
        parser.setLogPositionManager(new FailbackLogPositionManager(new MemoryLogPositionManager(), new MetaLogPositionManager(cursors)));

        CanalInstanceWithSpring instance = new CanalInstanceWithSpring();
        instance.setDestination(destination);
        instance.setEventParser(parser);
        instance.setEventSink(sink);
        instance.setEventStore(store);
        instance.setMetaManager(cursors);
        instance.setAlarmHandler(new LogAlarmHandler());
        instance.setMqConfig(routing());
        return instance;
    }

    private MysqlEventParser parser() {
        MysqlEventParser parser = new MysqlEventParser();
        parser.setDestination(destination);
        parser.setDetectingEnable(false);
        parser.setHaController(new HeartBeatHAController());
        parser.setConnectionCharset(text("instance.connectionCharset", "UTF-8"));
        String[] address = text("instance.master.address", "").split(":");
        parser.setMasterInfo(new AuthenticationInfo(new InetSocketAddress(address[0], Integer.parseInt(address[1])),
            text("instance.dbUsername", ""), text("instance.dbPassword", "")));

        EntryPosition start = new EntryPosition();
        ifSet("instance.master.journal.name", start::setJournalName);
        ifSet("instance.master.position", offset -> start.setPosition(Long.valueOf(offset)));
        ifSet("instance.master.timestamp", time -> start.setTimestamp(Long.valueOf(time)));
        ifSet("instance.master.gtid", start::setGtid);
        parser.setMasterPosition(start);
        parser.setIsGTIDMode(flag("instance.gtidon", false));

        parser.setEventFilter(new AviaterRegexFilter(text("instance.filter.regex", ".*\\..*")));
        parser.setEventBlackFilter(new AviaterRegexFilter(text("instance.filter.black.regex", ""), false));
        ifSet("instance.filter.field", parser::setFieldFilter);
        ifSet("instance.filter.black.field", parser::setFieldBlackFilter);
        parser.setFilterQueryDdl(flag("instance.filter.query.ddl", false));
        parser.setFilterQueryDml(flag("instance.filter.query.dml", false));
        parser.setFilterQueryDcl(flag("instance.filter.query.dcl", false));
        parser.setFilterDmlInsert(flag("instance.filter.dml.insert", false));
        parser.setFilterDmlUpdate(flag("instance.filter.dml.update", false));
        parser.setFilterDmlDelete(flag("instance.filter.dml.delete", false));
        parser.setFilterRows(flag("instance.filter.rows", false));

        parser.setParallel(flag("instance.parser.parallel", true));
        ifSet("instance.parser.parallelThreadSize", threads -> parser.setParallelThreadSize(Integer.valueOf(threads)));
        ifSet("instance.network.receiveBufferSize", bytes -> parser.setReceiveBufferSize(Integer.parseInt(bytes)));
        return parser;
    }

    private CanalMQConfig routing() {
        CanalMQConfig routing = new CanalMQConfig();
        ifSet("mq.topic", routing::setTopic);
        ifSet("mq.dynamicTopic", routing::setDynamicTopic);
        ifSet("mq.partition", partition -> routing.setPartition(Integer.valueOf(partition)));
        ifSet("mq.partitionsNum", count -> routing.setPartitionsNum(Integer.valueOf(count)));
        ifSet("mq.partitionHash", routing::setPartitionHash);
        ifSet("mq.dynamicTopicPartitionNum", routing::setDynamicTopicPartitionNum);
        routing.setEnableDynamicQueuePartition(flag("mq.enableDynamicQueuePartition", false));
        return routing;
    }

    private String text(String key, String fallback) {
        String value = new PropertyPlaceholderHelper("${", "}", ":", true)
            .replacePlaceholders(settings.getProperty("canal." + key, ""), settings).trim();
        return value.isEmpty() ? fallback : value;
    }

    private boolean flag(String key, boolean fallback) {
        return Boolean.parseBoolean(text(key, String.valueOf(fallback)));
    }

    private void ifSet(String key, Consumer<String> setter) {
        if (text(key, null) != null) {
            setter.accept(text(key, null));
        }
    }

    private static Properties read(Path file) {
        try (var in = Files.newInputStream(file)) {
            Properties properties = new Properties();
            properties.load(in);
            return properties;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
