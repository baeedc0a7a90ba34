package status

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"binrelay/jobs/audit"
)

const (
	// pageLife is how long the reports are cached between requests.
	pageLife = 3 * time.Second
	// The most rows of a pipeline, tables of a topic and bars of a chart that the page shows.
	maxRows, maxTables, maxBars = 100, 3, 48
	chartHeight                 = 24
	// laggingSeconds is the lag from which a running pipeline is no longer shown in green.
	laggingSeconds = 30
)

// Page serves the reports of a process's pipelines. It asks the servers only when it gets a request.
type Page struct {
	witnesses []*Witness

	// mu guards the cached reports. It stays locked while they are made, so that requests share the work.
	mu      sync.Mutex
	reports []Report
	made    time.Time
}

// NewPage makes no request.
func NewPage(witnesses []*Witness) *Page { return &Page{witnesses: witnesses} }

type pageView struct {
	Time, Filter string
	Pipelines    []pipelineView
}

type pipelineView struct {
	Report
	// Self is this process. Its state is known even when Redis does not answer.
	Self  Process
	Tone  string
	Lines []Line
	// Rows and Findings are the first maxRows that match the filter.
	Rows                     []topicView
	Findings                 []audit.Finding
	MoreTopics, MoreFindings int
}

type topicView struct {
	Topic
	MoreTables int
	Bars       []bar
	// Busiest is the fullest partition's share, in percent.
	Busiest int64
}

// bar shows one partition or, if there are more than maxBars, the fullest of several.
type bar struct{ X, Y, Height int }

func (p *Page) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// A client that disconnects must not cancel the reports, since other requests share them.
	reports, made := p.current(context.WithoutCancel(request.Context()))
	view := pageView{Time: made.UTC().Format(time.DateTime), Filter: request.URL.Query().Get("filter")}
	for i, report := range reports {
		own := viewOf(report, view.Filter, made)
		own.Self = p.witnesses[i].process()
		view.Pipelines = append(view.Pipelines, own)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'")
	w.Header().Set("Cache-Control", "no-store")
	_ = view.document().Render(w) // fails only if the client has left
}

func (p *Page) current(ctx context.Context) ([]Report, time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.made) >= pageLife {
		reports := make([]Report, len(p.witnesses))
		var asking sync.WaitGroup
		for i, witness := range p.witnesses {
			asking.Go(func() { reports[i] = witness.report(ctx) })
		}
		asking.Wait()
		p.reports, p.made = reports, time.Now()
	}
	return p.reports, p.made
}

func viewOf(r Report, filter string, now time.Time) pipelineView {
	view := pipelineView{Report: r, Tone: toneOf(r), Lines: r.Lines(now)}
	matches := func(name string) bool { return strings.Contains(name, filter) }
	for _, topic := range r.Topics {
		switch {
		case !matches(topic.Name) && !slices.ContainsFunc(topic.Tables, matches):
		case len(view.Rows) < maxRows:
			view.Rows = append(view.Rows, chart(topic))
		default:
			view.MoreTopics++
		}
	}
	if r.Audit != nil {
		found := slices.DeleteFunc(slices.Clone(r.Audit.Findings), func(f audit.Finding) bool { return !matches(f.Topic) })
		view.Findings, view.MoreFindings = found[:min(len(found), maxRows)], max(0, len(found)-maxRows)
	}
	return view
}

func toneOf(r Report) string {
	switch {
	case r.Healthy() && r.Lag.Seconds < laggingSeconds:
		return "good"
	case r.Retention.runsOut():
		return "bad"
	case r.State == Running || r.State == Starting || r.State == Paused:
		return "fair"
	}
	return "bad"
}

func chart(topic Topic) topicView {
	view := topicView{Topic: topic, MoreTables: max(0, len(topic.Tables)-maxTables)}
	view.Tables = topic.Tables[:len(topic.Tables)-view.MoreTables]
	if topic.Total() <= 0 {
		return view
	}
	fullest := slices.Max(topic.Offsets)
	view.Busiest = 100 * fullest / topic.Total()
	for run := range slices.Chunk(topic.Offsets, (len(topic.Offsets)+maxBars-1)/maxBars) {
		own := max(1, int(chartHeight*slices.Max(run)/fullest))
		view.Bars = append(view.Bars, bar{len(view.Bars), chartHeight - own, own})
	}
	return view
}
