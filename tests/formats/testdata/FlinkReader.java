import java.nio.file.*;
import java.util.*;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.*;
import org.apache.flink.table.factories.*;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.*;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.types.utils.TypeConversions;

/** Usage: FlinkReader IN OUT ROWTYPE format=NAME [NAME.option=VALUE...]. Writes each row as a JSON array: its kind, then its fields. */
public class FlinkReader {
    public static void main(String[] args) throws Exception {
        ClassLoader loader = FlinkReader.class.getClassLoader();
        RowType type = (RowType) LogicalTypeParser.parse(args[2], loader);
        String format = args[3].substring("format=".length());
        Configuration options = new Configuration();
        for (String option : Arrays.copyOfRange(args, 4, args.length)) {
            String[] pair = option.substring(format.length() + 1).split("=");
            options.setString(pair[0], pair[1]);
        }
        DeserializationSchema<RowData> schema = FactoryUtil.discoverFactory(loader, DeserializationFormatFactory.class, format)
            .createDecodingFormat(null, options).createRuntimeDecoder(new Planner(), TypeConversions.fromLogicalToDataType(type));
        schema.open(null);

        List<RowData> rows = new ArrayList<>();
        for (String line : Files.readAllLines(Path.of(args[0]))) {
            schema.deserialize(line.isEmpty() ? null : Base64.getDecoder().decode(line), new ListCollector<>(rows));
        }
        List<String> lines = new ArrayList<>();
        for (RowData row : rows) {
            List<String> fields = new ArrayList<>(List.of(row.getRowKind().shortString()));
            for (int i = 0; i < type.getFieldCount(); i++) {
                fields.add(show(RowData.createFieldGetter(type.getTypeAt(i), i).getFieldOrNull(row)));
            }
            lines.add(new ObjectMapper().writeValueAsString(fields));
        }
        Files.write(Path.of(args[1]), lines);
    }

    static String show(Object value) {
        if (value instanceof byte[] bytes) {
            return HexFormat.of().withUpperCase().formatHex(bytes);
        }
        if (value instanceof GenericArrayData array) {
            return String.join(",", Arrays.stream(array.toObjectArray()).map(Object::toString).toList());
        }
        if (value instanceof TimestampData time) {
            return String.format("%1$tF %1$tT.%2$06d", time.toLocalDateTime(), time.toLocalDateTime().getNano() / 1000);
        }
        return value == null ? "NULL" : value.toString();
    }

    /** A deserializer asks the planner only for what it reports back, not for what it reads with. */
    static class Planner implements DynamicTableSource.Context {
        public <T> TypeInformation<T> createTypeInformation(DataType type) { return createTypeInformation(type.getLogicalType()); }
        @SuppressWarnings("unchecked")
        public <T> TypeInformation<T> createTypeInformation(LogicalType type) { return (TypeInformation<T>) TypeInformation.of(RowData.class); }
        public DynamicTableSource.DataStructureConverter createDataStructureConverter(DataType type) { return null; }
    }
}
