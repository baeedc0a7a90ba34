package capture

import (
	"context"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// recallBytes bounds the binlog that is searched for temporary tables older than the pipeline.
const recallBytes = 1 << 30

// hindsight implements schema.Hindsight for one statement. It keeps its first error, after which its answers mean nothing.
type hindsight struct {
	ctx context.Context
	Traveller
	ahead *lookahead
	step  *binlog.Step
	// shown caches what the server has said of each table.
	shown map[change.TableName]source.Shown
	err   error
}

// settle reads the step's statement, and finds out what it did to the definitions.
func (t Traveller) settle(ctx context.Context, definitions *schema.Schema, ahead *lookahead, step *binlog.Step) (schema.Statement, error) {
	h := &hindsight{ctx: ctx, Traveller: t, ahead: ahead, step: step, shown: map[change.TableName]source.Shown{}}
	st := definitions.Settle(step.Dialect.Read(step.Query), h)
	return st, h.err
}

func (h *hindsight) Presence(name change.TableName) schema.Presence {
	found := func() bool {
		_, found := h.ahead.presence(name, h.step.After.Place)
		return found
	}
	if !found() && !h.readTo(h.show(name).Until, found) {
		return schema.Unproven
	}
	if presence, found := h.ahead.presence(name, h.step.After.Place); found {
		return presence
	}
	return h.show(name).Presence
}

func (h *hindsight) Table(name change.TableName) *schema.Table {
	if h.changed(name) {
		return nil // the answer would prove nothing
	}
	return h.show(name).Table
}

func (h *hindsight) show(name change.TableName) source.Shown {
	if _, asked := h.shown[name]; !asked && h.err == nil {
		h.shown[name], h.err = h.Server.Show(h.ctx, name)
	}
	return h.shown[name]
}

func (h *hindsight) Database(name string) *schema.Database {
	if h.err != nil {
		return nil
	}
	databases, until, err := h.Server.ReadDatabases(h.ctx)
	h.shown[change.TableName{Database: name}], h.err = source.Shown{Until: until}, err
	return databases[name]
}

func (h *hindsight) Unchanged(name change.TableName) bool {
	return h.readTo(h.shown[name].Until, func() bool { return h.changed(name) }) && !h.changed(name)
}

// changed reports whether the binlog, as far as it was read ahead, has later DDL for the name.
func (h *hindsight) changed(name change.TableName) bool {
	return h.ahead.lastDDL(name).Compare(h.step.After.Place) > 0
}

// readTo reads ahead to a position, and reports whether it could.
func (h *hindsight) readTo(until binlog.Place, enough func() bool) bool {
	return h.err == nil && h.passed(h.ahead.extend(h.ctx, h.Server, h.step.Before, until, enough))
}

// passed reports whether there was no error. It keeps only a transient one: damage elsewhere in the binlog must not stop the relay here.
func (h *hindsight) passed(err error) bool {
	if !fault.IsPermanent(err) {
		h.err = err
	}
	return err == nil
}

func (h *hindsight) Wants(name change.TableName) bool { return h.Tables.Captures(name) }

func (h *hindsight) Temporaries() []schema.Temporary {
	if h.err != nil {
		return nil
	}
	earlier := schema.Schema{Temporaries: &schema.Temporaries{}}
	from, err := h.Server.Earlier(h.ctx, h.step.After.Place, recallBytes)
	if err == nil {
		err = h.Server.Scan(h.ctx, from, h.step.After.Place, func(step *binlog.Step) error {
			step.Overlook()
			if step.Kind == binlog.Statement && step.After.Compare(h.step.After.Place) < 0 {
				earlier.FollowTemporaries(step.Dialect.Read(step.Query))
			}
			return nil
		})
	}
	if !h.passed(err) {
		return nil
	}
	return earlier.Temporaries.Tables
}
