import com.alibaba.fastjson2.JSON;
import com.alibaba.otter.canal.client.CanalMessageDeserializer;
import com.alibaba.otter.canal.protocol.CanalEntry.*;
import com.google.protobuf.Message;
import java.nio.file.*;
import java.util.*;

/** Usage: CanalReader IN OUT. Writes each packet as a JSON array, with an object for each of its rows and statements. */
public class CanalReader {
    public static void main(String[] args) throws Exception {
        List<String> lines = new ArrayList<>();
        for (String line : Files.readAllLines(Path.of(args[0]))) {
            List<Object> items = new ArrayList<>();
            for (Entry entry : CanalMessageDeserializer.deserializer(Base64.getDecoder().decode(line)).getEntries()) {
                if (entry.getEntryType() != EntryType.ROWDATA) {
                    continue;
                }
                RowChange change = RowChange.parseFrom(entry.getStoreValue());
                Map<String, Object> header = scalars(entry.getHeader());
                entry.getHeader().getPropsList().forEach(pair -> header.put(pair.getKey(), pair.getValue()));
                for (RowData row : change.getIsDdl() ? List.of(RowData.getDefaultInstance()) : change.getRowDatasList()) {
                    items.add(Map.of("header", header, "change", scalars(change),
                        "before", byName(row.getBeforeColumnsList()), "after", byName(row.getAfterColumnsList())));
                }
            }
            lines.add(JSON.toJSONString(items));
        }
        Files.write(Path.of(args[1]), lines);
    }

    static Map<String, Object> byName(List<Column> columns) {
        Map<String, Object> named = new LinkedHashMap<>();
        columns.forEach(column -> named.put(column.getName(), scalars(column)));
        return named;
    }

    static Map<String, Object> scalars(Message message) {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (var field : message.getDescriptorForType().getFields()) {
            if (!field.isRepeated()) {
                fields.put(field.getName(), message.getField(field).toString());
            }
        }
        return fields;
    }
}
