package faults

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"

	"binrelay/infra/protocol"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// gateway gives the relays' calls to instances of `binrelay serve` in turn.
type gateway struct {
	system *system
	// instances have the proxies of a relay, so the same traps catch them.
	instances []*relay
	turn      atomic.Uint32
	// intercepted takes the next commit from the gateway, while a fault waits on it.
	intercepted chan interception

	mu sync.Mutex
	// latest holds the last call of each type.
	latest map[protocol.Type]call
}

// call is a request that can be delivered any number of times.
type call struct {
	path   string
	header http.Header
	body   []byte
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

var badGateway = reply{status: http.StatusBadGateway}

// interception is a call whose relay waits for whatever a fault answers.
type interception struct {
	call
	answer chan reply
}

func (s *system) startGateway(instances int) *gateway {
	g := &gateway{system: s, intercepted: make(chan interception), latest: map[protocol.Type]call{}}
	server := httptest.NewUnstartedServer(g)
	s.pipeline.Configure(fmt.Sprintf("functions: {route_url: http://%[1]s/route, ddl_url: http://%[1]s/ddl}", server.Listener.Addr()))
	for range instances {
		instance := s.newRelay()
		instance.args = []string{"serve"}
		g.instances = append(g.instances, instance)
	}
	server.Start()
	s.t.Cleanup(server.Close)
	g.restartInstances()
	return g
}

func (g *gateway) restartInstances() {
	for _, instance := range g.instances {
		if instance.process.Load() == nil {
			instance.launch()
			assert.NoError(g.system.t, instance.process.Load().AwaitReady())
		}
	}
}

func (g *gateway) serves(r *relay) bool { return slices.Contains(g.instances, r) }

func (g *gateway) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the relay has ended
	}
	answer := g.pass(call{request.URL.Path, request.Header, body})
	maps.Copy(w.Header(), answer.header)
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body)
}

func (g *gateway) pass(c call) reply {
	event := protocol.EventOf(c.header).Type
	g.mu.Lock()
	g.latest[event] = c
	g.mu.Unlock()
	if event != protocol.Commit {
		return g.deliver(c)
	}
	caught := interception{c, make(chan reply, 1)}
	select {
	case g.intercepted <- caught:
	default:
		return g.deliver(c)
	}
	select {
	case answer := <-caught.answer:
		return answer
	case <-g.system.t.Context().Done():
		return badGateway
	}
}

var gatewayClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// deliver goes on when the caller has gone, as a platform's gateway does.
func (g *gateway) deliver(c call) reply {
	next := func() *rig.Process { return g.instances[int(g.turn.Add(1))%len(g.instances)].process.Load() }
	instance := next()
	// On RocketMQ a failed commit ends the term, so a dead instance that kept its turn could meet every term's first batch.
	if instance == nil && g.system.rocket != nil {
		instance = next()
	}
	if instance == nil {
		return badGateway
	}
	request, err := http.NewRequestWithContext(g.system.t.Context(), http.MethodPost, "http://"+instance.Addr+c.path, bytes.NewReader(c.body))
	if err != nil {
		return badGateway
	}
	request.Header = c.header.Clone()
	response, err := gatewayClient.Do(request)
	if err != nil {
		return badGateway
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return badGateway
	}
	return reply{response.StatusCode, response.Header, body}
}

// intercept waits for the next commit. The caller must answer it.
func (g *gateway) intercept() interception {
	caught := make(chan interception, 1)
	go func() {
		select {
		case next := <-g.intercepted:
			caught <- next
		case <-g.system.t.Context().Done():
		}
	}()
	g.system.await("a relay to send a batch", func() bool { return len(caught) > 0 })
	return <-caught
}

func (g *gateway) latestCalls() []call {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.latest))
}
