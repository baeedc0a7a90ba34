package status

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"binrelay/jobs/audit"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

func TestStoredFormsStayReadable(t *testing.T) {
	server := miniredis.RunT(t)
	for key, value := range map[string]string{
		"lease": "token",
		"fault": `{"version":1,"value":{"time":"2026-01-31T08:00:00Z","error":"cause","permanent":true,"process":"a/1","overcome":true}}`,
		"process:x": `{"version":1,"value":{"name":"a/1","listen":"127.0.0.1:11112","version":"v1","state":"leading",` +
			`"since":"2026-01-31T08:00:00Z","error":"e","term":7,"rate":1.5,"rules":"4f4ab10c","reload_error":"r"}}`,
		"process:deposed": `{"version":1,"value":{"name":"a/0","state":"leading","term":6}}`,
		"process:damaged": "{",
	} {
		if err := server.Set("binrelay:{p}:"+key, value); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := server.SetAdd("binrelay:{p}:processes", "x", "deposed", "damaged", "expired"); err != nil {
		t.Fatal(err)
	}
	server.HSet("binrelay:{p}:findings", "idle", `{"version":1,"value":{"time":"2026-01-31T08:00:00Z",`+
		`"findings":[{"pipeline":"p","kind":"idle","topic":"t","action":"flag","detail":"d","repaired":false}]}}`)
	o, err := NewObserver(config.Pipeline{
		Name: "p", Redis: config.Redis{URL: config.Secret("redis://" + server.Addr())},
		Kafka: config.Kafka{Brokers: []config.Address{config.Address(server.Addr())}}, // never asked
	})
	if err != nil {
		t.Fatal(err)
	}
	defer o.Close()
	var r Report
	if err := o.askRedis(t.Context(), &r); err != nil {
		t.Fatal(err)
	}
	at := time.Date(2026, 1, 31, 8, 0, 0, 0, time.UTC)
	if want := (Process{"a/1", "127.0.0.1:11112", "v1", leader.Leading, at, "e", 7, 1.5, "4f4ab10c", "r"}); *r.Leader != want || len(r.Standbys) != 1 {
		t.Errorf("got the leader %+v and %+v, want %+v and one other", r.Leader, r.Standbys, want)
	}
	if want := (Fault{leader.Fault{Time: at, Error: "cause", Permanent: true}, "a/1", true}); *r.LastError != want {
		t.Errorf("got %+v, want %+v", r.LastError, want)
	}
	if f := r.Audit.Findings[0]; !r.Audit.Time.Equal(at) || f.Topic != "t" || f.Action != audit.Flag || f.Detail != "d" {
		t.Errorf("got %+v", r.Audit)
	}
}

// largePage holds a report that never expires, and has no servers to ask.
func largePage() *Page {
	report := Report{Pipeline: "p", State: Running, LagError: "<script>"}
	for i := range 5000 {
		topic := Topic{Name: fmt.Sprint("topic-", i), Tables: make([]string, 20), Offsets: make([]int64, 256)}
		topic.Offsets[i%256] = 1
		report.Topics = append(report.Topics, topic)
	}
	return &Page{witnesses: []*Witness{{}}, reports: []Report{report}, made: time.Now().Add(time.Hour)}
}

func get(page *Page, path string) string {
	answer := httptest.NewRecorder()
	page.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer.Body.String()
}

func TestPageStaysSmallWithThousandsOfTopics(t *testing.T) {
	page := largePage()
	text := get(page, "/")
	if len(text) > 300_000 || !strings.Contains(text, "And 4900 more") || !strings.Contains(text, "unknown: &lt;script&gt;") || !strings.HasSuffix(text, "</html>") {
		t.Errorf("got %d bytes that begin %.4000s", len(text), text)
	}
	if text := get(page, "/?filter=topic-4999"); strings.Count(text, "<svg") != 1 {
		t.Errorf("the filter finds %d topics, want 1", strings.Count(text, "<svg"))
	}
}

func BenchmarkPage(b *testing.B) {
	page := largePage()
	for b.Loop() {
		get(page, "/")
	}
}
