package rows_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func (tb *table) open(location *time.Location) (*database.Table, *database.Reader) {
	settings := config.MySQL{User: rig.User, Password: rig.Password, Timeout: config.Duration(time.Minute)}
	source := database.Source{Server: database.SourceAt(settings, rig.SharedMySQL(tb.t, tb.version).Addr), Zone: location}
	reader, err := source.Open(tb.t.Context())
	assert.NoError(tb.t, err)
	tb.t.Cleanup(reader.Close)
	direct, err := reader.Table(change.TableName{Database: tb.Query("SELECT DATABASE()")[0][0].String, Table: tb.name}, tb.def)
	assert.NoError(tb.t, err)
	return direct, reader
}

func (tb *table) imageOf(row change.Row) []cell {
	image := make([]cell, len(tb.def.Columns))
	for i := range image {
		text, state := row.At(i)
		image[i] = cell{string(text), state}
	}
	return image
}

// verifyDirect holds what the table reader gives against the copy from the binlog, byte for byte.
func (tb *table) verifyDirect() {
	tb.t.Helper()
	count := 0
	direct, _ := tb.open(zone)
	assert.NoError(tb.t, direct.Each(func(row change.Row) error {
		count++
		read := tb.imageOf(row)
		for i, logged := range tb.copied[read[0].text] {
			if read[i] != logged {
				return fmt.Errorf("row %s, %.60s: read %.300q, but logged %.300q", read[0].text, tb.def.Columns[i].FullType, read[i].text, logged.text)
			}
		}
		return nil
	}))
	if count != len(tb.copied) {
		tb.t.Fatalf("read %d rows of %s, but its copy has %d", count, tb.name, len(tb.copied))
	}
}

// verifyKeys reads in small chunks, which must give each row once, and then finds each by its key.
func (tb *table) verifyKeys(location *time.Location) {
	tb.t.Helper()
	direct, _ := tb.open(location)
	width := len(tb.def.Columns)
	total := len(tb.Query("SELECT 1 FROM " + tb.name))
	var cells, found change.Cells
	for chunk := (database.Chunk{}); !chunk.End && cells.Len() <= total*width; {
		var err error
		chunk, err = direct.Chunk(chunk.Last, database.Limit{Rows: 3, Bytes: 30}, &cells)
		assert.NoError(tb.t, err)
	}
	var keys [][][]byte
	ids := map[string]bool{}
	for first := 0; first < cells.Len(); first += width {
		var key [][]byte
		for _, name := range tb.def.PrimaryKey {
			text, _ := cells.At(first + tb.def.Index(name))
			key = append(key, text)
		}
		keys, ids[tb.imageOf(cells.Row(first))[0].text] = append(keys, key), true
	}
	count, err := direct.Find(keys, &found)
	assert.NoError(tb.t, err)
	if len(keys) != total || len(ids) != total || count != total {
		tb.t.Errorf("key %.60s: of %d rows chunks gave %d, %d of them distinct, and %d were found again",
			tb.def.Columns[1].FullType, total, len(keys), len(ids), count)
	}
}

func TestEveryTypeServesAsAKey(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		if s.fullMetadata {
			return
		}
		samples := slices.Concat(numberSamples(s.random)[:26], temporalSamples(s.random)[:4], temporalSamples(s.random)[19:], labelSamples(s.random), []sample{
			textSample("varchar(9)", 9), textSample("char(4) COLLATE utf8mb4_bin", 4), textSample("varchar(9) CHARSET latin1 COLLATE latin1_german2_ci", 9),
			textSample("varchar(9) CHARSET utf16", 9), textSample("varchar(9) CHARSET gbk", 9), textSample("varchar(9) CHARSET utf8", 9), textSample("text", 30),
			bytesSample("binary(3)", 3), bytesSample("varbinary(9)", 9), bytesSample("blob", 30),
			// These could be taken for dates.
			{"time", []string{"'12:00:00'", "'10:11:12'", "'100:00:00'", "'00:00:00'"}, func(r *rand.Rand) string { return "'" + randomClock(r, 24) + "'" }},
		})
		if isMariaDB(s.version) {
			samples = append(samples, addressSamples(s.random)...)
		}
		for i, kind := range samples {
			part := "k"
			if kind.columnType == "text" || kind.columnType == "blob" {
				part = "k(20)"
			}
			key := pick(s.random, part+", n", "n, "+part, part+" DESC, n")
			tb := s.createTable(fmt.Sprint("keyed", i), fmt.Sprintf("(id int, k %s, n int, PRIMARY KEY (%s))", strings.TrimSuffix(kind.columnType, " NULL"), key))
			var tuples []string
			for id := range 12 {
				tuples = append(tuples, fmt.Sprintf("(%d, %s, 0), (-1 - %[1]d, %[2]s, 1)", id, s.values([]sample{kind}, id)[0]))
			}
			s.Exec("INSERT IGNORE INTO " + tb.name + " VALUES " + strings.Join(tuples, ", "))
			tb.verifyKeys(zone)
		}
	})
}

