package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

// relay is a place for one binrelay process after another. It reaches the servers
// through proxies of its own, so a fault can strike it alone.
type relay struct {
	system   *system
	settings string
	args     []string
	mysql    []*proxy.Proxy
	kafka    []*proxy.Proxy // by broker
	rocket   *proxy.RocketCluster
	redis    *proxy.Proxy // nil with Sentinel, which hands out the servers' own addresses

	// process is nil while a fault has ended it.
	process atomic.Pointer[rig.Process]
	// reloadable is the latest process, with its file.
	reloadable rig.Reloadable
}

func (s *system) newRelay() *relay {
	r := &relay{system: s, args: []string{"run"}}
	watch := func(step proxy.Step, link *proxy.Link) { s.watch(r, step, link) }
	queue := s.queue.connect(r, watch)
	for _, target := range s.mysql.addresses() {
		r.mysql = append(r.mysql, proxy.MySQL(s.t, target, watch))
	}
	var redisURL string
	if s.sentinels != nil {
		redisURL = s.sentinels.url()
	} else {
		r.redis = proxy.Redis(s.t, s.redis.Addr, watch)
		redisURL = "redis://" + r.redis.Addr
	}
	r.settings = fmt.Sprintf("{mysql: {address: %s}, %s, redis: {url: %q}}",
		addressList(r.mysql), queue, redisURL)
	return r
}

func addressList(proxies []*proxy.Proxy) string {
	var quoted []string
	for _, p := range proxies {
		quoted = append(quoted, strconv.Quote(p.Addr))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func (r *relay) launch() {
	r.system.pipeline.Configure(r.settings)
	r.reloadable = r.system.pipeline.LaunchReloadable(r.args...)
	r.process.Store(r.reloadable.Process)
}

func (r *relay) kill() {
	r.system.orphanLease(r)
	r.process.Swap(nil).Kill()
}

// terminate fails the test unless SIGTERM ends the process with status 0.
func (r *relay) terminate() { r.process.Swap(nil).Stop() }

func (r *relay) leads() bool { return r.state() == "leading" }

func (r *relay) ready() bool {
	state := r.state()
	return state == "leading" || state == "standby"
}

var healthClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}

// state is empty while the process does not answer. Any goroutine may ask.
func (r *relay) state() string {
	process := r.process.Load()
	if process == nil {
		return ""
	}
	response, err := healthClient.Get("http://" + process.Addr + "/healthz")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var health struct{ Pipelines [1]struct{ State string } }
	_ = json.NewDecoder(response.Body).Decode(&health)
	return health.Pipelines[0].State
}

// setbacks counts how often the process has had to begin again.
func (r *relay) setbacks() int { return r.counter("binrelay_faults_total") }

func (r *relay) counter(name string) int { return int(r.process.Load().Metric(name)) }
