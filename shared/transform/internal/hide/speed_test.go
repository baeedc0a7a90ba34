package hide_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
	"binrelay/shared/transform"
	"binrelay/shared/transform/internal/hide"
	"binrelay/shared/transform/treat"
	"binrelay/tests/assert"
)

// BenchmarkRow times the parts of one condition and one hashed column, for each row.
func BenchmarkRow(b *testing.B) {
	const rows = 20_000 // far more values than a hasher remembers
	entry := rules.Transform{Hash: []string{"email"}}
	assert.NoError(b, entry.Where.UnmarshalText([]byte("amount >= 0")))
	read, _, err := treat.Subject{Entries: []rules.Entry{{Transform: entry}}}.Project(&change.Definition{Columns: []change.Column{
		{Name: "id", Type: "int"}, {Name: "note", Type: "text"}, {Name: "email", Type: "text"}, {Name: "amount", Type: "decimal"},
	}})
	assert.NoError(b, err)
	batch := &change.Batch{Tables: []change.Table{{Definition: read}}, Catalog: change.Entries{}}
	for id := range rows {
		batch.Changes = append(batch.Changes, change.Change{Kind: change.Insert, Index: int32(batch.Cells.Len())})
		for _, text := range []string{fmt.Sprint(id), strings.Repeat("x", 120), fmt.Sprintf("customer.%d@example.org", id), "1234567.89"} {
			batch.Cells.Text = append(batch.Cells.Text, text...)
			batch.Cells.Close(change.Present)
		}
	}
	hider, err := hide.New(transform.Setup{Pipeline: config.Pipeline{Transforms: rules.Transforms{entry}}, Log: slog.New(slog.DiscardHandler)})
	assert.NoError(b, err)
	hasher, hash := treat.NewHasher("key"), make([]byte, 0, 64)
	eachRow := func(part func(first int)) func() {
		return func() {
			for _, c := range batch.Changes {
				part(int(c.Index))
			}
		}
	}
	for name, part := range map[string]func(){
		"filter": eachRow(func(first int) { _, _ = treat.PlanOf(read).Sift(change.Insert, &batch.Cells, first) }),
		"hash": eachRow(func(first int) {
			email, _ := batch.Cells.At(first + 2)
			hasher.Append(hash, email)
		}),
		"hash-and-copy": func() { _, _ = hider.Apply(batch) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				part()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
