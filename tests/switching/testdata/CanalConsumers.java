import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.alibaba.otter.canal.client.rocketmq.RocketMQCanalConnector;
import com.alibaba.otter.canal.connector.core.consumer.CommonMessage;
import com.alibaba.otter.canal.connector.core.util.MessageUtil;
import com.alibaba.otter.canal.connector.rocketmq.consumer.CanalRocketMQConsumer;
import java.nio.file.*;
import java.util.*;

/**
 * Usage: CanalConsumers OUT LINES NAMESERVER NAMESPACE ACCESSKEY SECRETKEY TAG FLATTOPIC PROTOBUFTOPIC.
 * Reads both topics with canal-adapter's consumer and with canal.client's, and writes a line for each row and statement.
 */
public class CanalConsumers {
    static final List<String> lines = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        List<Runnable> polls = List.of(adapter(args, "flat", args[7]), adapter(args, "protobuf", args[8]),
            client(args, "flat", args[7]), client(args, "protobuf", args[8]));
        while (lines.size() < Integer.parseInt(args[1])) {
            polls.forEach(Runnable::run);
        }
        Files.write(Path.of(args[0]), lines);
        Runtime.getRuntime().halt(0);
    }

    static Runnable adapter(String[] args, String format, String topic) {
        Properties settings = new Properties();
        settings.putAll(Map.of("canal.mq.flatMessage", format.equals("flat"), "rocketmq.namesrv.addr", args[2], "rocketmq.namespace", args[3],
            "canal.aliyun.accessKey", args[4], "canal.aliyun.secretKey", args[5], "rocketmq.subscribe.filter", args[6]));
        var consumer = new CanalRocketMQConsumer();
        consumer.init(settings, topic, "adapter-" + format);
        consumer.connect();
        return () -> {
            List<CommonMessage> messages = consumer.getMessage(50L, MILLISECONDS);
            if (messages != null) {
                messages.forEach(m -> add("adapter:" + format, m.getTable(), m.getType(), m.getData()));
                consumer.ack();
            }
        };
    }

    static Runnable client(String[] args, String format, String topic) {
        boolean flat = format.equals("flat");
        var connector = new RocketMQCanalConnector(args[2], topic, "client-" + format, args[4], args[5], -1, flat, false, null, null, args[3]);
        connector.connect();
        connector.subscribe();
        if (flat) {
            return () -> connector.getFlatList(50L, MILLISECONDS).forEach(m -> add("client:flat", m.getTable(), m.getType(), m.getData()));
        }
        return () -> connector.getList(50L, MILLISECONDS)
            .forEach(packet -> MessageUtil.convert(packet).forEach(m -> add("client:protobuf", m.getTable(), m.getType(), m.getData())));
    }

    static void add(String reader, String table, String type, List<? extends Map<String, ?>> rows) {
        if (rows == null || rows.isEmpty()) {
            lines.add(reader + ":" + table + " - " + type);
            return;
        }
        rows.forEach(row -> lines.add(reader + ":" + table + " " + row.get("id") + " " + type + " " + row.get("name")));
    }
}
