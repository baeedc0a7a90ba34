// Package routing divides the rows of a table among branches, one for each value of its routing column.
// A branch is a change.Table with a pin of its own, so it is placed, encoded and audited as a table is.
package routing

import (
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// Router sees all of a source's batches in order, after the transforms, from one goroutine.
type Router struct {
	topics rules.Topics
	log    *slog.Logger
	// routes says that some rule routes. Otherwise only a pin can.
	routes bool
	// known caches the tables' rules, and warned has the warnings that were logged.
	known  map[change.TableName]rules.Rule
	warned map[warning]bool
	// spare is swapped with a batch's list of changes.
	spare []change.Change
}

type warning struct {
	table change.TableName
	text  string
}

// New makes a router for one term.
func New(topics rules.Topics, log *slog.Logger) *Router {
	return &Router{topics: topics, log: log, routes: topics.Routes(), known: map[change.TableName]rules.Rule{}, warned: map[warning]bool{}}
}

// Split changes the batch in place. It appends branches to its tables, and gives them the rows and statements of the routed
// tables. Those keep their statements too, and get a placement without a topic. Their new pins are put in pins and
// in the batch's catalog entries; the branches are left for the caller to place. After an error the batch must not be sent.
func (r *Router) Split(batch *change.Batch, pins change.Pins) error {
	routed := false
	for i := range batch.Tables {
		table := &batch.Tables[i]
		if !r.routes && pins[table.Name].Routing == nil {
			continue
		}
		if err := r.pin(table, pins, batch.Catalog); err != nil {
			return err
		}
		routed = routed || table.Placement.Routing != nil
	}
	if !routed {
		return nil
	}
	s := split{Router: r, batch: batch, pins: pins, sources: make([]source, len(batch.Tables)), out: r.spare[:0]}
	if err := s.run(); err != nil {
		return err
	}
	r.spare, batch.Changes = batch.Changes, s.out
	return nil
}

func (r *Router) rule(table *change.Table) rules.Rule {
	rule, known := r.known[table.Name]
	if !known {
		rule = r.topics.For(table.Name)
		r.known[table.Name] = rule
	}
	if table.Gone {
		delete(r.known, table.Name)
	}
	return rule
}

// pin brings the pin of a whole table up to date, and makes it the table's placement if the table is routed.
func (r *Router) pin(table *change.Table, pins change.Pins, changes change.Entries) error {
	rule := r.rule(table)
	old := pins[table.Name]
	if !rule.Routes() && old.Routing == nil {
		return nil
	}
	// A renamed table keeps the columns that its old name has followed.
	if former := pins[table.Renamed.From]; old.Topic == "" && former.Routing != nil && rule.RoutesLike(former) && (old.Routing == nil || rule.RoutesLike(old)) {
		inherited := old
		inherited.Routing = former.Routing
		pins[table.Name] = inherited
	}
	pin, err := rule.Route(pins, *table)
	if err != nil {
		return err
	}
	r.report(table.Name, rule, old, pin)
	if pin.Routing == nil {
		if old.Routing != nil { // the rule no longer routes, and no branch has a topic
			delete(pins, table.Name)
			catalog.Pins.Put(changes, table.Name, nil)
		}
		return nil
	}
	if !table.Gone {
		pin.Gone = nil
	}
	if !reflect.DeepEqual(pin, old) {
		pins[table.Name] = pin
		catalog.Pins.Put(changes, table.Name, &pin)
	}
	table.Placement = change.Placement{Pin: pin}
	return nil
}

func (r *Router) report(name change.TableName, rule rules.Rule, old, pin change.Pin) {
	switch {
	case !rule.RoutesLike(pin):
		r.warn(name, "a table's pin overrules the routing column of its rule; see binrelay audit")
	case old.Topic != "" && !old.Retired && pin.Routing != nil:
		r.warn(name, "a table has become an outbox, and its own topic gets no more messages", "topic", old.Topic)
	case old.Routing != nil && pin.Routing != nil && !strings.EqualFold(old.Routing.Column, pin.Routing.Column):
		r.log.Warn("a table's routing column has changed", "table", name.String(), "old", old.Routing.Column, "new", pin.Routing.Column)
	}
}

// warn logs a warning once in a term for each table.
func (r *Router) warn(table change.TableName, text string, args ...any) {
	if key := (warning{table, text}); !r.warned[key] {
		r.warned[key] = true
		r.log.Warn(text, slices.Concat([]any{"table", table.String()}, args)...)
	}
}

// Branch names the branch of a row by its cell of the routing column, which must not be absent.
func Branch(column *change.Column, text []byte, state change.State) string {
	if state == change.Null {
		return change.NullBranch
	}
	// By label, since DDL can give the labels other numbers.
	if len(column.Labels) > 0 {
		text = column.AppendLabels(nil, text)
	}
	return change.BranchOf(text)
}
