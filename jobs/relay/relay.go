// Package relay is the source that reads MySQL's binlog.
package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/leader"
)

// Relay implements leader.Source.
type Relay struct {
	pipeline config.Pipeline
	log      *slog.Logger
	accepted *prometheus.CounterVec
	// checkedFile is the binlog file that Qualify last found to be ours.
	checkedFile binlog.Point
	// waitingSince is when Qualify began to find only a server that cannot go on.
	waitingSince time.Time
	// definitions outlasts the terms, and is filled while the process stands by.
	definitions capture.Loader
}

// New makes no request, so an error is one of configuration.
func New(pipeline config.Pipeline, metrics promauto.Factory, log *slog.Logger) (*Relay, error) {
	r := &Relay{pipeline: pipeline, log: log}
	if _, err := ConfiguredZone(pipeline); err != nil {
		return nil, err
	}
	if pipeline.MySQL.TLS.On() {
		if _, err := pipeline.MySQL.TLS.Client(); err != nil {
			return nil, fmt.Errorf("mysql.tls.%w", err)
		}
	}
	r.accepted = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "binrelay_accepted_total", Help: "Incomplete changes that a setting mysql.accept_<shortfall> let pass.",
	}, []string{"shortfall"})
	for _, shortfall := range []capture.Shortfall{capture.Statements, capture.PartialRows, capture.UnmappedText} {
		r.accepted.WithLabelValues(string(shortfall))
	}
	return r, nil
}

// Qualify refuses a server that is not the mark's source or its successor.
func (r *Relay) Qualify(ctx context.Context, mark change.Mark) error {
	position, err := decodePosition(mark.Position)
	if err != nil {
		return err
	}
	// Checking when a file was created takes a dump, and the server logs each. A standby does it once a file.
	file := binlog.Point{Server: position.Server, Place: binlog.Place{File: position.File}, Born: position.Born}
	if file == r.checkedFile {
		position.Born = 0
	}
	if _, err = source.Find(ctx, r.pipeline.MySQL, position.Point); err == nil {
		r.checkedFile = file
	}
	switch {
	case !errors.Is(err, source.ErrNoSuccessor):
		r.waitingSince = time.Time{}
	case r.waitingSince.IsZero():
		r.waitingSince = time.Now()
	case time.Since(r.waitingSince) > time.Duration(r.pipeline.MySQL.Timeout):
		return fault.Permanentf("%w", err)
	}
	return err
}

// Warm implements leader.Warmer.
func (r *Relay) Warm(entries change.Entries) {
	_, _ = r.definitions.Load(entries) // Open reports a fault in them
}

// Open finds the server, the position on it, and the definitions that apply there.
func (r *Relay) Open(ctx context.Context, from checkpoint.Checkpoint) (opening leader.Opening, err error) {
	var s *stream
	if from.Mark.ID == "" {
		s, opening.Entries, err = r.begin(ctx)
	} else {
		s, err = r.resume(ctx, from.Progress)
		opening.Entries = capture.ShareDefinitions(from.Entries)
	}
	if err != nil {
		return opening, err
	}
	stored := change.Entries{}
	stored.Apply(from.Entries)
	stored.Apply(opening.Entries)
	options := capture.Options{
		Pipeline: r.pipeline, Server: s.server, Log: r.log,
		OnAccepted: func(shortfall capture.Shortfall) { r.accepted.WithLabelValues(string(shortfall)).Inc() },
	}
	if options.Zone, err = zoneOf(ctx, r.pipeline, s.server); err != nil {
		return opening, err
	}
	definitions, err := r.definitions.Load(stored)
	if err != nil {
		return opening, err
	}
	if options.Withheld, err = r.followWithheld(ctx, from.Mark.ID == "", stored, definitions, opening.Entries); err != nil {
		return opening, err
	}
	if opening.Tables, err = existingTables(ctx, r.pipeline, s.server, definitions, options.Withheld); err != nil {
		return opening, err
	}
	if err := r.checkTransforms(ctx, options, opening.Tables); err != nil {
		return opening, err
	}
	if from.Mark.ID != "" {
		if err := cmp.Or(leaveKeysOpen(opening.Tables, stored), r.noteExclusions(stored, from.Mark.Seq, opening.Entries)); err != nil {
			return opening, err
		}
	}
	if len(opening.Tables) == 0 {
		r.log.Warn("no table is captured yet; check tables.include and tables.exclude, and what mysql.user may SELECT")
	}
	r.log.Info("reading the binlog", "mysql", s.server.Address, "from", s.from.String(), "time_zone", options.Zone.String())
	s.reader = capture.NewReader(options, s.from, definitions)
	s.hasRivals = len(r.pipeline.MySQL.Address) > 1
	s.direct, s.window = directSource(r.pipeline, s.server, options.Zone), time.Duration(r.pipeline.Snapshot.Window)
	s.entries, s.heartbeats = stored, r.newHeartbeats(s)
	opening.Stream, opening.Access, opening.Limit = s, s, s.reader.Outbox().Limit
	return opening, nil
}

func (r *Relay) resume(ctx context.Context, progress checkpoint.Progress) (*stream, error) {
	s, err := r.resumeAt(ctx, progress.Position)
	if fault.IsPermanent(err) && !bytes.Equal(progress.Position, progress.Mark.Position) {
		// A new primary may lack uncaptured transactions that only Redis has counted.
		if s, err := r.resumeAt(ctx, progress.Mark.Position); err == nil {
			return s, nil
		}
	}
	return s, err
}

func (r *Relay) resumeAt(ctx context.Context, encoded json.RawMessage) (*stream, error) {
	position, err := decodePosition(encoded)
	if err != nil {
		return nil, err
	}
	server, err := source.Find(ctx, r.pipeline.MySQL, position.Point)
	if err != nil {
		return nil, err
	}
	previous := position.Server
	if position.Point, err = server.Resume(ctx, position.Point); err != nil {
		return nil, err
	}
	if position.Server != previous {
		r.log.Warn("following a new primary", "address", server.Address, "server", position.Server, "previous", previous)
	}
	return &stream{server: server, from: position}, nil
}

func decodePosition(encoded json.RawMessage) (position capture.Position, err error) {
	if len(encoded) > 0 && (json.Unmarshal(encoded, &position) != nil || position.Server == "") {
		return position, fault.Permanentf("the stored position is not one in a MySQL binlog, so the name belongs to a different source; choose another name")
	}
	return position, nil
}

// begin is a pipeline's very first start. It returns the server's definitions as catalog entries.
func (r *Relay) begin(ctx context.Context) (*stream, change.Entries, error) {
	server, err := source.Find(ctx, r.pipeline.MySQL, binlog.Point{})
	if err != nil {
		return nil, nil, err
	}
	point, err := server.Locate(ctx, r.pipeline.MySQL.Start)
	if err != nil {
		return nil, nil, err
	}
	if r.pipeline.MySQL.Start == (config.Start{}) {
		from, entries, err := capture.Traveller{Server: server, Tables: r.pipeline.Tables}.Latest(ctx, point)
		return &stream{server: server, from: from}, entries, err
	}
	entries, err := capture.Survey(ctx, server, point)
	return &stream{server: server, from: capture.Position{Point: point}}, entries, err
}
