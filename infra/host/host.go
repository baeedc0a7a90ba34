// Package host puts the two handlers behind HTTP, as functions that take CloudEvents.
package host

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"binrelay/infra/protocol"
	"binrelay/shared/config"
)

// Function names a handler, and the path that it answers on.
type Function string

// The functions.
const (
	Route Function = "route"
	DDL   Function = "ddl"
)

// Host answers calls for the pipelines of one configuration. It is safe for concurrent use.
type Host struct {
	settings  config.Functions
	functions []Function
	pipelines []*pipeline
	bodies    gate
	registry  *prometheus.Registry
	calls     *prometheus.HistogramVec
	log       *slog.Logger
}

// New makes no request, so an error is one of configuration. The caller must Close the host.
func New(pipelines []config.Pipeline, functions []Function, log *slog.Logger) (*Host, error) {
	h := &Host{settings: pipelines[0].Functions, functions: functions, registry: prometheus.NewRegistry(), log: log}
	h.calls = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "binrelay_function_call_seconds", Help: "Calls of a function, by the status of their answer.",
	}, []string{"function", "status"})
	h.registry.MustRegister(h.calls, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	h.bodies = newBodyGate(int(h.settings.MaxBody), len(pipelines))
	wholes := newTurnstile()
	for _, settings := range pipelines {
		// They apply before the event that names the pipeline has been read.
		if own := settings.Functions; own.Token != h.settings.Token || own.MaxBody != h.settings.MaxBody || own.TLS != h.settings.TLS {
			h.Close()
			return nil, errors.New("pipelines that are served together must agree on functions.token, max_body and tls; set them at the top level")
		}
		p, err := newPipeline(settings, wholes)
		if err != nil {
			h.Close()
			return nil, err
		}
		h.pipelines = append(h.pipelines, p)
	}
	return h, nil
}

// Close ends the connections to the queues.
func (h *Host) Close() {
	for _, p := range h.pipelines {
		p.close()
	}
}

// Answer carries out one call. It reads the body only if the caller has the token.
func (h *Host) Answer(request *http.Request) Answer {
	began := time.Now()
	answer, err := h.answer(request)
	if err != nil {
		answer = problem(err)
		h.log.Warn("call failed", "path", request.URL.Path, "status", answer.Status, "error", err)
	}
	if function, served := h.functionAt(request.URL.Path); served {
		h.calls.WithLabelValues(string(function), strconv.Itoa(answer.Status)).Observe(time.Since(began).Seconds())
	}
	return answer
}

func (h *Host) answer(request *http.Request) (Answer, error) {
	function, served := h.functionAt(request.URL.Path)
	switch {
	case !served:
		return Answer{}, refuse(http.StatusNotFound, "this instance serves %s; end the URL with that path, or start `binrelay serve` without a name", h.paths())
	case request.Method != http.MethodPost:
		return Answer{}, refuse(http.StatusMethodNotAllowed, "send a CloudEvent with POST")
	case !h.admits(request.Header):
		return Answer{}, refuse(http.StatusUnauthorized, "the bearer token is missing or wrong; give the caller the function's functions.token")
	}
	leave, err := h.bodies.enter(request.Context(), weightOf(request, int(h.settings.MaxBody)))
	if err != nil {
		return Answer{}, err
	}
	defer leave()
	event, data, err := readEvent(request, int(h.settings.MaxBody))
	if err != nil {
		return Answer{}, err
	}
	p, err := h.pipelineNamed(event.Subject)
	if err != nil {
		return Answer{}, err
	}
	return p.answer(request.Context(), function, event, data)
}

func (h *Host) functionAt(path string) (Function, bool) {
	function := Function(strings.TrimPrefix(path, "/"))
	return function, slices.Contains(h.functions, function)
}

func (h *Host) paths() string {
	paths := make([]string, len(h.functions))
	for i, function := range h.functions {
		paths[i] = "/" + string(function)
	}
	return strings.Join(paths, " and ")
}

func (h *Host) admits(header http.Header) bool {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = header.Get(protocol.TokenHeader)
	}
	// Digests, so that the time taken does not tell the token's length either.
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(h.settings.Token))
	return h.settings.Token == "" || subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

func (h *Host) pipelineNamed(name string) (*pipeline, error) {
	var names []string
	for _, p := range h.pipelines {
		if p.name == name || name == "" && len(h.pipelines) == 1 {
			return p, nil
		}
		names = append(names, p.name)
	}
	return nil, refuse(http.StatusNotFound, "the event's subject is the pipeline %.100q, but this function serves %q; give both sides the same name", name, names)
}

// ready returns nil if the queue of every pipeline answers.
func (h *Host) ready(ctx context.Context) error {
	for _, p := range h.pipelines {
		if err := p.parts.Explain(p.parts.Ping(ctx)); err != nil {
			return fmt.Errorf("pipeline %s: %w", p.name, err)
		}
	}
	return nil
}
