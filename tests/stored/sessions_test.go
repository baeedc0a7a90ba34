package stored_test

import (
	"reflect"
	"testing"

	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

func TestWhatIsKnownOfSessions(t *testing.T) {
	entries := change.Entries{}
	for key, value := range sample(t, "v1/sessions") {
		entries[key] = []byte(value)
	}
	loaded, err := capture.LoadSchema(entries)
	assert.NoError(t, err)
	session := schema.Session{Server: 100, Thread: 17}
	hidden := schema.Temporary{Session: session, TableName: change.TableName{Database: "shop", Table: "cart"}}
	if want := (&schema.Temporaries{Tables: []schema.Temporary{hidden}, Recalled: true}); !reflect.DeepEqual(loaded.Temporaries, want) {
		t.Errorf("the temporary tables are %+v", loaded.Temporaries)
	}
	if got := loaded.Databases["shop"]; *got != (schema.Database{Charset: "latin1", AlteredBy: session}) {
		t.Errorf("the database is %+v", got)
	}
	if changes, err := capture.Redefine(entries, loaded); err != nil || len(changes) > 0 {
		t.Errorf("storing it again gives %s, %v", changes, err)
	}
}
