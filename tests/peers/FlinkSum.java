import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;

/** Runs a CREATE TABLE and then a query, and prints each new result of the query. */
public class FlinkSum {
    public static void main(String[] args) throws Exception {
        Configuration settings = new Configuration();
        settings.setString("parallelism.default", "1");
        for (String address : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host"}) {
            settings.setString(address, "127.0.0.1");
        }
        settings.setString("heartbeat.timeout", "5 min");
        settings.setString("pekko.ask.timeout", "5 min");
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.newInstance().inStreamingMode().withConfiguration(settings).build());
        tables.executeSql(args[0]);
        try (CloseableIterator<Row> results = tables.executeSql(args[1]).collect()) {
            while (results.hasNext()) {
                Row row = results.next();
                if (row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER) {
                    System.out.println("result: " + row.getField(0) + " " + row.getField(1));
                }
            }
        }
    }
}
