package supervisor

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"

	"binrelay/functions/ddl"
	"binrelay/functions/route"
	"binrelay/infra/remote"
	"binrelay/jobs/audit"
	"binrelay/jobs/dispatch"
	"binrelay/jobs/relay"
	"binrelay/jobs/snapshot"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/leader"
)

// vetWait bounds the look at the servers that precedes a reload.
const vetWait = 10 * time.Second

// Source says where the changes of a process's pipelines come from.
type Source int

// The sources of binrelay run and binrelay dispatch.
const (
	Binlog Source = iota
	CentralTopic
)

func (s Source) open(settings config.Pipeline, metrics promauto.Factory, log *slog.Logger) (leader.Source, error) {
	if s == CentralTopic {
		return dispatch.New(settings, metrics, log)
	}
	binlog, err := relay.New(settings, metrics, log)
	if err != nil {
		return nil, err
	}
	return snapshot.NewSource(settings, binlog, log)
}

// parts are all that is made from a pipeline's rules.
type parts struct {
	settings config.Pipeline
	source   leader.Source
	route    Router
	ddl      provisioner
	// auditor is nil for a dispatcher: it compares topics with a MySQL's tables.
	auditor *audit.Auditor
}

// assemble makes no request, so an error is one of configuration.
func assemble(settings config.Pipeline, from Source, monitor *leader.Monitor, log *slog.Logger) (p *parts, err error) {
	p = &parts{settings: settings}
	if p.source, err = from.open(settings, monitor.Factory, log); err != nil {
		return nil, err
	}
	if p.route, err = NewRouter(settings); err != nil {
		return nil, err
	}
	if p.ddl, err = newProvisioner(settings); err != nil {
		p.route.Close()
		return nil, err
	}
	if from == CentralTopic {
		return p, nil
	}
	if p.auditor, err = audit.New(settings, relay.Inspector{Pipeline: settings}, p.route, p.ddl, log); err != nil {
		p.close()
		return nil, err
	}
	p.auditor.CompareWith(Comparer(settings))
	return p, nil
}

func (p *parts) forCandidate() leader.Parts {
	return leader.Parts{Pipeline: p.settings, Source: p.source, Route: p.route, DDL: p.ddl}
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
func vet(ctx context.Context, next config.Pipeline, from Source) error {
	trial, err := assemble(next, from, leader.NewMonitor(next.Name), slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer trial.close()
	ctx, cancel := context.WithTimeout(ctx, vetWait)
	defer cancel()
	// A remote function compares its rules with the caller's.
	mark, err := trial.route.Peek(ctx)
	if err == nil && from == Binlog {
		err = relay.Inspector{Pipeline: next}.CheckRules(ctx, mark)
	}
	if fault.IsPermanent(err) {
		return err
	}
	return nil
}

// Router is the route handler, in this process or behind functions.route_url.
type Router interface {
	leader.Router
	Close()
}

// provisioner is the ddl handler, in this process or behind functions.ddl_url.
type provisioner interface {
	leader.Provisioner
	Close()
}

// NewRouter makes no request. The caller must Close the router.
func NewRouter(settings config.Pipeline) (Router, error) {
	if settings.Functions.RouteURL != "" {
		return remote.NewRoute(settings)
	}
	return route.New(settings)
}

func newProvisioner(settings config.Pipeline) (provisioner, error) {
	if settings.Functions.DDLURL != "" {
		return remote.NewDDL(settings)
	}
	return ddl.New(settings)
}
