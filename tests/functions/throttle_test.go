package functions_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// throttle imitates a Lambda function URL with a reserved concurrency of 1, which takes 10 requests a second.
type throttle struct {
	http.Handler
	mu      sync.Mutex
	taken   []time.Time
	refused int
}

func (l *throttle) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if strings.HasSuffix(request.URL.Path, "/route") && !l.admit() {
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	l.Handler.ServeHTTP(w, request)
}

func (l *throttle) admit() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken = slices.DeleteFunc(l.taken, func(at time.Time) bool { return time.Since(at) > time.Second })
	if len(l.taken) >= 10 {
		l.refused++
		return false
	}
	l.taken = append(l.taken, time.Now())
	return true
}

func (l *throttle) refusals() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refused
}

func TestTheRelaySlowsToWhatThePlatformTakes(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	lambda := &throttle{Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: serve(f).Addr})}
	gateway := httptest.NewServer(lambda)
	t.Cleanup(gateway.Close)
	callAt(f, gateway.URL)
	relay := f.Start()

	// The load is steady, and asks for up to 100 calls a second.
	var want []string
	for i := range 400 {
		f.Exec(fmt.Sprintf("INSERT t VALUES (%d)", i), "DO SLEEP(0.01)")
		want = append(want, fmt.Sprintf("INSERT t id=%d", i))
	}
	f.CatchUp(relay)
	f.WantMessages(want...)
	// The first second may be used up at once, and then holds eight tries.
	if refused := lambda.refusals(); refused > 10 {
		t.Errorf("%d calls were throttled", refused)
	}
}
