package functions_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"binrelay/infra/protocol"
	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func newCall(t *testing.T, function *rig.Process, path string, call protocol.Type, body io.Reader) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+function.Addr+path, body)
	assert.NoError(t, err)
	request.Header = protocol.Event{SpecVersion: "1.0", ID: "1", Source: "/test", Type: call}.Header("")
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

// outcome is the status and the body of the answer, or the error.
func outcome(request *http.Request) string {
	response, err := (&http.Client{Transport: &http.Transport{ExpectContinueTimeout: patience, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("status %d: %s", response.StatusCode, body)
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(data)
	assert.NoError(t, cmp.Or(err, writer.Close()))
	return compressed.Bytes()
}

func TestBadCallsAreRefusedAndProduceNothing(t *testing.T) {
	f := newFixture(t)
	f.Configure(fmt.Sprintf("functions: {max_body: %d}", maxBody))
	function := serve(f)
	placedOn := func(topic string, partitions int32) []byte {
		return insertion(t, change.Placement{Pin: change.Pin{Topic: topic, Partitions: partitions}, TopicMaxBytes: 1 << 20}, "", "1")
	}
	good := placedOn(f.Prefix+"t", 1)
	for _, c := range []struct {
		path   string
		call   protocol.Type
		header string
		body   []byte
		status int
		detail string
	}{
		{header: "Authorization: ", body: good, status: 401, detail: "token"},
		{header: "Authorization: Basic " + token, body: good, status: 401, detail: "token"},
		{header: "Ce-Id: ", body: good, status: 400, detail: "an id"},
		{header: "Ce-Specversion: 0.3", body: good, status: 400, detail: "specversion"},
		{header: "Ce-Maxbody: 0", body: good, status: 400, detail: "maxbody"},
		{header: "Ce-Rules: other", body: good, status: 412, detail: "rules"},
		{header: "Content-Encoding: br", body: good, status: 415, detail: "gzip"},
		{header: "Content-Encoding: gzip", body: good, status: 400, detail: "gzip"},
		{header: "Content-Encoding: gzip", body: gzipped(t, make([]byte, 100*maxBody)), status: 413, detail: "functions.max_body (16384)"},
		{header: "Content-Type: application/cloudevents+json", body: []byte("{"), status: 400, detail: "CloudEvent"},
		{header: "Content-Type: " + protocol.PartsMedia, body: []byte(`{"bytes":9999999999,"offsets":[0]}`), status: 400, detail: "parts"},
		{header: "Content-Type: " + protocol.PartsMedia, body: []byte(`{"bytes":1,"offsets":[0]}`), status: 503, detail: "send the parts again"},
		{body: make([]byte, maxBody+1), status: 413, detail: "functions.max_body"},
		{body: nil, status: 400, detail: "batch"},
		{body: good[:len(good)-1], status: 400, detail: "ends too soon"},
		{body: placedOn(f.Prefix+"t", 0), status: 400, detail: "partitions"},
		{body: placedOn("_binrelay."+f.Name+".marks", 1), status: 400, detail: "internal topics"},
		{call: "binrelay.route.commit.v2", body: good, status: 400, detail: "upgrade the function"},
		{path: "/ddl", call: protocol.Provision, body: []byte(`{"tables":[{"name":{}}]}`), status: 400, detail: "no database"},
		{path: "/ddl", call: protocol.Provision, body: []byte(`{"tabels":[]}`), status: 400, detail: "tabels"},
	} {
		request := newCall(t, function, cmp.Or(c.path, "/route"), cmp.Or(c.call, protocol.Commit), bytes.NewReader(c.body))
		if name, value, set := strings.Cut(c.header, ": "); set {
			request.Header.Set(name, value)
		}
		wantText(t, outcome(request), fmt.Sprint("status ", c.status), c.detail)
	}
	unmeasured := newCall(t, function, "/route", protocol.Commit, io.MultiReader(bytes.NewReader(make([]byte, maxBody+1))))
	wantText(t, outcome(unmeasured), "status 413")

	// A body that is announced as too large is refused before any of it is sent.
	never, _ := io.Pipe()
	announced := newCall(t, function, "/route", protocol.Commit, never)
	announced.ContentLength = 1 << 40
	announced.Header.Set("Expect", "100-continue")
	wantText(t, outcome(announced), "status 413")
	wantNothingMade(f)
	wantText(t, function.Log(), "call failed")
}

func TestSIGTERMLetsACallFinish(t *testing.T) {
	f := newFixture(t)
	function := serve(f, "ddl")
	body := gzipped(t, []byte(`{"tables": [{"name": {"database": "d", "table": "t"}}]}`))
	reader, writer := io.Pipe()
	request := newCall(t, function, "/ddl", protocol.Provision, reader)
	request.Header.Set("Content-Encoding", "gzip")
	request.Header.Set("Expect", "100-continue") // so the first write returns once the function reads
	answer := make(chan string, 1)
	go func() { answer <- outcome(request) }()
	_, err := writer.Write(body[:1])
	assert.NoError(t, err)

	function.Signal(syscall.SIGTERM)
	rig.WaitFor(t, "new calls to be refused", func() bool { return rig.Ready(t.Context(), function.Addr) != nil })
	_, err = writer.Write(body[1:])
	assert.NoError(t, cmp.Or(err, writer.Close()))
	wantText(t, <-answer, "status 200", `"created":["`+f.Prefix+`d.t"]`)
	if code := function.Wait(); code != 0 {
		t.Errorf("exit status %d", code)
	}
}

func TestWithoutKafkaAFunctionIsHealthyButAsksForRetries(t *testing.T) {
	t.Parallel()
	address := rig.FreeAddr(t)
	function := rig.Command{Args: []string{"serve", "route"}, Env: []string{
		"BINRELAY_KAFKA_BROKERS=" + rig.FreeAddr(t), "BINRELAY_HTTP_LISTEN=" + address,
	}}.Launch(t, address)
	function.AwaitLog("serving", 1)
	healthy, _ := function.Get("/healthz")
	ready, cause := function.Get("/readyz")
	if healthy != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("/healthz answers %d, and /readyz %d: %s", healthy, ready, cause)
	}
	wantText(t, outcome(newCall(t, function, "/route", protocol.Peek, nil)), "status 503", "kafka.brokers")
	wantText(t, outcome(newCall(t, function, "/ddl", protocol.Provision, nil)), "status 404", "serves /route;")
}

func TestBadCallOfServe(t *testing.T) {
	t.Parallel()
	for want, command := range map[string]rig.Command{
		`"audit"`:                 {Args: []string{"serve", "audit"}},
		"PORT":                    {Args: []string{"serve"}, Env: []string{"PORT=http"}},
		"functions.tls.cert_file": {Args: []string{"serve"}, Env: []string{"BINRELAY_FUNCTIONS_TLS_CERT_FILE=none", "BINRELAY_FUNCTIONS_TLS_KEY_FILE=none"}},
		"this is not Lambda":      {Args: []string{"lambda", "route"}},
	} {
		if result := command.Call(t); result.Code != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%q: exit status %d, want 2 and %q:\n%s", command.Args, result.Code, want, result.Stderr)
		}
	}
}
