// Package apply keeps a second MySQL in step with a pipeline's topics.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"binrelay/shared/alteration"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/format"
	"binrelay/shared/leader"
	"binrelay/shared/lineage"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/wait"
)

const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 10 * time.Second
)

// Source is what the applier needs to know of the pipeline's MySQL.
type Source struct {
	// Zone is the one in which messages write a TIMESTAMP, or nil if Find must tell.
	Zone *time.Location
	Find func(context.Context, change.Mark) (database.Source, error)
	Read alteration.Reader
	// Bridge helps to find the pipeline's former names. It may be nil.
	Bridge lineage.Bridge
}

// Applier applies one pipeline's topics.
type Applier struct {
	pipeline config.Pipeline
	settings config.Applier
	source   Source
	target   database.Server
	messages *format.Reader
	// journals says that DDL comes from the catalog, and bareKeys that only a message's key names the primary key.
	journals, bareKeys bool
	queue              queue.Queue
	state              queue.State
	monitor            *monitor
	log                *slog.Logger

	// These outlast a session.
	batchSize
	// missingSince is when a topic was first seen to be missing, or zero.
	missingSince time.Time
}

// New makes no request, so an error is one of configuration.
func New(pipeline config.Pipeline, source Source, log *slog.Logger) (*Applier, error) {
	settings, traits := pipeline.Apply, pipeline.Messages.Traits()
	switch {
	case settings.Address == "":
		return nil, errors.New("apply.address is not set; give the host:port of the MySQL to keep in step")
	case traits.Unappliable != "":
		return nil, fmt.Errorf("apply cannot read messages.format %s, which %s; set that, or feed it from a second pipeline in the format canal",
			pipeline.Messages.Format, traits.Unappliable)
	case pipeline.MySQL.AcceptPartialRows:
		return nil, errors.New("apply needs whole rows; set binlog_row_image=FULL, and remove mysql.accept_partial_rows")
	case pipeline.Dispatch.Topic != "":
		return nil, errors.New("apply reads only what binrelay's relay wrote, and this pipeline dispatches another program's messages")
	}
	if len(pipeline.Messages.Skip) > 0 || pipeline.MySQL.AcceptStatements {
		log.Warn("messages.skip or mysql.accept_statements leaves changes out of the topics, so the target can differ from the source")
	}
	settings.Group = cmp.Or(settings.Group, "binrelay."+pipeline.Name+".apply")
	a := &Applier{pipeline: pipeline, settings: settings, source: source, messages: format.NewReader(pipeline.Messages), monitor: newMonitor(pipeline.Name), log: log}
	a.journals, a.bareKeys = traits.Journals, traits.BareKeys
	a.batchSize = batchSize{most: settings.BatchRows, batchRows: settings.BatchRows}
	a.target = database.Server{
		Section: "apply", Address: string(settings.Address), User: settings.User, Password: settings.Password,
		TLS: settings.TLS, Timeout: time.Duration(settings.Timeout),
	}
	if _, err := a.target.TLSConfig(); err != nil {
		return nil, err
	}
	var err error
	if a.queue, err = queues.Open(pipeline); err != nil {
		return nil, err
	}
	a.state = a.queue.State(pipeline.Name)
	return a, nil
}

// Close ends the connections.
func (a *Applier) Close() { a.queue.Close() }

// Run applies until ctx ends or a fault needs an operator. With once it ends when it has applied all
// that the relay had sent. After any transient fault it begins again from what the target has stored.
func (a *Applier) Run(ctx context.Context, once bool) error {
	if !a.journals && !format.New(a.pipeline.Messages).Tells(change.TruncateTable) {
		a.log.Warn("with these messages settings a TRUNCATE does not reach the target, and other DDL may not")
	}
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := a.queue.Explain(a.runSession(ctx, once))
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the error is only the ending of ctx
		}
		if err == nil || fault.IsPermanent(err) {
			return err
		}
		if time.Since(began) > time.Minute {
			pause = shortestPause
		}
		a.monitor.set(leader.Retrying, err)
		a.log.Warn("trying again", "error", err, "in", pause)
		wait.For(ctx, pause)
	}
}

func (a *Applier) runSession(ctx context.Context, once bool) error {
	mark, err := a.state.LastMark(ctx, catalog.Settled)
	if err != nil {
		return err
	}
	if mark.ID == "" {
		err = fmt.Errorf("pipeline %s has not sent anything yet; start it with `binrelay run`", a.pipeline.Name)
		if once {
			return fault.Permanentf("%w", err)
		}
		return err
	}
	conn, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	s := &session{
		Applier: a, conn: conn, mark: mark.Mark, catalog: a.state.Follow(), zone: a.source.Zone,
		tables: map[change.TableName]*table{}, writers: map[string]bool{}, voiding: map[change.TableName]catalog.Break{},
	}
	s.feed = feed.New(a.pipeline.Name, a.pipeline.Messages)
	s.feed.DropKeys = !a.bareKeys
	s.feed.Admit, s.feed.BeforeRead = s.admit, conn.keepAlive
	return s.run(ctx, once)
}
