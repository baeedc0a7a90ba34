package host

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"binrelay/shared/config"
)

const (
	// drainTime outlasts any call of route, and ends before the 30 s after which platforms kill.
	drainTime = 27 * time.Second
	readyWait = 2 * time.Second
)

// Server is a host at an address.
type Server struct {
	host    *Host
	address *net.TCPAddr
	tls     *tls.Config // nil for plain HTTP
}

// NewServer does not listen yet, so an error is one of configuration.
func NewServer(host *Host, listen config.Address) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", string(listen))
	if err != nil {
		return nil, fmt.Errorf("http.listen: %w", err)
	}
	if host.settings.Token == "" && !address.IP.IsLoopback() {
		return nil, fmt.Errorf("http.listen %s is not a loopback address, so anyone who reaches it could write to the queue; "+
			"set functions.token here and at the relay", listen)
	}
	s := &Server{host: host, address: address}
	if files := host.settings.TLS; files.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("functions.tls.cert_file and key_file must name a certificate and its key: %w", err)
		}
		s.tls = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}
	}
	return s, nil
}

// Serve answers until ctx ends, and then finishes the calls that have begun.
func (s *Server) Serve(ctx context.Context) error {
	var listener net.Listener
	listener, err := net.ListenTCP("tcp", s.address)
	if err != nil {
		return fmt.Errorf("http.listen: %w; choose a free address, or set PORT", err)
	}
	if s.tls != nil {
		listener = tls.NewListener(listener, s.tls)
	}
	server := &http.Server{
		Handler: s.routes(), ErrorLog: slog.NewLogLogger(s.host.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 15 * time.Minute,
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer server.Close()
	s.host.log.Info("serving", "functions", s.host.paths(), "address", listener.Addr().String(), "tls", s.tls != nil)
	failure := make(chan error, 1)
	serving.Go(func() { failure <- server.Serve(listener) })
	select {
	case err := <-failure:
		return err
	case <-ctx.Done():
	}
	s.host.log.Info("draining")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if server.Shutdown(draining) != nil {
		s.host.log.Warn("cutting off the calls that are left; their callers will repeat them")
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.host.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), readyWait)
		defer cancel()
		if err := s.host.ready(ctx); err != nil {
			write(w, problem(refusalError{err, http.StatusServiceUnavailable}))
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) { write(w, s.host.Answer(request)) })
	return mux
}

func write(w http.ResponseWriter, answer Answer) {
	maps.Copy(w.Header(), answer.Header)
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.Body)))
	w.WriteHeader(answer.Status)
	_, _ = w.Write(answer.Body) // fails only if the caller has left
}
