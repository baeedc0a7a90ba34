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

// chunk is a snapshot's batch with the ids 0 to 4, of which the filter admits 1, 3 and 4.
func chunk(t *testing.T) (*change.Batch, transform.Transform) {
	t.Helper()
	entry := rules.Transform{Mask: map[string]string{"card": "*"}}
	assert.NoError(t, entry.Where.UnmarshalText([]byte("id NOT IN (0, 2)")))
	read, _, err := treat.Subject{Entries: []rules.Entry{{Transform: entry}}}.Project(
		&change.Definition{Columns: []change.Column{{Name: "id", Type: "int"}, {Name: "card", Type: "text"}}})
	assert.NoError(t, err)
	batch := &change.Batch{Tables: []change.Table{{Definition: read}}, Catalog: change.Entries{}}
	for id := range 5 {
		batch.Changes = append(batch.Changes, change.Change{Kind: change.Insert, Snapshot: true, Joined: id > 0, Index: int32(batch.Cells.Len())})
		for _, text := range []string{fmt.Sprint(id), "secret"} {
			batch.Cells.Text = append(batch.Cells.Text, text...)
			batch.Cells.Close(change.Present)
		}
	}
	hider, err := hide.New(transform.Setup{Pipeline: config.Pipeline{Transforms: rules.Transforms{entry}}, Log: slog.New(slog.DiscardHandler)})
	assert.NoError(t, err)
	return batch, hider
}

func TestTheResultHasOnlyWhatIsSent(t *testing.T) {
	batch, hider := chunk(t)
	out, err := hider.Apply(batch)
	assert.NoError(t, err)
	assert.Equal(t, string(out.Cells.Text), "1*3*4*")
	assert.Equal(t, []bool{out.Changes[0].Joined, out.Changes[1].Joined, out.Changes[2].Joined}, []bool{false, true, true})
	_, err = out.Wire(1 << 20)
	assert.NoError(t, err)
}

func TestABatchThatMissedItsTransformsCannotBeSentToAFunction(t *testing.T) {
	batch, _ := chunk(t)
	if _, err := batch.Wire(1 << 20); err == nil || !strings.Contains(err.Error(), "have not been applied") {
		t.Errorf("got %v", err)
	}
}

func TestWithoutTransformsThereIsNothingToRun(t *testing.T) {
	hider, err := hide.New(transform.Setup{})
	assert.NoError(t, err)
	assert.Equal(t, hider, nil)
}
