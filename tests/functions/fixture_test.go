// Package functions_test runs the binary as HTTP functions, between real servers.
package functions_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"binrelay/tests/rig"
)

const (
	token    = "hunter2"
	patience = 90 * time.Second
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

// fixture is a pipeline that captures the database in which its session works.
type fixture struct {
	*rig.Pipeline
	*rig.Session
	t        *testing.T
	kafka    *rig.Kafka
	redis    *rig.Redis
	database string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	mysql := rig.SharedMySQL(t, rig.MySQL84)
	f := &fixture{Session: mysql.Session(t), t: t, kafka: rig.SharedKafka(t), redis: rig.SharedRedis(t), database: rig.Unique("db")}
	f.Exec("CREATE DATABASE " + f.database)
	f.Exec("USE " + f.database)
	f.Pipeline = f.newPipeline()
	return f
}

func (f *fixture) newPipeline() *rig.Pipeline {
	p := rig.NewPipeline(f.t, rig.SharedMySQL(f.t, rig.MySQL84), f.kafka, f.redis)
	p.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, functions: {token: %s}}`, f.database, token))
	return p
}

// serve starts functions that can reach neither MySQL nor Redis.
func (f *fixture) serve(names ...string) *rig.Process {
	f.t.Helper()
	f.Env = []string{"BINRELAY_MYSQL_ADDRESS=" + rig.FreeAddr(f.t), "BINRELAY_REDIS_URL=redis://" + rig.FreeAddr(f.t)}
	defer func() { f.Env = nil }()
	return f.Start(append([]string{"serve"}, names...)...)
}

// callAt points the relays that start from now on at both functions under a URL.
func (f *fixture) callAt(url string) {
	f.Configure(fmt.Sprintf("functions: {route_url: %[1]s/route, ddl_url: %[1]s/ddl}", url))
}

// wantStop runs a relay until it fails with a message that has all the words.
func (f *fixture) wantStop(words ...string) {
	f.t.Helper()
	result := f.Call("run")
	if _, last, _ := strings.Cut("\n"+result.Stderr, "\nbinrelay: "); result.Code == 1 {
		wantText(f.t, last, words...)
	} else {
		f.t.Errorf("exit status %d, want 1:\n%s", result.Code, result.Stderr)
	}
}

// wantNothingMade checks that Kafka has none of the pipeline's topics, not even those of its state.
func (f *fixture) wantNothingMade() {
	f.t.Helper()
	for _, prefix := range []string{f.Prefix, "_binrelay." + f.Name} {
		if topics := f.kafka.Topics(f.t, prefix); len(topics) > 0 {
			f.t.Errorf("Kafka has the topics %v", topics)
		}
	}
}

func wantText(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
	if strings.Contains(text, token) {
		t.Errorf("the token shows in:\n%s", text)
	}
}

func logHas(process *rig.Process, text string) error {
	if !strings.Contains(process.Log(), text) {
		return fmt.Errorf("the log lacks %q", text)
	}
	return nil
}
