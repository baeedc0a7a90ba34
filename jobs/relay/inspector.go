package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/withheld"
	"binrelay/jobs/relay/zone"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
)

// Inspector answers questions about a pipeline's MySQL without reading its binlog.
// It refuses a server that is not the source of the mark, which is zero before the first start.
type Inspector struct {
	Pipeline config.Pipeline
}

// Tables lists the captured tables that the server has now, with their definitions in the catalog.
// Where transforms apply, these describe the rows as they are read; see change.Definition.Sent.
func (i Inspector) Tables(ctx context.Context, mark change.Mark, entries change.Entries) ([]change.Table, error) {
	server, err := i.find(ctx, mark)
	if err != nil {
		return nil, err
	}
	definitions, err := capture.LoadSchema(entries)
	if err != nil {
		return nil, err
	}
	tracker, err := withheld.Load(i.Pipeline.Topics, i.Pipeline.Transforms, entries)
	if err != nil {
		return nil, err
	}
	return existingTables(ctx, i.Pipeline, server, definitions, tracker)
}

// End returns a test for whether a position has reached where the binlog ends now.
func (i Inspector) End(ctx context.Context, mark change.Mark) (func(json.RawMessage) bool, error) {
	server, err := i.find(ctx, mark)
	if err != nil {
		return nil, err
	}
	return testForEnd(ctx, server)
}

func testForEnd(ctx context.Context, server *source.Server) (func(json.RawMessage) bool, error) {
	end, err := server.End(ctx)
	return func(encoded json.RawMessage) bool {
		position, err := decodePosition(encoded)
		return err == nil && position.SameServer(end) && position.Compare(end.Place) >= 0
	}, err
}

func (i Inspector) find(ctx context.Context, mark change.Mark) (*source.Server, error) {
	position, err := decodePosition(mark.Position)
	if err != nil {
		return nil, err
	}
	return source.Find(ctx, i.Pipeline.MySQL, position.Point)
}

// CapturedTables lists the captured tables that the server has now, without their definitions.
func CapturedTables(ctx context.Context, pipeline config.Pipeline) ([]change.Table, error) {
	return Inspector{pipeline}.Tables(ctx, change.Mark{}, nil)
}

func existingTables(ctx context.Context, pipeline config.Pipeline, server *source.Server, definitions *schema.Schema, tracker *withheld.Tracker) ([]change.Table, error) {
	names, err := server.TablesWhere(ctx, pipeline.Tables.Captures)
	var tables []change.Table
	for _, name := range names {
		table, _, _ := capture.DescribeSent(tracker, definitions, name) // a doubt stops only the table's rows
		tables = append(tables, table)
	}
	return tables, err
}

// leaveKeysOpen takes the definitions from tables that have sent no row, so
// that a restart between a CREATE and its ALTER pins no key.
func leaveKeysOpen(tables []change.Table, entries change.Entries) error {
	pins, err := catalog.Pins.All(entries)
	for i, table := range tables {
		if pins[table.Name].KeyFrom == "" {
			tables[i].Definition = nil
		}
	}
	return err
}

// Source returns the server that the relay would read, set up to format rows as the relay does.
func (i Inspector) Source(ctx context.Context, mark change.Mark) (database.Source, error) {
	server, err := i.find(ctx, mark)
	if err != nil {
		return database.Source{}, err
	}
	location, err := zoneOf(ctx, i.Pipeline, server)
	return directSource(i.Pipeline, server, location), err
}

func directSource(pipeline config.Pipeline, server *source.Server, location *time.Location) database.Source {
	return database.Source{Server: server.Access(), Zone: location, AcceptUnmapped: pipeline.MySQL.AcceptUnmappedText}
}

// zoneOf returns the zone in which the pipeline writes a TIMESTAMP.
func zoneOf(ctx context.Context, pipeline config.Pipeline, server *source.Server) (*time.Location, error) {
	if location, err := ConfiguredZone(pipeline); location != nil || err != nil {
		return location, err
	}
	return server.Zone(ctx)
}

// ConfiguredZone is nil unless the settings override the server's.
func ConfiguredZone(pipeline config.Pipeline) (*time.Location, error) {
	name := pipeline.TimestampZone()
	if name == "" {
		return nil, nil
	}
	location, err := zone.Parse(name)
	if err != nil {
		return nil, fmt.Errorf("mysql.time_zone: %w", err)
	}
	return location, nil
}
