package stored_test

import (
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
	"binrelay/shared/transform/transforms"
	"binrelay/shared/transform/treat"
	"binrelay/tests/assert"
)

// A release that made other digests of the same settings would take them for changed, and stop.
func TestTheRecordOfATransformedTable(t *testing.T) {
	stored := change.Entries{"transform/shop/t": []byte(`{"version":1,"value":{"filter":"0f3f8d161821","hides":"4762b7363cb0",` +
		`"hashed":["id"],"hashes_key":true,"key_id":"5d32ffb916cbf83c","refiltered":"2026-01-31T08:00:00Z"}}`)}
	catalog.Pins.Put(stored, change.TableName{Database: "shop", Table: "t"}, &change.Pin{Topic: "t", Key: []string{"id"}, KeyFrom: change.PrimaryKey})
	name, entry := change.TableName{Database: "shop", Table: "t"}, rules.Transform{Tables: make(rules.Patterns, 1), Hash: []string{"id"}}
	record, err := treat.Records.One(stored, name)
	assert.NoError(t, err)
	assert.Equal(t, record.Refiltered, time.Date(2026, 1, 31, 8, 0, 0, 0, time.UTC))

	assert.NoError(t, entry.Tables[0].UnmarshalText([]byte(`shop\.t`)))
	assert.NoError(t, entry.Where.UnmarshalText([]byte("id IN (1, NULL) OR name = 'a'")))
	pipeline := config.Pipeline{Transforms: rules.Transforms{entry}, Hashing: config.Hashing{Key: "0123456789abcdef"}}
	read, _, err := treat.Subject{Name: name, Entries: pipeline.Transforms.For(name)}.Project(
		&change.Definition{Columns: []change.Column{{Name: "id", Type: "int"}, {Name: "name", Type: "text"}}, PrimaryKey: []string{"id"}})
	assert.NoError(t, err)
	chain, err := transforms.Open(pipeline, stored)
	assert.NoError(t, err)
	out, err := chain.Apply(&change.Batch{Tables: []change.Table{{Name: name, Definition: read}}, Catalog: change.Entries{}})
	assert.NoError(t, err)
	assert.Equal(t, string(out.Catalog["transform/shop/t"]), "")
}
