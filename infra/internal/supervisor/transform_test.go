package supervisor

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/transform"
	"binrelay/shared/transform/transforms"
)

const keptColumns catalog.Section[string] = "test-transform"

// lastColumnOnly sends only each table's last column, as its key. It drops
// the rows whose value there is "drop", and fails at the value "fail".
type lastColumnOnly struct{ out change.Batch }

func (l *lastColumnOnly) Apply(in *change.Batch) (*change.Batch, error) {
	l.out.Reset()
	l.out.Catalog = in.Catalog
	for _, table := range in.Tables {
		last := table.Definition.Columns[len(table.Definition.Columns)-1]
		table.Definition = &change.Definition{Columns: []change.Column{last}, PrimaryKey: []string{last.Name}}
		l.out.Tables = append(l.out.Tables, table)
		keptColumns.Put(l.out.Catalog, table.Name, &last.Name)
	}
	for _, c := range in.Changes {
		row, _ := in.Images(c)
		text, state := row.At(len(in.Tables[c.Table].Definition.Columns) - 1)
		switch string(text) {
		case "fail":
			return nil, fault.Permanentf("the transform refuses")
		case "drop":
			continue
		}
		c.Index, c.Joined = int32(l.out.Cells.Len()), false
		l.out.Changes = append(l.out.Changes, c)
		l.out.Cells.Text = append(l.out.Cells.Text, text...)
		l.out.Cells.Close(state)
	}
	return &l.out, nil
}

func TestATransformSeesSnapshotsAndLiveChangesBeforeTheyLeave(t *testing.T) {
	p := newProcess(t)
	table := change.TableName{Database: p.name, Table: "a"}
	var stored change.Entries // as the latest term found it
	all := transforms.All
	t.Cleanup(func() { transforms.All = all })
	transforms.All = []transforms.Maker{func(setup transform.Setup) (transform.Transform, error) {
		stored = change.Entries{}
		stored.Apply(setup.Stored)
		return &lastColumnOnly{}, nil
	}}
	p.exec("CREATE DATABASE DB", "CREATE TABLE DB.a (secret varchar(9) PRIMARY KEY, shown varchar(9))",
		"INSERT INTO DB.a VALUES ('secret1', 'drop'), ('secret2', 'existing')")
	settings := p.configure("snapshot: {initial: true}\ntables: {include: ['DB\\.a']}")
	stop, _ := p.start(settings, Binlog)
	p.await("a", "existing")
	p.exec("INSERT INTO DB.a VALUES ('secret3', 'drop')", "INSERT INTO DB.a VALUES ('secret4', 'live')")
	p.await("a", "live")
	stop()

	p.exec("INSERT INTO DB.a VALUES ('secret5', 'with it'), ('secret6', 'fail')")
	_, ended := p.start(settings, Binlog)
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "the transform refuses") {
		t.Errorf("a failing transform ended the pipeline with %v", err)
	}
	records := p.await("a", "live")
	for _, r := range records {
		if bytes.Contains(slices.Concat(r.Key, r.Value), []byte("secret")) {
			t.Errorf("the hidden column was sent: %s %s", r.Key, r.Value)
		}
	}
	if len(records) != 2 {
		t.Errorf("%d messages were sent, want one existing row and one live row", len(records))
	}
	if column, err := keptColumns.One(stored, table); err != nil || column == nil || *column != "shown" {
		t.Errorf("the next term was given the entry %v (%v)", column, err)
	}
	if pin, err := catalog.Pins.One(stored, table); err != nil || pin == nil || !slices.Equal(pin.Key, []string{"shown"}) {
		t.Errorf("the table was pinned as %+v (%v), want the transformed key", pin, err)
	}
}
