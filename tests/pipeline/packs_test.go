package pipeline_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/rig"
)

// A retry can end its batches elsewhere, and a repeat must still be the same message.
func TestAPackThatCanRepeatIsNeverDivided(t *testing.T) {
	mysql := rig.SharedMySQL(t, rig.MariaDB, "--binlog-row-event-max-size=16M")
	for delivery, divided := range map[string]bool{atLeastOnce: false, exactlyOnce: true} {
		t.Run(delivery, func(t *testing.T) {
			t.Parallel()
			f := fixtureOn(t, mysql)
			f.Configure(`{kafka: {delivery: ` + delivery + `}, messages: {pack: true, ddl: none}, topics: {partitions: 1}, functions: {batch: 64KiB}}`)
			f.Exec("CREATE TABLE t (id int PRIMARY KEY, v text)")
			relay := f.Start()
			f.Exec("INSERT INTO t SELECT seq, REPEAT('v', 200) FROM seq_1_to_3000")
			f.CatchUp(relay)
			records, rows := f.Records(), int64(0)
			for _, record := range records {
				rows += gjson.GetBytes(record.Value, "data.#").Int()
			}
			if rows != 3000 || len(records) > 1 != divided {
				t.Errorf("%d rows in %d messages", rows, len(records))
			}
		})
	}
}
