package judge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"binrelay/tests/faults/load"
	"binrelay/tests/rig"
)

// ddl is the kind of a CREATE or an ALTER. Its stamp is the table's revision.
const ddl load.Kind = "DDL"

// ddlID puts a table's DDL under a key of its own.
const ddlID = -1

func ddlChange(table string, revision int64) load.Change {
	return load.Change{Kind: ddl, Key: load.Key{Table: table, ID: ddlID}, Row: load.Row{Stamp: revision}}
}

type partition struct {
	topic  string
	number int32
}

// message is a change as a consumer got it.
type message struct {
	load.Change
	// revision is that of the definition which the message shows.
	revision   int64
	partition  partition
	offset     int64
	seq        uint64
	key, value []byte
	// isRead says that a snapshot or a repair has sent it. Any other row is this step of its key's history.
	isRead bool
	step   int
}

// ofSending matches the batch's number and the time of sending, which a repeat need not keep.
var ofSending = regexp.MustCompile(`"(id|ts)":\d+`)

func (m *message) content() string {
	return string(m.key) + "\n" + string(ofSending.ReplaceAll(m.value, nil))
}

func (m *message) String() string {
	return fmt.Sprintf("%+v at %s[%d]@%d with seq %d", m.Change, m.partition.topic, m.partition.number, m.offset, m.seq)
}

var (
	revisionComment = regexp.MustCompile(`COMMENT 'revision (\d+)'`)
	filler          = []byte(`"filler":"` + load.Filler + `"`)
)

func decode(record rig.Record, legend legend) (m *message, err error) {
	var body struct {
		Table, SQL      string
		Type            load.Kind
		IsDDL, Snapshot bool
		Data, Old       []map[string]string
	}
	// Parsing the filler would take most of the judge's time.
	if err := json.Unmarshal(bytes.Replace(record.Value, filler, []byte(`"filler":"intact"`), 1), &body); err != nil {
		return nil, err
	}
	m = &message{partition: partition{record.Topic, record.Partition}, offset: record.Offset, key: record.Key, value: record.Value}
	m.Kind, m.Table, m.isRead = body.Type, body.Table, body.Snapshot
	if m.seq, err = strconv.ParseUint(record.Headers["binrelay.seq"], 10, 64); err != nil {
		return nil, err
	}
	switch comment := revisionComment.FindStringSubmatch(body.SQL); {
	case !strings.HasSuffix(strings.ReplaceAll(record.Topic, ".", "_"), load.Database+"_"+body.Table):
		return nil, errors.New("it is in another table's topic")
	case body.IsDDL && comment != nil:
		m.revision, err = strconv.ParseInt(comment[1], 10, 64)
		m.Change = ddlChange(body.Table, m.revision)
		return m, err
	case len(body.Data) != 1:
		return nil, errors.New("it holds neither a revision nor one row")
	}
	for _, old := range body.Old {
		for column, text := range old {
			if _, err := legend.number(m.Table, column, text); err != nil && legend.isHashed(m.Table, column) {
				return nil, fmt.Errorf("in the old row: %w", err)
			}
		}
	}
	return m, m.readRow(body.Data[0], legend)
}

func (m *message) readRow(cells map[string]string, legend legend) (err error) {
	if m.Table == load.Bulk && cells["filler"] != "intact" {
		return errors.New("its filler is damaged")
	}
	if m.revision, err = load.RevisionOf(maps.Keys(cells)); err == nil {
		m.ID, m.Row, err = legend.row(m.Table, cells)
	}
	return err
}

func (l legend) row(table string, cells map[string]string) (id int64, row load.Row, err error) {
	number := func(column string) int64 {
		parsed, fault := l.number(table, column, cells[column])
		err = errors.Join(err, fault)
		return parsed
	}
	id, row = number("id"), load.Row{Stamp: number("stamp"), Amount: number("amount")}
	return id, row, err
}
