package relay

import (
	"context"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/config"
)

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
