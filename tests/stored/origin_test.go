package stored_test

import (
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

// The applier stores the number, so it must not change either.
func TestAPipelinesOrigin(t *testing.T) {
	stored, written := change.Entries{"origin//": []byte(`{"version":1,"value":{"at":"2026-01-02T03:04:05.000006Z"}}`)}, change.Entries{}
	view, err := catalog.View{}.Next(stored)
	assert.NoError(t, err)
	assert.Equal(t, view.Origin, 1767323045000006)
	catalog.PutOrigin(written, time.UnixMicro(1767323045000006))
	assert.Equal(t, written, stored)
}
