package stored_test

import (
	"encoding/json"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/schema"
	"binrelay/tests/assert"
)

// A release that computed a witness in another way would take its own server for a stranger.
func TestWitnessOfAPosition(t *testing.T) {
	const stored = `{"server":"mariadb:1","node":"0123456789ab","file":"b.000001","offset":300,"gtids":"0-1-8","complete":true,` +
		`"last":{"file":"b.000001","offset":100,"gtids":"0-1-7","number":8,"time":1800000000,"table":1555920206,"layout":1453328251,"sum":4272510587}}`
	var position capture.Position
	assert.NoError(t, json.Unmarshal([]byte(stored), &position))

	read := binlog.Point{Server: "mariadb:1", Node: "0123456789ab", Place: binlog.Place{File: "b.000001", Offset: 100}, GTIDs: "0-1-7", Complete: true}
	cursor, err := binlog.NewCursor(read, schema.Dialect{MariaDB: true, Version: 101100}, func(step *binlog.Step) error {
		read = step.After
		return nil
	})
	assert.NoError(t, err)
	for i, event := range []struct {
		eventType replication.EventType
		body      string
	}{
		{replication.MARIADB_GTID_EVENT, "\x08\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"},
		{replication.TABLE_MAP_EVENT, "\x12\x00\x00\x00\x00\x00\x01\x00\x01d\x00\x01t\x00\x01\x03\x00\x00"},
		{replication.WRITE_ROWS_EVENTv1, "\x12\x00\x00\x00\x00\x00\x01\x00\x01\x01\xfe\x2a\x00\x00\x00"},
		{replication.XID_EVENT, "\x05\x00\x00\x00\x00\x00\x00\x00"},
	} {
		assert.NoError(t, cursor.HandleEvent(&replication.BinlogEvent{
			Header: &replication.EventHeader{Timestamp: 1800000000, EventType: event.eventType, ServerID: 1, EventSize: 50, LogPos: uint32(150 + 50*i)},
			Event:  &replication.GenericEvent{Data: []byte(event.body)},
		}))
	}
	assert.Equal(t, read.Last, position.Last)
	assert.Equal(t, read, position.Point)
}
