import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import org.apache.rocketmq.acl.common.*;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.*;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;

/** Usage: RocketMQReader OUT LINES NAMESERVER NAMESPACE ACCESSKEY SECRETKEY TAG TOPIC... Writes a line for each message. */
public class RocketMQReader {
    public static void main(String[] args) throws Exception {
        BlockingQueue<String> arrived = new LinkedBlockingQueue<>();
        var login = new AclClientRPCHook(new SessionCredentials(args[4], args[5]));
        var consumer = new DefaultMQPushConsumer("reader", login, new AllocateMessageQueueAveragely());
        consumer.setNamesrvAddr(args[2]);
        consumer.setNamespace(args[3]);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        for (String topic : Arrays.copyOfRange(args, 7, args.length)) {
            consumer.subscribe(topic, args[6]);
        }
        consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> {
            messages.forEach(message -> arrived.add(describe(message, context.getMessageQueue().getBrokerName())));
            return ConsumeOrderlyStatus.SUCCESS;
        });
        consumer.start();
        List<String> lines = new ArrayList<>();
        while (lines.size() < Integer.parseInt(args[1])) {
            lines.add(arrived.take());
        }
        Files.write(Path.of(args[0]), lines);
        Runtime.getRuntime().halt(0);
    }

    static String describe(MessageExt m, String broker) {
        return String.join(" ", m.getTopic(), broker + ":" + m.getQueueId(), String.valueOf(m.getQueueOffset()), m.getTags(),
            Objects.toString(m.getKeys(), ""), m.getUserProperty("binrelay.seq"), m.getUserProperty("binrelay.pipeline"), m.getMsgId(),
            Base64.getEncoder().encodeToString(m.getBody()));
    }
}
