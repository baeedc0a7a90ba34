package copies_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/rig"
)

type sample struct {
	columnType string
	values     []string
}

func samples(version rig.Version) []sample {
	all := []sample{
		{"tinyint", []string{"-128", "127"}}, {"smallint unsigned", []string{"65535"}}, {"mediumint", []string{"-8388608"}},
		{"int(7) zerofill", []string{"5"}}, {"bigint", []string{"-9223372036854775808", "9223372036854775807"}},
		{"bigint unsigned", []string{"18446744073709551615", "0"}}, {"bool", []string{"TRUE", "5"}},
		{"decimal(65,30)", []string{"-12345678901234567890123456789012345.123456789012345678901234567891", "0"}}, {"decimal(6,2)", []string{"99", "-0.01"}},
		{"float", []string{"3.402823466e38", "1.4e-45", "0.1", "16777217"}}, {"float(7,3)", []string{"1234.567"}},
		{"double", []string{"1.7976931348623157e308", "5e-324", "0.1", "2e23"}},
		{"bit(1)", []string{"1", "0"}}, {"bit(64)", []string{"18446744073709551615", "49"}}, {"year", []string{"0", "1901", "2155", "2000"}},
		{"date", []string{"'0000-00-00'", "'2023-02-31'", "'2024-00-00'", "'9999-12-31'"}},
		{"time(6)", []string{"'-838:59:59'", "'-00:00:00.000001'", "'25:00:00.5'"}}, {"time", []string{"'12:00:00'", "'10:11:12'", "'00:00:00'"}},
		{"datetime(6)", []string{"'0000-00-00'", "'9999-12-31 23:59:59.999999'", "'2024-03-10 02:30:00'"}}, {"datetime", []string{"'1000-01-01'"}},
		{"timestamp(3) NULL", []string{"'0000-00-00'", "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999'", "'2024-11-03 05:30:00'"}},
		{"timestamp NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP", []string{"'2020-06-01 23:00:00'"}},
		{"char(5)", []string{"''", "' a'", "'😀'"}}, {"varchar(40)", []string{"'trailing  '", `'\0''\\"?%\n'`, "'NULL'"}},
		{"varchar(9) CHARSET latin1", []string{"'é€'"}}, {"varchar(9) CHARSET gbk", []string{"'世界'"}}, {"text CHARSET utf16", []string{"'😀ß'"}},
		{"tinytext", []string{"''"}}, {"mediumtext", []string{"REPEAT('界', 30000)"}}, {"longtext", []string{"'x'"}},
		{"binary(4)", []string{"x'00'", "x'ff20'"}}, {"varbinary(9)", []string{"''", "x'c3285c27'"}},
		{"tinyblob", []string{"x'80'"}}, {"blob", []string{"x'00ff'"}}, {"mediumblob", []string{"REPEAT(x'fe', 70000)"}}, {"longblob", []string{"''"}},
		{`enum('2','1','it''s','a\\b','界')`, []string{"1", "3", "4", "'none'"}}, {"set('x','2','z')", []string{"''", "7", "2"}},
		{"json", []string{`'{"a": [1, 2.5, "é\\n", null], "big": 18446744073709551615}'`, `'null'`, `'"text"'`, "'1e100'"}},
		{"geometry", []string{"ST_GeomFromText('LINESTRING(0 0, 1.5 2)')", "ST_GeomFromText('POINT(10 20)', 4326)"}},
		{"point", []string{"POINT(0.1, -2)"}}, {"polygon", []string{"ST_GeomFromText('POLYGON((0 0, 1 0, 1 1, 0 0))')"}},
		{"multipoint", []string{"ST_GeomFromText('MULTIPOINT(0 0, 1 1)')"}}, {"linestring", []string{"ST_GeomFromText('LINESTRING(0 0, 1 1)')"}},
		{"multilinestring", []string{"ST_GeomFromText('MULTILINESTRING((0 0, 1 1))')"}},
		{"multipolygon", []string{"ST_GeomFromText('MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))')"}},
		{"geometrycollection", []string{"ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 1))')"}},
	}
	if version == rig.MariaDB118 {
		all = append(all, sample{"vector(2)", []string{"VEC_FromText('[0.1, -2]')"}})
	}
	switch version {
	case rig.MariaDB, rig.MariaDB118:
		return append(all, sample{"uuid", []string{"'123e4567-e89b-12d3-a456-426655440000'"}},
			sample{"inet6", []string{"'2001:db8::'"}}, sample{"inet4", []string{"'192.0.2.0'"}})
	case rig.MySQL96:
		return append(all, sample{"vector(2)", []string{"STRING_TO_VECTOR('[0.1, -2]')"}})
	default:
		return all
	}
}

