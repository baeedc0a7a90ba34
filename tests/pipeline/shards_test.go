package pipeline_test

import (
	"bytes"
	"fmt"
	"testing"

	"binrelay/tests/rig"
)

func TestShardsShareOneStoredDefinition(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.SharedMySQL(t, rig.MariaDB))
	column := rig.Unique("c")
	for i := range 20 {
		f.Exec(fmt.Sprintf("CREATE TABLE shard_%d (id int PRIMARY KEY, %s int)", i, column))
	}
	f.Configure(`{tables: {include: ['DB\.shard_[12]']}, topics: {partitions: 1}, messages: {ddl: none}}`)
	leader := f.Start()
	copies := 0
	for _, record := range f.Kafka.Read(t, "_binrelay."+f.Name+".catalog") {
		copies += bytes.Count(record.Value, []byte(column))
	}
	if copies != 1 {
		t.Errorf("the catalog holds the shards' definition %d times", copies)
	}

	// The standby has seen the definitions from before this ALTER.
	standby := f.Start()
	f.Exec("ALTER TABLE shard_1 CHANGE " + column + " renamed int")
	f.CatchUp(leader)
	leader.Stop()
	f.Exec("INSERT INTO shard_1 VALUES (1, 10)", "INSERT INTO shard_2 VALUES (2, 20)", "ALTER TABLE shard_2 DROP "+column)
	f.CatchUp(standby)
	f.WantMessages("INSERT shard_1 id=1 renamed=10", "INSERT shard_2 "+column+"=20 id=2")
}