func TestKeysThatCellsSpellAlike(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		berlin, err := time.LoadLocation("Europe/Berlin")
		assert.NoError(s.t, err)
		tb := s.createTable("repeated_hour", "(id int, k timestamp DEFAULT 0 PRIMARY KEY)")
		for id := range 12 {
			s.Exec(fmt.Sprintf("INSERT INTO repeated_hour VALUES (%d, FROM_UNIXTIME(1729983600 + %[1]d * 1200))", id))
		}
		tb.verifyKeys(berlin)
	})
}

func TestColumnsThatSelectShowsOtherwise(t *testing.T) {
	onEachServer(t, func(v rig.Version) bool { return v != rig.MySQL57 }, func(s *server) {
		tb := s.createTable("shown", "(id int, d decimal(8,2) zerofill, z decimal(4) zerofill, f float(7,3) zerofill, hidden int INVISIBLE DEFAULT 7, "+
			"v int AS (id + 1) VIRTUAL, kept int AS (id + 2) STORED)")
		s.Exec("INSERT INTO shown (id, d, z, f) VALUES (1, 0.5, 0, 1.1), (2, 120, 10, 0)")
		for _, c := range tb.newChanges() {
			tb.copied[c.after[0].text] = c.after
		}
		tb.verifyDirect()
	})
}

// A chunk that scanned from the table's start would make a snapshot quadratic.
func TestChunksSeekInTheIndex(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		if s.fullMetadata {
			return
		}
		kinds := map[string]string{
			"bigint unsigned": "id", "decimal(30,2)": "id", "double": "id", "bit(16)": "id", "varbinary(9)": "id", "enum('a','b')": "1 + id DIV 600",
			"varchar(9)": "id", "char(9) CHARSET latin1 COLLATE latin1_bin": "id", "time": "SEC_TO_TIME(id)",
			"datetime(3)": "FROM_UNIXTIME(1e9 + id)", "timestamp DEFAULT 0": "FROM_UNIXTIME(1e9 + id)",
		}
		if isMariaDB(s.version) {
			kinds["uuid"] = "UUID()"
		}
		s.Exec("CREATE TABLE ids (id int)")
		s.Exec("INSERT INTO ids VALUES (0)")
		for count := 1; count < 1000; count *= 2 {
			s.Exec(fmt.Sprintf("INSERT INTO ids SELECT id + %d FROM ids", count))
		}
		for kind, value := range kinds {
			tb := s.createTable(rig.Unique("seek"), "(id int, k "+kind+", filler int, PRIMARY KEY (k, id))")
			s.Exec("INSERT INTO " + tb.name + " SELECT id, " + value + ", 0 FROM ids")
			direct, reader := tb.open(zone)
			var cells change.Cells
			chunk, err := direct.Chunk(nil, database.Limit{Rows: 500}, &cells)
			assert.NoError(s.t, err)
			before := s.rowsRead(reader)
			_, err = direct.Chunk(chunk.Last, database.Limit{Rows: 10}, &cells)
			assert.NoError(s.t, err)
			if read := s.rowsRead(reader) - before; read > 100 {
				s.t.Errorf("a chunk of 10 rows by %s reads %d", kind, read)
			}
		}
	})
}

func (s *server) rowsRead(reader *database.Reader) (total int) {
	counters, err := reader.Query("SHOW SESSION STATUS LIKE 'Handler_read%next'")
	assert.NoError(s.t, err)
	for _, counter := range counters {
		count, err := strconv.Atoi(counter[1])
		assert.NoError(s.t, err)
		total += count
	}
	return total
}
