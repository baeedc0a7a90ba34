package format

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/message"
)

// throughSchema writes a cell in a format with schemas, and returns what it reads back as.
func throughSchema(t *testing.T, settings config.Messages, topic string, c change.Column, cell string) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s, %s %.40q: %v", topic, c.Type, cell, err)
		}
	}
	f, reader, definition := New(settings), NewReader(settings), withKey(c)
	table, err := f.NewTable(change.Table{Name: name, Definition: definition, Placement: change.Placement{Pin: change.Pin{Topic: topic}}})
	check(err)
	if f.Prepare != nil {
		check(f.Prepare(t.Context(), table))
	}
	rows := []change.RowChange{{Row: image("1", cell)}}
	encoded := message.Encoded{
		Key: table.AppendKey(nil, &rows[0]), Value: table.AppendRows(nil, &Stamp{Kind: change.Insert}, rows),
		Dates: table.(message.Described).AppendDates(nil, change.Insert, &rows[0]),
	}
	check(reader.Fetch(t.Context(), encoded.Key, encoded.Value))
	m, err := reader.read(encoded)
	check(err)
	rows, err = m.Images(definition)
	check(err)
	return shown(rows[0].At(1))
}

func TestCellsReadBackWithSchemasUnderEveryOption(t *testing.T) {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	loaded, err := config.Load("", []string{"BINRELAY_REGISTRY_URL=" + registry.URL()})
	if err != nil {
		t.Fatal(err)
	}
	for _, variant := range []string{"debezium", "iso", "connect"} {
		for _, format := range []config.Format{config.Debezium, config.DebeziumAvro} {
			settings := loaded.Pipelines[0].Messages
			settings.Format, settings.Debezium = format, variants[variant].Debezium
			settings.Debezium.Schemas = true
			for i, sample := range samples {
				topic := fmt.Sprint(variant, i) // a subject of its own
				for _, cell := range append([]string{null}, sample.cells...) {
					want, lost := sample.lost[variant]
					if !lost || cell == null || want == null { // a header has the dates that are null
						want = cell
					}
					if got := throughSchema(t, settings, topic, sample.column, cell); got != want {
						t.Errorf("%s, %s: %s %.40q reads back as %.40q", format, variant, sample.column.Type, cell, got)
					}
				}
			}
		}
	}
}
