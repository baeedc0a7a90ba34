// Package tools_test runs checkpoint, doctor, explain and tail against real servers.
package tools_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func onEachServer(t *testing.T, test func(*testing.T, rig.Version)) {
	t.Helper()
	t.Parallel()
	fixture.OnEachServer(t, test)
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// wantRows compares the rows in Kafka, in the order of binrelay.seq, and checks that no number is given out twice.
func wantRows(f *fixture.Pipeline, want ...string) {
	f.T.Helper()
	records := rig.InSequence(f.Records())
	var got []string
	for i, record := range records {
		if i > 0 && record.Seq() == records[i-1].Seq() {
			f.T.Errorf("two messages have binrelay.seq %d", record.Seq())
		}
		var cells []string
		gjson.GetBytes(record.Value, "data.0").ForEach(func(name, value gjson.Result) bool {
			cells = append(cells, name.Str+"="+value.Str)
			return true
		})
		if !gjson.GetBytes(record.Value, "isDdl").Bool() {
			got = append(got, strings.Join(cells, " "))
		}
	}
	if !slices.Equal(got, want) {
		f.T.Fatalf("Kafka has the rows %q, want %q", got, want)
	}
}

// storedState is all that the pipeline keeps in Kafka, for comparing.
func storedState(f *fixture.Pipeline) string {
	f.T.Helper()
	all, _ := json.Marshal([]any{f.Kafka.Read(f.T, "_binrelay."+f.Name), f.Kafka.Topics(f.T, "_binrelay."+f.Name), f.Topics()})
	return string(all)
}

func wantUnchanged(f *fixture.Pipeline, before string) {
	f.T.Helper()
	if storedState(f) != before {
		f.T.Error("the pipeline's topics or state have changed")
	}
}