// writeSamples inserts, updates and deletes them in the table keyed, and in bare, whose rows only their values can find.
func (s *copied) writeSamples(samples []sample) {
	const rows = 5
	var columns []string
	for i, sample := range samples {
		columns = append(columns, fmt.Sprintf("c%d %s", i, sample.columnType))
	}
	for table, id := range map[string]string{"keyed": "id int AUTO_INCREMENT PRIMARY KEY", "bare": "id int"} {
		s.Exec(fmt.Sprintf("CREATE TABLE %s (%s, %s)", table, id, strings.Join(columns, ", ")))
		for id := range 3 * rows {
			values := []string{fmt.Sprint(id)}
			for _, sample := range samples {
				values = append(values, append(slices.Clone(sample.values), slices.Repeat([]string{"NULL"}, rows)...)[id%rows])
			}
			s.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%s)", table, strings.Join(values, ", ")))
		}
		s.Exec("UPDATE "+table+" SET c0 = 1 WHERE id >= 5", "UPDATE "+table+" SET id = id + 100 WHERE id >= 8", "DELETE FROM "+table+" WHERE id >= 110")
	}
}

func TestEveryTypeInThreeTimeZones(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"canal": "", "typed and packed": "messages: {values: typed, pack: true}", "protobuf": "messages: {format: canal-protobuf}",
	} {
		t.Run(name, func(t *testing.T) {
			onEachVersion(t, settings, func(s *copied) {
				if settings != "" && s.MySQL.Version != rig.Versions()[0] {
					rig.Thorough(s.T)
				}
				s.withTarget("").start().writeSamples(samples(s.MySQL.Version))
				s.apply(0)
				s.wantEqual("keyed", "bare")
				s.verify(0)
			})
		})
	}
}

func TestEveryTypeOfKeyFindsItsRow(t *testing.T) {
	t.Parallel()
	onEachVersion(t, "topics: {rules: [{tables: '.*', topic: all}]}", func(s *copied) {
		s.withTarget("").start().Exec("CREATE TABLE nulls (c int)", "INSERT INTO nulls VALUES (NULL), (NULL), (NULL)", "DELETE FROM nulls LIMIT 1")
		tables := []string{"nulls"}
		unfit := regexp.MustCompile(`text|blob|json|geom|point|polygon|line|vector|CURRENT`)
		fit := slices.DeleteFunc(samples(s.MySQL.Version), func(c sample) bool { return unfit.MatchString(c.columnType) })
		for some := range slices.Chunk(fit, 6) {
			var names, columns []string
			for i, sample := range some {
				names, columns = append(names, fmt.Sprint("c", i)), append(columns, fmt.Sprint("c", i, " ", strings.TrimSuffix(sample.columnType, " NULL"), " NOT NULL"))
			}
			table := fmt.Sprint("t", len(tables))
			s.Exec(fmt.Sprintf("CREATE TABLE %s (%s, id int, n int, PRIMARY KEY (%s, id), UNIQUE (n))", table, strings.Join(columns, ", "), strings.Join(names, ", ")))
			for id := range 8 {
				var values []string
				for _, sample := range some {
					values = append(values, sample.values[id%4%len(sample.values)])
				}
				s.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%s, %d, %[3]d)", table, strings.Join(values, ", "), id))
			}
			s.Exec("UPDATE "+table+" SET n = n + 10", "DELETE FROM "+table+" WHERE id < 4")
			tables = append(tables, table)
		}
		s.apply(0)
		s.wantEqual(tables...)
	})
}

func TestMaxwellIsAppliedWhereItCarriesTheValues(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "messages: {format: maxwell, maxwell: {ddl: true}}").withTarget("").start()
	lossy := func(sample sample) bool {
		return slices.ContainsFunc([]string{"enum", "json", "geom", "point", "polygon", "line"}, func(kind string) bool { return strings.Contains(sample.columnType, kind) })
	}
	s.writeSamples(slices.DeleteFunc(samples(s.MySQL.Version), lossy))
	s.apply(0)
	s.wantEqual("keyed", "bare")

	s.Exec("DROP TABLE keyed, bare")
	s.writeSamples(samples(s.MySQL.Version))
	s.WantText(s.apply(1), "cannot carry", "apply.accept_lossy_columns")
	s.verify(0)
}

func TestDebeziumIsVerifiedButNotApplied(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "messages: {format: debezium}").withTarget("").start()
	s.writeSamples(samples(s.MySQL.Version))
	s.verify(0)
	s.unlogged("UPDATE keyed SET c8 = 99.01, c21 = c21 WHERE id = 0")
	s.wantFindings(s.verify(3)["keyed"], "different 0 [c8] 1")
	if result := s.Call("apply"); result.Code != 2 || !strings.Contains(result.Stderr, "debezium") {
		t.Errorf("apply gives %+v", result)
	}
}

func TestTheRepeatedHourIsNotGuessed(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "mysql: {time_zone: America/New_York}").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY, at timestamp NULL)",
		"INSERT INTO t VALUES (1, '2024-03-10 07:00:00'), (2, '2024-11-03 04:59:59'), (3, '2024-11-03 07:00:00'), (4, '2024-11-03 06:30:00')")
	s.WantText(s.apply(1), "showed twice", "apply.repeated_hour")
	s.wantInTarget("SELECT id FROM t", "1", "2", "3")
	s.Configure("apply: {repeated_hour: later}")
	s.apply(0)
	s.wantEqual("t")
}
