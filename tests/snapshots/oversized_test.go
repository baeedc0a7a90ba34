package snapshots_test

import (
	"fmt"
	"testing"

	"binrelay/shared/catalog"
)

func TestARowThatGrowsTooLargeFailsOnlyItsSnapshot(t *testing.T) {
	for name, test := range map[string]struct {
		settings, value, limit string
		served                 bool
	}{
		"once encoded":   {"messages: {max_bytes: 8KiB}", "REPEAT(x'00', 5000)", "messages.max_bytes", false},
		"for a function": {"functions: {max_body: 16KiB}", "REPEAT('x', 20000)", "functions.max_body", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := onOneServer(t)
			fill(s, "t", 10)
			s.Exec("CREATE TABLE large (id int PRIMARY KEY, body blob)")
			s.Exec("INSERT INTO large VALUES (1, 'a'), (2, " + test.value + ")")
			s.Configure(test.settings)
			if test.served {
				s.Configure(fmt.Sprintf("functions: {route_url: 'http://%s/route'}", s.Start("serve").Addr))
			}
			s.Relay = s.Start()
			s.WantText(callSnapshot(s, 1, "--all").Stdout, qualified(s, "large")+": failed: ", `"id":"2"`, test.limit, qualified(s, "t")+": done, 10 rows")
			s.Exec("INSERT INTO large VALUES (3, 'live')")
			s.CatchUp(s.Relay)
			if status, sent := statusOf(s, "large"), messagesOf(s, "large"); status.State != catalog.SnapshotFailed || status.Rows != 0 || len(sent) != 1 {
				t.Errorf("%d messages, and the snapshot is %+v", len(sent), status)
			}
		})
	}
}
