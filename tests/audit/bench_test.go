package audit_test

import (
	"fmt"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// BenchmarkAudit times the whole command on 2,000 pinned topics, each with a
// message. All are idle and undersized, so that the safeguards have work too.
func BenchmarkAudit(b *testing.B) {
	const topics = 2000
	s := newAuditedOn(b, rig.SharedMySQL(b, rig.MariaDB))
	s.Binary = rig.ReleaseBinary(b)
	s.Configure("topics: {partitions: 1}")
	for i := 1; i < topics; i++ {
		s.SQL.Exec(fmt.Sprintf("CREATE TABLE %s.t%d (id int PRIMARY KEY) ENGINE=MEMORY", s.Name, i))
	}
	s.Start()
	for i := 1; i < topics; i++ {
		s.SQL.Exec(fmt.Sprintf("INSERT INTO %s.t%d VALUES (1)", s.Name, i))
	}
	s.send(s.orders)
	s.commit(rig.Unique("g"), s.orders)
	s.Configure("{topics: {partitions: 2}, audit: {idle_after: 1ms}}")
	for b.Loop() {
		assert.Equal(b, len(s.audit()), 2*topics)
	}
}
