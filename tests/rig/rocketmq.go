package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"binrelay/shared/config"
	"binrelay/shared/rocketmq"
	"binrelay/tests/assert"
	"binrelay/tests/rig/install"
)

// RocketMQAdmin is the access key that may do everything where logins are on. Its secret is Password.
const RocketMQAdmin = "administrator"

// RocketMQVersion is the release that BINRELAY_TEST_ROCKETMQ asks for.
func RocketMQVersion() string { return cmp.Or(os.Getenv("BINRELAY_TEST_ROCKETMQ"), "5.5.0") }

// InstallRocketMQ returns a java whose class path has that release's servers, client and tools.
func InstallRocketMQ(ctx context.Context) (install.Program, error) {
	return install.Jars(ctx, "rocketmq-"+RocketMQVersion())
}

// RocketMQ is a name server and its brokers, which are named broker-a, broker-b and so on.
type RocketMQ struct {
	NameServer *RocketMQServer
	Brokers    []*RocketMQServer

	namespace string
	options   RocketMQOptions
	java      install.Program
}

// RocketMQServer is a name server or a broker. It can be stopped, killed, paused and started again.
type RocketMQServer struct {
	server
	Name, Addr string
}

// BackUp copies a running broker's store. The function puts the copy back once
// the broker is killed, which is what a power cut does to all that was not flushed.
func (s *RocketMQServer) BackUp(tb testing.TB) (restore func()) {
	tb.Helper()
	store, backup := filepath.Join(s.dir, "store"), filepath.Join(s.dir, "backup")
	s.Signal(syscall.SIGSTOP)
	defer s.Signal(syscall.SIGCONT)
	assert.NoError(tb, os.CopyFS(backup, os.DirFS(store)))
	return func() { assert.NoError(tb, errors.Join(os.RemoveAll(store), os.Rename(backup, store))) }
}

// RocketMQOptions vary a cluster.
type RocketMQOptions struct {
	Brokers int // 1 by default
	// Settings go into each broker.conf.
	Settings map[string]string
	// JVM replaces the brokers' flags for a quick start in little memory.
	JVM []string
	// Accounts turns logins on. It has further items for the list in plain_acl.yml, beside RocketMQAdmin.
	Accounts string
	// Certificate is what the servers show to a client that speaks TLS.
	Certificate Identity
}

var sharedRocketMQ shared[*RocketMQ]

// SharedRocketMQ returns the test binary's one cluster, of two brokers. See [MainIsolated].
func SharedRocketMQ(tb testing.TB) *RocketMQ {
	tb.Helper()
	needIsolation(tb)
	return sharedRocketMQ.get(tb, "", func() (*RocketMQ, error) { return launchRocketMQ(RocketMQOptions{Brokers: 2}) })
}

// StartRocketMQ starts a cluster that ends with the test. See [MainIsolated].
func StartRocketMQ(tb testing.TB, options RocketMQOptions) *RocketMQ {
	tb.Helper()
	needIsolation(tb)
	r, err := launchRocketMQ(options)
	assert.NoError(tb, err)
	tb.Cleanup(r.Close)
	return r
}

// In returns the same cluster, seen in a namespace.
func (r *RocketMQ) In(namespace string) *RocketMQ {
	view := *r
	view.namespace = namespace
	return &view
}

// AddBroker starts one more broker.
func (r *RocketMQ) AddBroker(tb testing.TB) *RocketMQServer {
	tb.Helper()
	b, err := r.newBroker()
	assert.NoError(tb, err)
	b.Start(tb)
	return b
}

// Close kills the servers and removes their data. The rig does this for tests.
func (r *RocketMQ) Close() {
	for _, s := range append(slices.Clone(r.Brokers), r.NameServer) {
		s.Close()
	}
}

func launchRocketMQ(options RocketMQOptions) (r *RocketMQ, err error) {
	r = &RocketMQ{options: options, NameServer: &RocketMQServer{Name: "namesrv"}}
	if r.java, err = InstallRocketMQ(context.Background()); err == nil {
		err = r.launch()
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("start RocketMQ: %w", err)
	}
	return r, nil
}

func (r *RocketMQ) launch() (err error) {
	n := r.NameServer
	if n.Addr, err = ReserveAddr(); err != nil {
		return err
	}
	n.probe = func() error {
		return r.ask(func(ctx context.Context, c *rocketmq.Client) error { return second(c.Topics(ctx)) })
	}
	if err := r.configure(n, "namesrv.NamesrvStartup", append([]string{"-Xmx128m"}, quickJVM[2:]...), map[string]string{}); err != nil {
		return err
	}
	if err := n.start(); err != nil {
		return err
	}
	var group errgroup.Group
	for range max(1, r.options.Brokers) {
		b, err := r.newBroker()
		if err != nil {
			return errors.Join(err, group.Wait())
		}
		group.Go(b.start)
	}
	return group.Wait()
}

func second[T any](_ T, err error) error { return err }

func (r *RocketMQ) newBroker() (*RocketMQServer, error) {
	b := &RocketMQServer{Name: fmt.Sprintf("broker-%c", 'a'+len(r.Brokers))}
	r.Brokers = append(r.Brokers, b)
	replication, err := ReserveAddr()
	// A broker also takes the port two below its own.
	for free := false; err == nil && !free; {
		if b.Addr, err = ReserveAddr(); err == nil {
			port, _ := strconv.Atoi(portOf(b.Addr))
			free = claimPort(port-2) == nil
		}
	}
	if err != nil {
		return nil, err
	}
	b.probe = func() error {
		return r.ask(func(ctx context.Context, c *rocketmq.Client) error {
			brokers, err := c.Brokers(ctx)
			if err != nil {
				return err
			}
			return second(c.BrokerConfig(ctx, brokers.Named(b.Name)))
		})
	}
	settings := r.brokerSettings()
	settings["brokerName"], settings["haListenPort"] = b.Name, portOf(replication)
	if r.options.JVM == nil {
		r.options.JVM = quickJVM
	}
	return b, r.configure(b, "broker.BrokerStartup", r.options.JVM, settings)
}

