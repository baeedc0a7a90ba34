// Package status_test does what an operator does: it installs binrelay, looks at
// running, stuck and stopped pipelines, and reloads them.
package status_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"binrelay/infra/status"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

const patience = 90 * time.Second

func newFixture(t *testing.T) *fixture.Pipeline {
	t.Helper()
	t.Parallel()
	return fixtureOn(t, rig.SharedMySQL(t, rig.MySQL84))
}

// fixtureOn captures the table a of a new database, which also has b.
func fixtureOn(t *testing.T, mysql *rig.MySQL) *fixture.Pipeline {
	t.Helper()
	f := fixture.On(t, mysql)
	f.Exec("CREATE TABLE a (id int PRIMARY KEY, note text)", "CREATE TABLE b LIKE a")
	f.Configure(`tables: {include: ['DB\.a']}`)
	return f
}

// awaitStatusText waits, since a process tells its state a moment after it has changed.
func awaitStatusText(f *fixture.Pipeline, words ...string) {
	f.T.Helper()
	var text string
	missing := func(word string) bool { return !strings.Contains(text, f.Expand(word)) }
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if text = f.Call("status").Stdout; !slices.ContainsFunc(words, missing) {
			break
		}
	}
	f.WantText(text, words...)
}

// awaitStatus calls the command until its report satisfies the condition.
func awaitStatus(t *testing.T, p *rig.Pipeline, what string, condition func(status.Report) bool) status.Report {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		result := p.Call("status", "--json", "--topics")
		var reports []status.Report
		if err := json.Unmarshal([]byte(result.Stdout), &reports); err != nil || len(reports) != 1 {
			t.Fatalf("%v in %+v", err, result)
		}
		if condition(reports[0]) {
			return reports[0]
		} else if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s; the report is %s", what, result.Stdout)
		}
	}
}

func level(r status.Report) bool {
	return r.State == status.Running && r.Lag != nil && r.Lag.Seconds == 0
}

// metrics returns a process's series by name, each with its last value.
func metrics(p *rig.Process) map[string]float64 {
	values := map[string]float64{}
	_, page := p.Get("/metrics")
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); fields[0] != "#" {
			name, _, _ := strings.Cut(fields[0], "{")
			values[name], _ = strconv.ParseFloat(fields[len(fields)-1], 64)
		}
	}
	return values
}

func await(t *testing.T, p *rig.Process, what string, condition func() bool) {
	t.Helper()
	assert.NoError(t, p.Await(patience, func() error {
		if condition() {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
		return fmt.Errorf("waited in vain for %s", what)
	}))
}

func awaitLag(t *testing.T, p *rig.Process, what string, condition func(seconds float64) bool) {
	t.Helper()
	await(t, p, what, func() bool {
		seconds, known := metrics(p)["binrelay_lag_seconds"]
		return known && condition(seconds)
	})
}

func none(seconds float64) bool { return seconds == 0 }

// keepWriting runs the statement with rising numbers, until stop returns how many.
func keepWriting(t *testing.T, session *rig.Session, statement string) (stop func() int) {
	quit, count := make(chan struct{}), make(chan int)
	go func() {
		for n := 1; ; n++ {
			if err := session.Try(fmt.Sprintf(statement, n)); err != nil {
				t.Error(err)
			}
			select {
			case <-quit:
				count <- n
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	stop = sync.OnceValue(func() int { close(quit); return <-count })
	t.Cleanup(func() { stop() })
	return stop
}
