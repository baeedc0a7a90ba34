package debezium

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/connect"
	"binrelay/shared/registry"
	"binrelay/tests/assert"
)

// newRegistry accepts every schema, so each refusal is our own.
func newRegistry(t *testing.T) (Registry, *sr.Client) {
	t.Helper()
	server := srfake.New(srfake.WithGlobalCompat(sr.CompatNone))
	t.Cleanup(server.Close)
	admin, err := sr.NewClient(sr.URLs(server.URL()))
	if err != nil {
		t.Fatal(err)
	}
	r := Registry{Client: registry.New(registry.Options{
		URL:       server.URL(),
		TLS:       func() (*tls.Config, error) { return &tls.Config{MinVersion: tls.VersionTLS12}, nil },
		TLSRemedy: func(error) string { return "" },
	})}
	return r, admin
}

func TestTopicRecordNamesEvenTheFirstTablesSubject(t *testing.T) {
	r, admin := newRegistry(t)
	r.Subjects = TopicRecordSubjects
	if _, err := r.register(t.Context(), "t", true, connect.Record("s.d.a.Key", connect.Int32.Field("id"))); err != nil {
		t.Fatal(err)
	}
	if subjects, err := admin.Subjects(t.Context()); err != nil || strings.Join(subjects, " ") != "t-s.d.a.Key" {
		t.Errorf("the subjects are %q, %v", subjects, err)
	}
}

func TestAColumnKeepsItsUnitUntilItsSubjectIsDeleted(t *testing.T) {
	r, admin := newRegistry(t)
	millis, micros, text := connect.Int64.Named(millisName), connect.Int64.Named(microsName), connect.Schema{Type: connect.String}
	const finer, coarser = "(milliseconds) to int64 (microseconds)", "(microseconds) to int64 (milliseconds)"
	for _, step := range []struct {
		why, deleted, table string
		column              connect.Field
		refusal             string
	}{
		{"the first version", "", "a", millis.Optional("at"), ""},
		{"another unit", "", "a", micros.Optional("at"), finer},
		{"a dropped column", "", "a", micros.Optional("exact"), ""},
		{"its return in another unit", "", "a", micros.Optional("at"), finer},
		{"its return in its own unit", "", "a", millis.Optional("at"), ""},
		{"another table of the topic", "", "b", micros.Optional("at"), ""},
		{"that table, once the first has no subject", "t-value", "b", millis.Optional("at"), coarser},
		{"the remedy", "", "a", micros.Optional("at"), ""},
		{"the way back", "", "a", millis.Optional("at"), coarser},
		{"a type at which readers fail by themselves", "", "a", text.Optional("at"), ""},
		{"a decimal, whose bytes would be read as text", "", "a", connect.Decimal(5, 2).Optional("at"), "string to bytes"},
	} {
		if step.deleted != "" {
			if _, err := admin.DeleteSubject(t.Context(), step.deleted, sr.SoftDelete); err != nil {
				t.Fatal(err)
			}
		}
		row := connect.Record("s.d."+step.table+".Value", step.column).Optional("after")
		_, err := r.register(t.Context(), "t", false, connect.Record("s.d."+step.table+".Envelope", row))
		if (err == nil) != (step.refusal == "") || err != nil && (!fault.IsPermanent(err) || !strings.Contains(err.Error(), step.refusal)) {
			t.Errorf("%s gives %v, want %q", step.why, err, step.refusal)
		}
	}
}

func TestShardsOfATopicMustAgreeOnUnits(t *testing.T) {
	r, admin := newRegistry(t)
	met := shards{}
	send := func(table, column string, scale int) error {
		price := change.Column{Name: column, Type: "decimal", Length: 9, Scale: scale}
		writer, err := newAvroTable(change.Table{
			Name: change.TableName{Database: "d", Table: table}, Definition: &change.Definition{Columns: []change.Column{price}},
			Placement: change.Placement{Pin: change.Pin{Topic: "t"}},
		}, Options{Schemas: true})
		assert.NoError(t, err)
		return writer.(*avroTable).register(t.Context(), r, met)
	}
	wantRefused := func(why string, err error) {
		t.Helper()
		if !fault.IsPermanent(err) || !strings.Contains(err.Error(), "topic-record") {
			t.Errorf("%s gives %v", why, err)
		}
	}
	assert.NoError(t, errors.Join(send("a", "price", 2), send("b", "price", 2), send("unrelated", "cost", 4)))
	wantRefused("a shard of a later table", send("like_unrelated", "cost", 2))
	clear(met) // a restart
	wantRefused("a new shard with another scale", send("c", "price", 4))

	_, err := admin.DeleteSubject(t.Context(), "t-value", sr.SoftDelete)
	clear(met)
	assert.NoError(t, errors.Join(err, send("b", "price", 2)))
	wantRefused("the first shard that is altered", send("a", "price", 4))
	r.Subjects = TopicRecordSubjects
	assert.NoError(t, errors.Join(send("a", "price", 4), send("b", "price", 2)))
}
