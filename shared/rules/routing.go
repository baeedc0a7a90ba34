package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/partition"
)

const (
	// branchField stands in a filled-in rule's topic where the configuration has {row.COLUMN}.
	branchField = "{row}"
	// idHeader has an event's id.
	idHeader = "id"
)

var rowField = regexp.MustCompile(`\{row\.([^{}]+)\}`)

// OutboxColumns names an outbox table's columns. Those that are unset have Debezium's names.
type OutboxColumns struct {
	ID      string `yaml:"id,omitempty"`
	Key     string `yaml:"key,omitempty"`
	Payload string `yaml:"payload,omitempty"`
	// Headers has a column for each further header.
	Headers map[string]string `yaml:"headers,omitempty"`
}

// Routes reports whether any rule routes by a column, or names an outbox.
func (t Topics) Routes() bool { return slices.ContainsFunc(t.Rules, Rule.Routes) }

// Routes reports whether the rule routes by a column, or names an outbox.
func (r Rule) Routes() bool { return r.Outbox || r.column != "" || rowField.MatchString(r.Topic) }

// RoutingColumn is the column that the topic of a filled-in rule uses, or "".
func (r Rule) RoutingColumn() string { return r.column }

// withRouting fills in what follows from the rule's topic and from outbox.
func (r Rule) withRouting(naming Naming) Rule {
	if r.Outbox {
		r.Topic = cmp.Or(r.Topic, naming.outboxTopic())
		r.Hash, r.Key, r.MissingKey = partition.Outbox, []string{cmp.Or(r.OutboxColumns.Key, "aggregateid")}, ""
	}
	if match := rowField.FindStringSubmatch(r.Topic); match != nil {
		r.column = match[1]
	}
	return r
}

// outboxTopic is the template of an outbox whose rule names no topic.
func (n Naming) outboxTopic() string {
	if n.isRocketMQ() {
		return "outbox_event_{row.aggregatetype}"
	}
	return "outbox.event.{row.aggregatetype}"
}

// routing is what a filled-in rule asks for, or nil.
func (r Rule) routing() *change.Routing {
	if !r.Routes() {
		return nil
	}
	routing := &change.Routing{Column: r.column, Asked: r.column}
	if columns := r.OutboxColumns; r.Outbox {
		routing.Outbox = &change.Outbox{
			Key: r.Key[0], Payload: cmp.Or(columns.Payload, "payload"),
			Headers: overlay(map[string]string{idHeader: cmp.Or(columns.ID, "id")}, columns.Headers),
		}
	}
	return routing
}

// MayRouteWith reports whether a column chooses the table's topics, or is part of its events. If the
// table lacks a column that the filled-in rule names, any of its columns may be that one, renamed.
func (r Rule) MayRouteWith(column string, table *change.Definition) bool {
	asked := r.routing()
	if asked == nil {
		return false
	}
	var named []string
	if asked.Column != "" {
		named = append(named, asked.Column)
	}
	if outbox := asked.Outbox; outbox != nil {
		named = slices.AppendSeq(append(named, outbox.Key, outbox.Payload), maps.Values(outbox.Headers))
	}
	return containsFold(named, column) || len(missing(table, named)) > 0
}

// RoutesLike reports whether a table with this pin has its rows divided as the rule asks.
func (r Rule) RoutesLike(pin change.Pin) bool {
	if pin.Routing == nil {
		return !r.Routes()
	}
	return r.Outbox == (pin.Routing.Outbox != nil) && containsFold([]string{pin.Routing.Column, pin.Routing.Asked}, r.column)
}

// Route returns the pin of a whole table, which has Routing and no topic if the table is routed. Like the rest of
// a pin, its routing overrules the rule for as long as the table has a topic, and a pinned column while it exists.
func (r Rule) Route(pins change.Pins, table change.Table) (change.Pin, error) {
	pin, asked := pins[table.Name], r.routing()
	if !r.RoutesLike(pin) {
		// An outbox's events are no rows, so no key moves when a table becomes one.
		if len(pins.TopicsOf(table.Name)) == 0 || r.Outbox && pin.Routing == nil {
			pin = change.Pin{Routing: asked}
		} else if pin.Routing != nil && r.Outbox != (pin.Routing.Outbox != nil) {
			return pin, fault.Permanentf("outbox has changed in the rule of table %q, so its topics would get both rows and events; "+
				"restore the rule, or start a pipeline under a new name and with other topics", table.Name)
		}
	}
	if pin.Routing == nil {
		return pin, nil
	}
	fit := columnFit{table: table}
	pin.Routing = fit.routing(*pin.Routing, cmp.Or(asked, &change.Routing{}))
	if fit.err != nil {
		return pin, fit.err
	}
	table.Outbox = pin.Routing.Outbox
	return r.WithKey(pin, table)
}

