package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"

	"binrelay/jobs/audit"
	"binrelay/jobs/dispatch"
	"binrelay/jobs/relay"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/leader"
)

// vetWait bounds the look at the servers that precedes a reload.
const vetWait = 10 * time.Second

// newSource makes a pipeline's source. An error is one of configuration.
type newSource func(config.Pipeline, promauto.Factory, *slog.Logger) (leader.Source, error)

// parts are all that is made from a pipeline's rules.
type parts struct {
	settings config.Pipeline
	source   leader.Source
	route    router
	ddl      provisioner
	// auditor is nil for a dispatcher: it compares topics with a MySQL's tables.
	auditor *audit.Auditor
}

// assemble makes no request, so an error is one of configuration.
func assemble(settings config.Pipeline, from newSource, monitor *leader.Monitor, log *slog.Logger) (p *parts, err error) {
	p = &parts{settings: settings}
	if p.source, err = from(settings, monitor.Factory, log); err != nil {
		return nil, err
	}
	if p.route, err = newRouter(settings); err != nil {
		return nil, err
	}
	if p.ddl, err = newProvisioner(settings); err != nil {
		p.route.Close()
		return nil, err
	}
	if p.dispatches() {
		return p, nil
	}
	if p.auditor, err = audit.New(settings, relay.Inspector{Pipeline: settings}, p.route, p.ddl, log); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *parts) forCandidate() leader.Parts {
	return leader.Parts{Pipeline: p.settings, Source: p.source, Route: p.route, DDL: p.ddl}
}

func (p *parts) dispatches() bool {
	_, is := p.source.(*dispatch.Dispatcher)
	return is
}

func (p *parts) close() {
	if p.auditor != nil {
		p.auditor.Close()
	}
	p.route.Close()
	p.ddl.Close()
}

// vet finds, without disturbing the leader, what would make the next settings
// fail. A server that does not answer is no objection: the change may be the cure.
func vet(ctx context.Context, next config.Pipeline, from newSource) error {
	trial, err := assemble(next, from, leader.NewMonitor(next.Name), slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer trial.close()
	ctx, cancel := context.WithTimeout(ctx, vetWait)
	defer cancel()
	// A remote function compares its rules with the caller's.
	mark, err := trial.route.Peek(ctx)
	if err == nil && !trial.dispatches() {
		err = relay.Inspector{Pipeline: next}.CheckRules(ctx, mark)
	}
	if fault.IsPermanent(err) {
		return err
	}
	return nil
}
