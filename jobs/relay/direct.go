package relay

import (
	"context"
	"fmt"
	"time"

	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/zone"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
)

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