func (r *RocketMQ) brokerSettings() map[string]string {
	settings := map[string]string{
		"brokerIP1": loopback, "brokerIP2": loopback, "namesrvAddr": r.NameServer.Addr, "autoCreateTopicEnable": "false",
		// For a quick start, small files, and a disk that others fill.
		"mappedFileSizeCommitLog": "67108864", "mappedFileSizeConsumeQueue": "200000", "maxHashSlotNum": "10000", "maxIndexNum": "400000",
		"timerWheelEnable": "false", "diskMaxUsedSpaceRatio": "95",
	}
	const provider = "org.apache.rocketmq.auth.%s.provider.Local%sMetadataProvider"
	switch {
	case r.options.Accounts == "":
	case strings.HasPrefix(RocketMQVersion(), "4"):
		settings["aclEnable"] = "true"
	default:
		maps.Copy(settings, map[string]string{
			"authenticationEnabled": "true", "authenticationMetadataProvider": fmt.Sprintf(provider, "authentication", "Authentication"),
			"authorizationEnabled": "true", "authorizationMetadataProvider": fmt.Sprintf(provider, "authorization", "Authorization"),
			"migrateAuthFromV1Enabled": "true", // so that both releases take their accounts from one file
		})
	}
	maps.Copy(settings, r.options.Settings)
	return settings
}

const quietLog = `<configuration><appender name="c" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%d %p %m%n</pattern></encoder></appender>
<root level="WARN"><appender-ref ref="c"/></root></configuration>`

// configure writes a server's files, and sets its command line.
func (r *RocketMQ) configure(s *RocketMQServer, class string, jvm []string, settings map[string]string) (err error) {
	if s.dir, err = newScratch(); err != nil {
		return err
	}
	settings["listenPort"], settings["bindAddress"] = portOf(s.Addr), loopback
	var properties strings.Builder
	for key, value := range settings {
		fmt.Fprintf(&properties, "%s=%s\n", key, value)
	}
	conf := filepath.Join(s.dir, "conf")
	err = os.Mkdir(conf, 0o750)
	for name, content := range map[string]string{
		"server.conf": properties.String(), "logback_namesrv.xml": quietLog, "logback_broker.xml": quietLog,
		"tools.yml":     fmt.Sprintf("{accessKey: %s, secretKey: %s}", RocketMQAdmin, Password),
		"shaded.xml":    strings.Replace(quietLog, "ch.qos", "org.apache.rocketmq.logging.ch.qos", 1),
		"plain_acl.yml": fmt.Sprintf("accounts:\n- {accessKey: %s, secretKey: %s, admin: true}\n%s\n", RocketMQAdmin, Password, r.options.Accounts),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(conf, name), []byte(content), 0o600))
	}
	s.program, s.slack = r.java, 2*patience // it loads thousands of classes, while other packages' tests keep the cores busy
	s.args = slices.Concat(jvm, []string{
		"-Duser.home=" + s.dir, "-Drocketmq.home.dir=" + s.dir, "-Djava.io.tmpdir=" + s.dir, "-Drmq.logback.configurationFile=" + filepath.Join(conf, "shaded.xml"),
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-Drocketmq.broker.diskSpaceWarningLevelRatio=0.99",
	})
	// Without these, 4.9 cannot free the files of a deleted topic.
	for _, opened := range []string{"java.nio", "sun.nio.ch", "jdk.internal.ref"} {
		s.args = append(s.args, "--add-opens", "java.base/"+opened+"=ALL-UNNAMED")
	}
	if id := r.options.Certificate; id.CertFile != "" {
		s.args = append(s.args, "-Dtls.test.mode.enable=false", "-Dtls.server.certPath="+id.CertFile, "-Dtls.server.keyPath="+id.KeyFile)
	}
	s.args = append(s.args, "org.apache.rocketmq."+class, "-c", filepath.Join(conf, "server.conf"))
	return err
}

// Settings are those of a client that may do everything.
func (r *RocketMQ) Settings() config.RocketMQ {
	settings := config.RocketMQ{NameServers: []config.Address{config.Address(r.NameServer.Addr)}, Namespace: r.namespace}
	if r.options.Accounts != "" {
		settings.AccessKey, settings.SecretKey = RocketMQAdmin, Password
	}
	return settings
}

// ask makes one try.
func (r *RocketMQ) ask(attempt func(context.Context, *rocketmq.Client) error) error {
	client, err := rocketmq.NewClient(r.Settings())
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return attempt(ctx, client)
}

// Do repeats an attempt until it succeeds, as an administrator. It may be called from a cleanup.
func (r *RocketMQ) Do(tb testing.TB, attempt func(context.Context, *rocketmq.Client, rocketmq.Brokers) error) {
	tb.Helper()
	assert.NoError(tb, r.ask(func(ctx context.Context, client *rocketmq.Client) error {
		for ; ; time.Sleep(20 * time.Millisecond) {
			brokers, err := client.Brokers(ctx)
			if err == nil {
				err = attempt(ctx, client, brokers)
			}
			if err == nil || ctx.Err() != nil {
				return err
			}
		}
	}))
}
