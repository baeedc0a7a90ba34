// Package deploy_test checks the manifests under infra. It decodes each
// strictly or gives it to an API server, and runs its command lines and configuration on loopback.
package deploy_test

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"binrelay/shared/config"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// program is a run of binrelay as a manifest describes it.
type program struct {
	args []string
	env  []string
	// files holds, by path, what the manifest puts where the program can read it.
	files map[string]string
	// port is where the platform expects the program to listen, if anywhere.
	port string
	// addresses are the host:port pairs under which others reach that port.
	addresses []string
	probes    []string
}

// only returns the one program that runs a command.
func only(t *testing.T, programs []program, command string) program {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(programs), func(p program) bool { return p.args[0] != command })
	if len(found) != 1 {
		t.Fatalf("%d programs run %s", len(found), command)
	}
	return found[0]
}

// stack is a pipeline of the test's own, on which a deployment's programs run.
type stack struct {
	t      *testing.T
	name   string
	mysql  *rig.MySQL
	kafka  *rig.Kafka
	redis  *rig.Redis
	prefix string
	// asRendered says that the programs' own configuration has the test's servers, name and prefix.
	asRendered bool
}

var createShop sync.Once

func newStack(t *testing.T) *stack {
	t.Helper()
	s := &stack{t: t, name: rig.Unique("p"), mysql: rig.SharedMySQL(t, rig.MySQL84), kafka: rig.SharedKafka(t), redis: rig.SharedRedis(t)}
	s.prefix = s.name + "."
	createShop.Do(func() {
		session := s.mysql.Session(t)
		session.Exec("CREATE USER binrelay IDENTIFIED BY '" + secret + "'") // as MySQL's image does
		for statement := range strings.Lines(read(t, "docker/shop.sql")) {
			session.Exec(statement)
		}
	})
	return s
}

// secret is the value of every secret that a manifest asks for.
const secret = "0123456789abcdef0123456789abcdef"

// onLoopback overrides only what says where the servers are, and which topics are the test's.
func (s *stack) onLoopback() []string {
	if s.asRendered {
		return nil
	}
	return []string{
		"BINRELAY_NAME=" + s.name, "BINRELAY_TOPICS_PREFIX=" + s.prefix,
		"BINRELAY_MYSQL_ADDRESS=" + s.mysql.Addr, "BINRELAY_KAFKA_BROKERS=" + s.kafka.Brokers[0], "BINRELAY_REDIS_URL=" + s.redis.URL,
	}
}

// command puts the program's files where the test may write, and also returns its settings as the manifest has them.
func (s *stack) command(p program) (rig.Command, config.Config) {
	s.t.Helper()
	args := slices.Clone(p.args)
	i := slices.Index(args, "-c") + 1
	text, mounted := p.files[args[i]]
	if !mounted {
		s.t.Fatalf("%q: the manifest provides no such file", args)
	}
	args[i] = filepath.Join(s.t.TempDir(), "binrelay.yaml")
	assert.NoError(s.t, os.WriteFile(args[i], []byte(text), 0o600))
	settings, err := config.Load(args[i], p.env)
	assert.NoError(s.t, err)
	return rig.Command{Args: args, Env: slices.Concat(p.env, s.onLoopback())}, settings
}

func (s *stack) start(p program, env ...string) *rig.Process {
	s.t.Helper()
	command, settings := s.command(p)
	host, port, _ := net.SplitHostPort(string(settings.HTTP.Listen))
	address := rig.FreeAddr(s.t)
	command.Env = slices.Concat(command.Env, env, []string{"BINRELAY_HTTP_LISTEN=" + address})
	for _, variable := range p.env {
		if given, is := strings.CutPrefix(variable, "PORT="); is {
			_, free, _ := net.SplitHostPort(address)
			port, command.Env = given, append(command.Env, "PORT="+free)
		}
	}
	remote := slices.ContainsFunc(p.addresses, func(a string) bool { return !strings.HasPrefix(a, "127.0.0.1:") }) || len(p.probes) > 0
	if port != cmp.Or(p.port, port) || remote && (host != "0.0.0.0" || settings.Pipelines[0].Functions.Token == "") {
		s.t.Errorf("%q listens on %s:%s, but must be reachable on port %s, and have a token", p.args, host, port, p.port)
	}
	process := command.Launch(s.t, address)
	assert.NoError(s.t, process.AwaitReady())
	for _, path := range p.probes {
		if status, body := process.Get(path); status != http.StatusOK {
			s.t.Errorf("%q: the probe %s gets %d: %s", p.args, path, status, body)
		}
	}
	return process
}

// run starts the functions and the relay, and follows a row to Kafka.
func (s *stack) run(programs []program) {
	s.t.Helper()
	functions := map[string]*rig.Process{}
	for _, p := range programs {
		if p.args[0] == "serve" {
			process := s.start(p)
			for _, address := range p.addresses {
				functions[address] = process
			}
		}
	}
	relay := only(s.t, programs, "run")
	_, settings := s.command(relay)
	local := func(given config.URL) string {
		parsed, err := url.Parse(string(given))
		assert.NoError(s.t, err)
		function := functions[net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "80"))]
		if function == nil {
			s.t.Fatalf("no function answers at %q", given)
		}
		return "http://" + function.Addr + parsed.Path
	}
	urls := settings.Pipelines[0].Functions
	s.start(relay, "BINRELAY_FUNCTIONS_ROUTE_URL="+local(urls.RouteURL), "BINRELAY_FUNCTIONS_DDL_URL="+local(urls.DDLURL))
	s.wantRowRelayed()
}

func (s *stack) wantRowRelayed() {
	s.t.Helper()
	s.mysql.Session(s.t).Exec(fmt.Sprintf("INSERT INTO shop.orders (item) VALUES ('%s')", s.name))
	rig.WaitFor(s.t, "the row", func() bool {
		return slices.ContainsFunc(s.kafka.Read(s.t, s.prefix+"shop.orders"), func(r rig.Record) bool { return strings.Contains(string(r.Value), s.name) })
	})
}

// strayTopic gives an audit something to find.
func (s *stack) strayTopic() string {
	s.t.Helper()
	topic := s.prefix + "stray"
	s.kafka.CreateTopic(s.t, topic, 1, nil)
	return topic
}

// wantAuditSucceedsWithFindings also checks that the relay does not audit as well.
func (s *stack) wantAuditSucceedsWithFindings(programs []program) {
	s.t.Helper()
	topic := s.strayTopic()
	command, settings := s.command(only(s.t, programs, "audit"))
	if result := command.Call(s.t); result.Code != 0 || !strings.Contains(result.Stdout, topic) {
		s.t.Errorf("the audit exits with %d, and prints:\n%s%s", result.Code, result.Stdout, result.Stderr)
	}
	if schedule := settings.Pipelines[0].Audit.Schedule; schedule.Times != nil {
		s.t.Errorf("the relay audits too, %s", schedule)
	}
}

func inInfra(path string) string { return filepath.Join("..", "..", "infra", path) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(inInfra(path))
	assert.NoError(t, err)
	return string(text)
}
