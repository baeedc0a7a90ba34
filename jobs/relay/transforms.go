package relay

import (
	"context"

	"binrelay/jobs/relay/capture"
	"binrelay/shared/change"
	"binrelay/shared/transform/transforms"
)

// checkTransforms refuses transforms that do not fit the tables, and warns of those that match none.
func (r *Relay) checkTransforms(ctx context.Context, options capture.Options, tables []change.Table) error {
	if len(r.pipeline.Transforms) == 0 {
		return nil
	}
	names := make([]change.TableName, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	for _, entry := range options.Withheld.Unmatched(names) {
		r.log.Warn("a transform matches no captured table; if its pattern is wrong, what it should keep back is sent", "setting", entry.Setting("tables"))
	}
	return options.CheckTransforms(ctx, tables)
}

// transformed returns the tables as they would be sent, or the error with which a start would refuse the transforms.
func (i Inspector) transformed(ctx context.Context, mark change.Mark, entries change.Entries, tables []change.Table) ([]change.Table, error) {
	chain, err := transforms.Open(i.Pipeline, entries)
	if err != nil || len(chain) == 0 {
		return tables, err
	}
	server, err := i.find(ctx, mark)
	if err != nil {
		return nil, err
	}
	if err := (capture.Options{Server: server}).CheckTransforms(ctx, tables); err != nil {
		return nil, err
	}
	sent, err := chain.Apply(&change.Batch{Tables: tables, Catalog: change.Entries{}})
	if err != nil {
		return nil, err
	}
	return sent.Tables, nil
}
