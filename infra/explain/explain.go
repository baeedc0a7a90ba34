// Package explain says what a pipeline does with a table, and why. It changes nothing.
package explain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"binrelay/functions/ddl"
	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue/queues"
	"binrelay/shared/rules"
)

// ErrNoName says that what was typed names no table.
var ErrNoName = errors.New("is not of the form database.table")

// Report explains some of a pipeline's tables.
type Report struct {
	Pipeline string  `json:"pipeline"`
	Tables   []Table `json:"tables"`
	// Creates names all the topics that are missing, whichever tables are explained.
	Creates []string `json:"creates"`
	// Signals are the topics for heartbeats and the like, which belong to no table.
	Signals config.SignalTopics `json:"signals,omitempty"`
	// Stops lists what would stop a start, apart from the tables' own problems.
	Stops []string `json:"stops,omitempty"`
}

// survey is what the servers say.
type survey struct {
	pipeline    config.Pipeline
	names       []change.TableName
	definitions *schema.Schema
	pins        change.Pins
	withheld    *withheld.Tracker
}

// All explains every table that the source has.
func All(ctx context.Context, pipeline config.Pipeline) (Report, error) {
	s := &survey{pipeline: pipeline, definitions: &schema.Schema{}}
	server, err := s.list(ctx)
	if err == nil && server != nil {
		s.definitions, _, err = server.ReadSchema(ctx)
	}
	if err != nil {
		return Report{}, err
	}
	return s.explain(ctx, s.names)
}

// One explains a table, which need not exist. If a server fails, the report
// beside the error holds what the patterns alone say.
func One(ctx context.Context, pipeline config.Pipeline, typed string) (Report, error) {
	s := &survey{pipeline: pipeline, definitions: &schema.Schema{}}
	server, err := s.list(ctx)
	name := s.parse(typed)
	if server != nil {
		name = server.Fold(name)
	}
	if err == nil && server != nil && slices.Contains(s.names, name) {
		s.definitions.Tables = map[change.TableName]*schema.Table{}
		s.definitions.Tables[name], _, err = server.ReadTable(ctx, name)
	}
	if err == nil && name.Table == "" {
		return Report{}, fmt.Errorf("%q %w%s", typed, ErrNoName, Suggest(typed, s.names))
	}
	var report Report
	if err == nil {
		report, err = s.explain(ctx, []change.TableName{name})
	}
	if err != nil {
		return Report{Pipeline: pipeline.Name, Tables: []Table{byPatterns(pipeline, name)}}, err
	}
	// With functions, this process need not reach the registry.
	table := &report.Tables[0]
	if err := table.listSubjects(ctx, pipeline.Messages.Traits()); err != nil {
		table.Notes = append(table.Notes, "its subjects are not known: "+err.Error())
	}
	return report, nil
}

// list reads the catalog and the tables' names. A dispatcher has no server, and knows a table by its pin.
func (s *survey) list(ctx context.Context) (server *source.Server, err error) {
	catalogErr := s.readCatalog(ctx)
	if s.pipeline.Dispatch.Topic != "" {
		s.names = Pinned(s.pins)
	} else if server, err = source.Find(ctx, s.pipeline.MySQL, binlog.Point{}); err == nil {
		s.names, err = server.Tables(ctx)
	}
	return server, errors.Join(err, catalogErr)
}

func (s *survey) readCatalog(ctx context.Context) error {
	entries, pins, err := queues.ReadCatalog(ctx, s.pipeline)
	s.pins = pins
	if err == nil {
		s.withheld, err = withheld.Load(s.pipeline.Topics, s.pipeline.Transforms, entries)
	}
	return err
}

// parse goes by the known names first, since either part may hold a dot.
func (s *survey) parse(typed string) change.TableName {
	if i := slices.IndexFunc(s.names, func(name change.TableName) bool { return name.String() == typed }); i >= 0 {
		return s.names[i]
	}
	database, table, _ := strings.Cut(typed, ".")
	return change.TableName{Database: database, Table: table}
}

func (s *survey) explain(ctx context.Context, wanted []change.TableName) (Report, error) {
	// A topic's name and size can depend on the tables before it, so all are placed, as at a start.
	order := change.Order{Pins: s.pins}
	index, problems := map[change.TableName]int{}, map[change.TableName]error{}
	for _, name := range slices.Concat(s.names, wanted) {
		if _, ordered := index[name]; ordered || !s.pipeline.Tables.Captures(name) {
			continue
		}
		table, _, _ := capture.DescribeSent(s.withheld, s.definitions, name) // listColumns reports a doubt
		table.Definition = table.Definition.Sent()
		if problems[name] = s.pipeline.Topics.Check(s.pins, table); problems[name] != nil {
			table.Definition = nil
		}
		index[name], order.Tables = len(order.Tables), append(order.Tables, table)
	}
	for _, table := range change.WithoutRetired(change.WithBranches(order.Tables, s.pins), s.pins) {
		if table.Name.Branch != "" {
			order.Tables = append(order.Tables, table)
		}
	}
	// The limits are lifted so that they hide no table. stops reports them.
	unlimited := s.pipeline
	unlimited.Topics.Max, unlimited.Topics.Create = math.MaxInt, rules.CreateByAdmin
	provision, err := ddl.Preview(ctx, unlimited, order)
	if err != nil {
		return Report{}, err
	}
	report := Report{Pipeline: s.pipeline.Name, Tables: []Table{}, Creates: []string{}, Signals: s.pipeline.SignalTopics()}
	missing, used, exists := set(provision.Created), map[string]bool{}, set(s.names)
	for i, placement := range provision.Placements {
		if name := order.Tables[i].Name; exists[name.Whole()] && !s.pins[name].Retired && placement.Topic != "" && !used[placement.Topic] {
			used[placement.Topic] = true
			if missing[placement.Topic] {
				report.Creates = append(report.Creates, placement.Topic)
			}
		}
	}
	report.Stops = s.stops(len(used), len(report.Creates))
	topics := s.pipeline.Topics.Styled(s.pins, order.Tables, func(topic string) bool { return used[topic] && !missing[topic] })
	for _, name := range wanted {
		table := byPatterns(s.pipeline, name)
		if !exists[name] {
			table.Notes = append(table.Notes, "no such table is known"+Suggest(name.String(), s.names))
		}
		if i, captured := index[name]; captured {
			table.place(provision.Placements[i].Pin, order.Tables[i].Definition, problems[name])
			if table.pin.Routing != nil {
				table.route(s.pins, topics.For(name), s.pipeline.Messages.Hash())
			} else {
				table.compare(s.pins[name], topics.For(name), s.pipeline.Messages)
			}
			table.listColumns(s.withheld, s.definitions)
		}
		report.Tables = append(report.Tables, table)
	}
	return report, nil
}

func (s *survey) stops(topics, missing int) (stops []string) {
	if limit := s.pipeline.Topics.Max; topics > limit && missing > 0 {
		stops = append(stops, fmt.Sprintf("the rules ask for %d topics, more than topics.max (%d)", topics, limit))
	}
	if s.pipeline.Topics.Create == rules.CreateNever && missing > 0 {
		stops = append(stops, "topics.create is never, so the missing topics must be created first")
	}
	return stops
}

func set[T comparable](members []T) map[T]bool {
	has := make(map[T]bool, len(members))
	for _, member := range members {
		has[member] = true
	}
	return has
}