// Check returns the error with which a row of the table would stop the relay.
func (t Topics) Check(pins change.Pins, table change.Table) (err error) {
	pin := pins[table.Name]
	if table.Name.Branch == "" {
		pin, err = t.For(table.Name).Route(pins, table)
	}
	if err != nil || pin.Routing != nil {
		return err
	}
	if pin.Retired {
		pin = change.Pin{}
	}
	_, err = t.WithKey(pin, table)
	return err
}

// columnFit finds the columns of a routing in a table, after the renames that the table has just had.
type columnFit struct {
	table change.Table
	err   error
}

func (f *columnFit) routing(pinned change.Routing, asked *change.Routing) *change.Routing {
	if strings.EqualFold(pinned.Column, asked.Column) {
		pinned.Asked = asked.Asked
	}
	if followed := f.follow(pinned.Column); followed != "" {
		pinned.Column = f.first("which its topic is named after", "the rule's topic", followed, asked.Column)
		if pinned.Column != followed {
			pinned.Asked = asked.Asked
		}
	}
	if pinned.Outbox == nil {
		return &pinned
	}
	const setting = "outbox_columns"
	was, now := pinned.Outbox, asked.Outbox
	pinned.Outbox = &change.Outbox{
		Key:     f.first("the key of its events", setting, f.follow(was.Key), now.Key),
		Payload: f.unpinned("the payload of its events", was.Payload, now.Payload),
		Headers: map[string]string{},
	}
	for _, header := range slices.Sorted(maps.Keys(now.Headers)) {
		pinned.Outbox.Headers[header] = f.unpinned("the header "+header+" of its events", was.Headers[header], now.Headers[header])
	}
	return &pinned
}

// unpinned finds a column that moves no key. The rule's name comes first, and the stored name only follows renames.
func (f *columnFit) unpinned(role, stored, asked string) string {
	if f.table.Definition == nil {
		return cmp.Or(f.follow(stored), asked)
	}
	return f.first(role, "outbox_columns", asked, stored)
}

func (f *columnFit) follow(column string) string {
	for from, to := range f.table.Renamed.Columns {
		if strings.EqualFold(from, column) {
			return to
		}
	}
	return column
}

// first returns the first of two columns that the table has, or may have.
func (f *columnFit) first(role, setting, column, fallback string) string {
	definition := f.table.Definition
	switch {
	case definition == nil || definition.Index(column) >= 0:
	case definition.Index(fallback) >= 0:
		return fallback
	default:
		f.err = cmp.Or(f.err, fault.Permanentf("table %q sends no column %q, %s; correct %s in topics.rules, and see that no rule or transform drops the column",
			f.table.Name, column, role, setting))
	}
	return column
}

func (r Rule) validateRouting() error {
	fields := rowField.FindAllStringSubmatch(r.Topic, -1)
	switch {
	case len(fields) > 1 || strings.Contains(r.Topic, branchField):
		return fmt.Errorf("topic %q may use one column, written as {row.COLUMN}", r.Topic)
	case len(fields) == 1 && !r.Keeps(fields[0][1]):
		return fmt.Errorf("topic uses the column %q, which the rule drops, so its values would show in the names of topics; keep the column", fields[0][1])
	case !r.Outbox && !reflect.ValueOf(r.OutboxColumns).IsZero():
		return errors.New("outbox_columns has no effect without outbox: true; set that, or remove it")
	case r.Outbox && (len(r.Key) > 0 || r.Hash != ""):
		return errors.New("key and hash do not go with outbox, whose events are partitioned by outbox_columns.key; remove them")
	}
	for header, column := range r.OutboxColumns.Headers {
		if header == "" || header == idHeader || strings.HasPrefix(header, "binrelay.") || column == "" {
			return fmt.Errorf("outbox_columns.headers: %q needs a column, and must neither be id nor begin with \"binrelay.\"", header)
		}
	}
	return nil
}
