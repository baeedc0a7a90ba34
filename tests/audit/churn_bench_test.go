package audit_test

import (
	"fmt"
	"testing"

	"binrelay/shared/lease"
	"binrelay/tests/rig"
)

// BenchmarkChurn measures what tables that come and go on one topic leave behind: within audit.grace, and after it.
func BenchmarkChurn(b *testing.B) {
	for _, tables := range []int{500, 5000} {
		for _, grace := range []string{"7d", "1s"} {
			b.Run(fmt.Sprintf("tables=%d/grace=%s", tables, grace), func(b *testing.B) {
				for b.Loop() {
					measureChurn(b, tables, grace)
				}
			})
		}
	}
}

func measureChurn(b *testing.B, tables int, grace string) {
	s := newAuditedOn(b, rig.StartMySQL(b, rig.MariaDB, "--sync-frm=0"))
	s.Binary = rig.ReleaseBinary(b)
	s.shareTemporaryTopic()
	s.Configure("audit: {grace: " + grace + "}")
	relay := s.Start()
	s.send(s.orders)
	key := lease.Key(s.Name, "checkpoint")
	entries, bytes := len(s.entries()), s.redis.MemoryUsage(b.Context(), key, 0).Val()

	s.churn(tables)
	s.send(s.orders)
	if grace == "1s" {
		rig.WaitFor(b, "the pins to go", func() bool { return len(s.traces()) <= 2 })
	}
	b.ReportMetric(float64(len(s.entries())-entries), "entries-left")
	b.ReportMetric(float64(s.redis.MemoryUsage(b.Context(), key, 0).Val()-bytes)/1000, "redis-kB-left")
	b.ReportMetric(relay.Metric("process_resident_memory_bytes")/1e6, "resident-MB")
}
