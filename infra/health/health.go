// Package health serves /healthz, /readyz and /metrics for a process's pipelines.
package health

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// Serve answers on the address until the caller closes the server.
func Serve(ctx context.Context, address config.Address, monitors []*leader.Monitor) (*http.Server, error) {
	return ServeWithPage(ctx, address, monitors, http.NotFoundHandler())
}

// ServeWithPage is Serve with a page at /.
func ServeWithPage(ctx context.Context, address config.Address, monitors []*leader.Monitor, page http.Handler) (*http.Server, error) {
	var subjects []Subject
	for _, monitor := range monitors {
		subjects = append(subjects, Subject{monitor.Health, monitor.Metrics})
	}
	return listen(ctx, "http.listen", address, routes(subjects, page))
}

// Subject is a relay or an applier.
type Subject struct {
	Health  func() leader.Health
	Metrics prometheus.Gatherer
}

// ServeApplier is Serve for an applier, on apply.listen.
func ServeApplier(ctx context.Context, address config.Address, applier Subject) (*http.Server, error) {
	return listen(ctx, "apply.listen", address, routes([]Subject{applier}, http.NotFoundHandler()))
}

func listen(ctx context.Context, setting string, address config.Address, handler http.Handler) (*http.Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", string(address))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; choose a free address, one for each process on a machine", setting, err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // server.Close ends it, and waits for it
	return server, nil
}

func routes(monitors []Subject, page http.Handler) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := prometheus.Gatherers{process}
	for _, monitor := range monitors {
		metrics = append(metrics, monitor.Metrics)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page)
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	// A restart cures no fault of a pipeline, so the process is healthy while it answers.
	mux.Handle("GET /healthz", report(monitors, func(leader.Health) bool { return true }))
	mux.Handle("GET /readyz", report(monitors, leader.Health.Ready))
	return mux
}

func report(monitors []Subject, good func(leader.Health) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		status := http.StatusOK
		var body struct {
			Pipelines []leader.Health `json:"pipelines"`
		}
		for _, monitor := range monitors {
			health := monitor.Health()
			body.Pipelines = append(body.Pipelines, health)
			if !good(health) {
				status = http.StatusServiceUnavailable
			}
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
	}
}
