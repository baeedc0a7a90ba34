package audit_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"binrelay/jobs/audit"
	"binrelay/shared/config"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// The audits here are processes of their own, as a CronJob's are, and the relay's schedule is off.
func TestAJobRetiresADroppedTableAndTheRelayExportsIt(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	first, second := s.createTable("first"), s.createTable("second")
	relay := s.Start()
	exports := func(series, labels string, want int) {
		t.Helper()
		line := fmt.Sprintf("%s{%spipeline=%q} %d\n", series, labels, s.Name, want)
		rig.WaitFor(t, line, func() bool {
			_, page := relay.Get("/metrics")
			return strings.Contains(page, line)
		})
	}
	s.SQL.Exec("DROP TABLE " + first + ", " + second)
	s.Configure("audit: {grace: 0s}")
	s.until(config.Dropped, second, says(audit.Flag, "dropped at"), "--apply")
	exports("binrelay_audit_findings", `kind="dropped",`, 2)
	assert.Equal(t, relay.Metric(`binrelay_audit_last_success_timestamp_seconds{pipeline="`+s.Name+`"}`) > 0, true)

	s.until(config.Dropped, first, repaired, "--apply=dropped", "--topic", regexp.QuoteMeta(first))
	assert.Equal(t, s.partitions(first), 0)
	assert.Equal(t, s.partitions(second), 2)
	exports("binrelay_audit_findings", `kind="dropped",`, 1)
	exports("binrelay_audit_steps_total", `action="delete",`, 1)
	s.WantText(s.Call("status").Stdout, "findings: 1")
	s.Run("audit --topic nothing", 0, "matches none")
	s.Run("audit --topic (", 2, "--topic")

	s.Env = append(s.Env, "BINRELAY_MYSQL_USER=nobody")
	s.WantExit(1, "audit")
	exports("binrelay_audit_failures_total", "", 1)
	exports("binrelay_audit_findings", `kind="dropped",`, 1)
}
