import io.apicurio.registry.utils.converter.avro.AvroData;
import java.io.ByteArrayOutputStream;
import java.nio.file.*;
import java.util.*;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;

/** Usage: AvroConverter IN OUT. Converts Connect's JSON with schemas as a worker's Avro converter would. Writes the Avro in base64, a space and its schema. */
public class AvroConverter {
    public static void main(String[] args) throws Exception {
        JsonConverter json = new JsonConverter();
        json.configure(Map.of(), false);
        AvroData avro = new AvroData(100);
        List<String> lines = new ArrayList<>();
        for (String line : Files.readAllLines(Path.of(args[0]))) {
            if (line.isEmpty()) {
                lines.add("tombstone");
                continue;
            }
            SchemaAndValue data = json.toConnectData("topic", Base64.getDecoder().decode(line));
            Schema schema = avro.fromConnectSchema(data.schema());
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            Encoder encoder = EncoderFactory.get().directBinaryEncoder(bytes, null);
            new GenericDatumWriter<Object>(schema).write(avro.fromConnectData(data.schema(), data.value()), encoder);
            lines.add(Base64.getEncoder().encodeToString(bytes.toByteArray()) + " " + schema);
        }
        Files.write(Path.of(args[1]), lines);
    }
}
