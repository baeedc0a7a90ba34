package rows_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

type family func(*rand.Rand) []sample

// roundTrip makes a table of the families' types, in random order, and
// verifies inserts, updates and deletes of their limits and of random values.
func (s *server) roundTrip(name, options string, families ...family) *table {
	const rowCount = 60
	var samples []sample
	for _, f := range families {
		samples = append(samples, f(s.random)...)
	}
	s.random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	columns := []string{"id int PRIMARY KEY"}
	for i, sample := range samples {
		columns = append(columns, fmt.Sprintf("c%d %s", i, sample.columnType))
	}
	tb := s.createTable(name, "("+strings.Join(columns, ", ")+") "+options)
	tuples := make([]string, rowCount)
	for id := range tuples {
		tuples[id] = fmt.Sprintf("(%d, %s)", id, strings.Join(s.values(samples, id), ", "))
	}
	s.Exec("INSERT INTO " + name + " VALUES " + strings.Join(tuples, ", "))
	tb.verify()
	s.Exec(fmt.Sprintf("UPDATE %s SET id = id + %d, c0 = %s WHERE id %% 2 = 0", name, rowCount, samples[0].random(s.random)))
	s.Exec("DELETE FROM " + name + " WHERE id % 3 = 0")
	tb.verify()
	return tb
}

func (s *server) values(samples []sample, row int) []string {
	values := make([]string, len(samples))
	for i, sample := range samples {
		switch {
		case row < len(sample.limits):
			values[i] = sample.limits[row]
		case s.random.IntN(8) == 0:
			values[i] = "NULL"
		default:
			values[i] = sample.random(s.random)
		}
	}
	return values
}

// checkDescription holds what full metadata alone gives against the server's definition.
func (tb *table) checkDescription() {
	if !tb.fullMetadata {
		return
	}
	def, err := tb.tableMap.Resolve(nil)
	assert.NoError(tb.t, err)
	if len(def.Columns) != len(tb.def.Columns) || !slices.Equal(def.PrimaryKey, tb.def.PrimaryKey) {
		tb.t.Fatalf("described as %+v, not %+v", def, tb.def)
	}
	for i, column := range def.Columns {
		if !reflect.DeepEqual(column, tb.def.Columns[i]) {
			tb.t.Errorf("described as %+v, not %+v", column, tb.def.Columns[i])
		}
	}
}

// checkNeedsDefinition expects the table map alone to be refused.
func (tb *table) checkNeedsDefinition(reason string) {
	if !tb.fullMetadata {
		reason = "binlog_row_metadata"
	}
	if _, err := tb.tableMap.Resolve(nil); err == nil || !strings.Contains(err.Error(), reason) {
		tb.t.Errorf("without a definition: %v, want an error that names %s", err, reason)
	}
}

func TestEveryType(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		families := []family{numberSamples, temporalSamples, stringSamples, labelSamples, spatialSamples}
		if s.version == rig.MySQL96 {
			families = append(families, vectorSamples)
		}
		s.Exec("SET innodb_strict_mode = OFF") // the widest possible row is never written
		if everything := s.roundTrip("everything", "", families...); s.version == rig.MariaDB118 {
			everything.checkNeedsDefinition("VARBINARY or VECTOR")
		} else {
			everything.checkDescription()
		}
	})
}

func TestMyISAM(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		s.roundTrip("numbers", "ENGINE=MyISAM", numberSamples).checkDescription()
	})
}

func TestPaddedChar(t *testing.T) {
	onEachServer(t, anyVersion, func(s *server) {
		tb := s.createTable("padded", "(id int(5) zerofill, a char(5), b char(5) CHARSET ucs2, c char(5) CHARSET utf32, d char(5) CHARSET latin1)")
		s.Exec("SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'")
		s.Exec("INSERT INTO padded VALUES (1, ' a', '†', '† ', 'é'), (2, '', '', '', '')")
		s.Exec("SET sql_mode = ''")
		tb.verify()
	})
}

func TestMariaDBAddresses(t *testing.T) {
	onEachServer(t, isMariaDB, func(s *server) {
		s.roundTrip("addresses", "", addressSamples).checkNeedsDefinition("INET")
	})
}

func TestMariaDBOldTemporalFormats(t *testing.T) {
	onEachServer(t, isMariaDB, func(s *server) {
		s.setGlobal("mysql56_temporal_format", "OFF")
		s.roundTrip("old", "", temporalSamples).checkNeedsDefinition("mysql56_temporal_format")
	})
}

func TestMariaDBCompression(t *testing.T) {
	onEachServer(t, isMariaDB, func(s *server) {
		s.roundTrip("bare", "", compressedSamples, spatialSamples).checkDescription()
		s.Exec("SET column_compression_zlib_wrap = ON")
		s.setGlobal("log_bin_compress", "ON")
		tb := s.roundTrip("wrapped", "", compressedSamples)
		if tb.seen[replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1] == 0 {
			s.t.Errorf("no event was compressed: %v", tb.seen)
		}
	})
}
