package formats

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
)

const noRegistry = "http://127.0.0.1:1"

func admitPeers(f *fixture.Pipeline) {
	f.Exec("SET sql_log_bin = 0", fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED BY '%s'", peers.User, peers.Password),
		"GRANT ALL ON *.* TO "+peers.User, "SET sql_log_bin = 1")
}

func TestDebeziumsSinkCopiesEveryType(t *testing.T) {
	rig.Thorough(t)
	f := withFormat(t, withSchemas, noRegistry)
	admitPeers(f)
	// The sink adds columns, but changes none, so the target has the later types from the start.
	// Its name is unique on the server, lest the sink find the columns of a namesake in another database.
	f.Exec(everyType, "CREATE DATABASE DB_copy", "CREATE TABLE DB_copy.DB LIKE t",
		"ALTER TABLE DB_copy.DB MODIFY s bigint, MODIFY e enum('new','paid','sent'), MODIFY money decimal(14,4)")
	f.Configure("topics: {partitions: 1}")
	f.Begin()
	f.Exec(everyValue...)
	f.Exec(everydayAlters...)
	f.Exec("ALTER TABLE t MODIFY money decimal(14,4)", "INSERT INTO t (id, n, money) VALUES (9, 9, 1.2345)")
	f.RelayAll()
	sink := peers.StartJDBCSink(t, f.MySQL, f.Kafka, f.Topic("DB.t"), f.DB+"_copy", f.DB)
	sink.WaitFor("the last row", func() bool { return f.Value("SELECT COUNT(*) FROM DB_copy.DB WHERE id = 9") == "1" })
	f.Exec("RENAME TABLE DB_copy.DB TO DB_copy.t")
	wantCopied(f, "t")
}

func TestConfluentsPythonClientReadsTheAvro(t *testing.T) {
	rig.Thorough(t)
	f := withFormat(t, asAvro, noRegistry)
	registry := rig.SharedRegistry(t)
	f.Configure("registry: {url: '" + registry.URL + "'}")
	f.Begin()
	f.Exec(everyType)
	f.Exec(everyValue...)
	f.Exec(everydayAlters[:2]...)
	f.RelayAll()
	var lines []byte
	for _, record := range rig.InSequence(f.Records()) {
		lines = fmt.Appendf(lines, "%s,%s,%s\n", record.Topic, base64.StdEncoding.EncodeToString(record.Key), base64.StdEncoding.EncodeToString(record.Value))
	}
	in := filepath.Join(t.TempDir(), "in")
	assert.NoError(t, os.WriteFile(in, lines, 0o600))
	python, err := install.Python(t.Context(), "confluent-python")
	assert.NoError(t, err)
	out, err := python.Run(t.Context(), "-W", "ignore", "testdata/read_avro.py", registry.URL, in)
	assert.NoError(t, err)
	assert.Lines(t, strings.Split(strings.TrimSpace(out), "\n"),
		"1 c id=1 t=-128 tu=255 s=-32768 su=65535 m=-8388608 iu=4294967295 b=-9223372036854775808 bu=18446744073709551615 "+
			"wide=-99999999999999999999999999999999999.999999999999999999999999999999 money=100.10 f=0.10000000149011612 d=-1.5e+300 b1=True b13=0110 b64=0500000000000000 "+
			"y=2024 day=-1 t6=86399000001 dt=1709175845000 dt3=1704164645100 dt6=-1 ts=2025-07-18T20:25:10.120Z "+
			`c=ab v=quote " slash \ 界 😀 tx= bn=41420000 vb=00ff8000 bl=c328fffe e=paid st=a,c j=[true] `+
			"p=(x=1.5 y=-2.0 wkb=0101000000000000000000f83f00000000000000c0) "+
			"g=(wkb=010200000002000000000000000000000000000000000000000000000000001040000000000000f03f srid=3857) preset=1",
		"2 c id=2", "3 c id=3 preset=3", "4 c id=4 preset=4", "3 u id=3 money=-1.28 preset=3",
		"4 d id=4 preset=4", "4 tombstone", "5 c id=5 preset=4", "5 d id=5 preset=4", "5 tombstone",
		"6 c id=6 s=1099511627776 e=sent preset=7 n=6")
}

// The declarations are those of docs/schemas.md.
func TestFlinkReadsTheAvro(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	registry, columns := rig.SharedRegistry(t), slices.Clone(consumedColumns)
	for i, c := range columns {
		switch c.name {
		case "clock":
			columns[i].flink, columns[i].selector = "BIGINT", "TIME_TO_SEC(?) * 1000000"
		case "at":
			columns[i].flink, columns[i].selector = "BIGINT", "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', ?)"
		case "stamp":
			columns[i].flink, columns[i].selector = "STRING", "CONCAT(REPLACE(?, ' ', 'T'), 'Z')"
		}
	}
	// It is invisible, so that the rows need no value for it.
	columns = append(columns, consumed{"millis", "datetime(3) DEFAULT '2024-01-02 03:04:05.678' INVISIBLE", "TIMESTAMP(3)", moment})
	records, want := produce(t, asAvro+"\nregistry: {url: '"+registry.URL+"'}", columns)
	rowType := "ROW<" + listed(columns, func(c consumed) string { return "`" + c.name + "` " + c.flink }) + ">"
	table := changelog{}
	for _, line := range throughJava(t, "flink-avro", "FlinkReader", records, rowType, "format=debezium-avro-confluent", "debezium-avro-confluent.url="+registry.URL) {
		var fields []string
		assert.NoError(t, json.Unmarshal([]byte(line), &fields))
		table.apply(t, fields[0][0] == '+', fields[1:])
	}
	assert.Lines(t, slices.Sorted(maps.Keys(table)), want...)
}
