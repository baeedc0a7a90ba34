// Package functions_test runs the binary as HTTP functions, between real servers.
package functions_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

const (
	token    = fixture.Secret
	patience = 90 * time.Second
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

func newFixture(t *testing.T) *fixture.Pipeline {
	t.Helper()
	t.Parallel()
	f := fixture.New(t)
	f.Configure("functions: {token: " + token + "}")
	return f
}

func newPipeline(f *fixture.Pipeline) *rig.Pipeline {
	p := rig.NewPipeline(f.T, rig.SharedMySQL(f.T, rig.MySQL84), f.Kafka, f.Redis)
	p.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, functions: {token: %s}}`, f.DB, token))
	return p
}

// serve starts functions that can reach neither MySQL nor Redis.
func serve(f *fixture.Pipeline, names ...string) *rig.Process {
	f.T.Helper()
	f.Env = []string{"BINRELAY_MYSQL_ADDRESS=" + rig.FreeAddr(f.T), "BINRELAY_REDIS_URL=redis://" + rig.FreeAddr(f.T)}
	defer func() { f.Env = nil }()
	return f.Start(append([]string{"serve"}, names...)...)
}

// callAt points the relays that start from now on at both functions under a URL.
func callAt(f *fixture.Pipeline, url string) {
	f.Configure(fmt.Sprintf("functions: {route_url: %[1]s/route, ddl_url: %[1]s/ddl}", url))
}

// wantNothingMade checks that Kafka has none of the pipeline's topics, not even those of its state.
func wantNothingMade(f *fixture.Pipeline) {
	f.T.Helper()
	for _, prefix := range []string{f.Prefix, "_binrelay." + f.Name} {
		if topics := f.Kafka.Topics(f.T, prefix); len(topics) > 0 {
			f.T.Errorf("Kafka has the topics %v", topics)
		}
	}
}

func wantText(t testing.TB, text string, words ...string) {
	t.Helper()
	assert.Contains(t, text, words...)
	if strings.Contains(text, token) {
		t.Errorf("the token shows in:\n%s", text)
	}
}
