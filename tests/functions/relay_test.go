package functions_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// ownFields are those in which two pipelines' messages about one change may differ.
var ownFields = regexp.MustCompile(`"(id|ts|ddl)":\d+`)

func describe(p *rig.Pipeline) (lines []string) {
	for _, r := range p.Records() {
		line := fmt.Sprintf("%s %d %s %s", strings.TrimPrefix(r.Topic, p.Prefix), r.Partition, r.Key, r.Value)
		lines = append(lines, ownFields.ReplaceAllString(line, ""))
	}
	return lines
}

func TestFunctionsWriteWhatTheRelayItselfWould(t *testing.T) {
	f := newFixture(t)
	local := newPipeline(f)
	route, ddl := serve(f, "route"), serve(f, "ddl")
	f.Configure(fmt.Sprintf("functions: {route_url: http://%s/route, ddl_url: http://%s/ddl}", route.Addr, ddl.Addr))
	f.Exec("CREATE TABLE early (id int PRIMARY KEY)")
	relay, localRelay := f.Start(), local.Start()
	for _, statement := range []string{
		"INSERT INTO early VALUES (1), (2), (3)",
		"CREATE TABLE t (k varbinary(8) PRIMARY KEY, n decimal(9,2), f double, z int(4) zerofill, y year, bits bit(9), e enum('é'), s set('a','b'), j json, w text)",
		`INSERT INTO t VALUES (x'ff00', -1.5, -1e-30, 7, 0, 300, 'é', 'a,b', '{"a": [1]}', '表 <&>'), ('', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '')`,
		"UPDATE t SET k = CONCAT(k, 'x')",
		"ALTER TABLE t DROP j, ADD at timestamp(3) NULL",
		"UPDATE t SET at = '2024-01-02 03:04:05.678'",
		"DELETE FROM early WHERE id > 1",
		"DROP TABLE t",
	} {
		f.Exec(statement)
	}
	f.CatchUp(relay)
	local.CatchUp(localRelay)
	if got, want := describe(f.Pipeline), describe(local); !slices.Equal(got, want) || len(got) != 16 {
		t.Errorf("through the functions:\n%s\nin one process:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	for function, process := range map[string]*rig.Process{"route": route, "ddl": ddl} {
		if process.Metric(`binrelay_function_call_seconds_count{function="`+function+`",status="200"}`) == 0 {
			t.Errorf("%s was not called", function)
		}
	}
}

func TestRelayWaitsForAFunctionThatIsDown(t *testing.T) {
	f := newFixture(t)
	address := rig.FreeAddr(t)
	callAt(f, "http://"+address)
	relay := f.Launch()
	relay.AwaitLog("no answer from the function at "+address, 1)
	_, health := relay.Get("/healthz")
	wantText(t, health, "retrying", "functions.route_url")
	_, port, _ := strings.Cut(address, ":")
	f.Env = []string{"PORT=" + port}
	f.Launch("serve")
	assert.NoError(t, relay.AwaitReady())
}

func TestRelayAndFunctionThatDisagreeRefuseToWorkTogether(t *testing.T) {
	f := newFixture(t)
	function := serve(f)
	callAt(f, "http://"+function.Addr)
	for setting, words := range map[string][]string{
		"TOPICS_PARTITIONS=4":                                  {"412", "rules", "differ, in topics;"},
		"MESSAGES_VALUES=typed":                                {"412", "differ, in messages;"},
		"FUNCTIONS_MAX_BODY=64MB":                              {"412", "functions.max_body is 64000000 at the relay"},
		"FUNCTIONS_TOKEN=" + token + "x":                       {"401", "functions.token"},
		"NAME=" + f.Name + "x":                                 {"404", "the same name"},
		"FUNCTIONS_ROUTE_URL=http://" + function.Addr:          {"404", "/route and /ddl"},
		"FUNCTIONS_ROUTE_URL=http://" + function.Addr + "/ddl": {"400", "check the URL"},
	} {
		f.Env = []string{"BINRELAY_" + setting}
		f.WantStop(words...)
	}
	wantText(t, function.Log(), "rules of the relay and of the function differ")
	wantNothingMade(f)
}

func TestRepairsAreCommittedThroughTheFunctions(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	callAt(f, "http://"+serve(f).Addr)
	relay := f.Start()
	f.Configure("audit: {idle_after: 1ms, grace: 0s}")
	rig.WaitFor(t, "the idle topic to be retired", func() bool {
		f.Call("audit", "--apply=idle")
		return len(f.Topics()) == 0
	})
	f.Exec("INSERT INTO t VALUES (1)")
	f.CatchUp(relay)
	if records := f.Records(); len(records) != 1 {
		t.Errorf("after the retirement: %q", describe(f.Pipeline))
	}
}

func TestTLS(t *testing.T) {
	f := newFixture(t)
	authority := rig.NewAuthority(t)
	identity := authority.Issue(t, "function")
	f.Configure(fmt.Sprintf("functions: {tls: {cert_file: %q, key_file: %q}}", identity.CertFile, identity.KeyFile))
	function := f.Launch("serve")
	function.AwaitLog("serving", 1)
	callAt(f, "http://"+function.Addr)
	f.WantStop("400", "check the URL")
	callAt(f, "https://"+function.Addr)
	f.WantStop("unknown authority", "functions.tls")
	f.Configure(fmt.Sprintf("functions: {tls: {ca_file: %q}}", authority.CertFile))
	f.CatchUp(f.Start())
}

func TestDispatcherCallsTheFunctionsToo(t *testing.T) {
	f := newFixture(t)
	central := rig.Unique("central")
	f.Kafka.CreateTopic(t, central, 1, nil)
	var sent []string
	client := f.Kafka.Client(t)
	for id, size := range []int{1, 20_000, 1} { // the second must travel in parts
		value := fmt.Sprintf(`{"data":[{"id":"%d","v":"%s"}],"database":%q,"isDdl":false,"pkNames":["id"],"table":"t","type":"INSERT"}`,
			id, strings.Repeat("v", size), f.DB)
		record := &kgo.Record{Topic: central, Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("x")}}}
		assert.NoError(t, client.ProduceSync(t.Context(), record).FirstErr())
		sent = append(sent, "x"+value)
	}
	f.Configure(fmt.Sprintf("{dispatch: {topic: %s}, topics: {partitions: 1}, functions: {max_body: 8KiB}}", central))
	callAt(f, "http://"+serve(f).Addr)
	f.Start("dispatch")
	rig.WaitFor(t, "the messages", func() bool { return len(f.Records()) >= len(sent) })
	if !slices.EqualFunc(f.Records(), sent, func(r rig.Record, want string) bool { return r.Headers["trace"]+string(r.Value) == want }) {
		t.Errorf("got %.200q", describe(f.Pipeline))
	}
}
