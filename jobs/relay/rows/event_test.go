package rows

import (
	"bytes"
	"compress/zlib"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/shared/change"
	"binrelay/shared/charset"
)

var notesMap = mapBody([]storage{plainInt, varchar}, "\x28\x00")

const firstNote = "\x00" + "\x01\x00\x00\x00" + "\x02hi"

func notesDecoder(t *testing.T) *Decoder {
	t.Helper()
	return newTestDecoder(t, notesMap, define(idColumn, noteColumn), []bool{true, true})
}

func deflated(header, plain string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte(plain))
	_ = w.Close()
	return header + packed.String()
}

func TestEveryLayout(t *testing.T) {
	for eventType, c := range map[replication.EventType]struct {
		kind       change.Kind
		body, want string
	}{
		replication.WRITE_ROWS_EVENTv1:                      {change.Insert, "\x02\x03" + firstNote + "\x02\xff\xff\xff\xff", "1|hi|-1|NULL"},
		replication.DELETE_ROWS_EVENTv2:                     {change.Delete, "\x05\x00xyz\x02\x03" + firstNote, "1|hi"},
		replication.UPDATE_ROWS_EVENTv1:                     {change.Update, "\x02\x01\x02" + "\x00\x01\x00\x00\x00" + "\x01", "1|ABSENT|ABSENT|NULL"},
		replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1: {change.Delete, "\x02\x03" + deflated("\x81\x08", firstNote), "1|hi"},
		compressedWriteV2:                                   {change.Insert, "\x02\x00\x02\x03" + deflated("\x82\x00\x08", firstNote), "1|hi"},
	} {
		got, err := decodeAll(notesDecoder(t), eventType, []byte(head+c.body))
		if kind, _ := KindOf(eventType); got != c.want || err != nil || kind != c.kind {
			t.Errorf("type %d: got kind %d, %q, %v, want %q", eventType, kind, got, err, c.want)
		}
	}
	if _, ok := KindOf(replication.TABLE_MAP_EVENT); ok {
		t.Error("a table map is taken for rows")
	}
}

func TestDamagedEvents(t *testing.T) {
	const plain, compressed = replication.WRITE_ROWS_EVENTv1, replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1
	for _, c := range []struct {
		eventType        replication.EventType
		body, kept, want string
	}{
		{plain, "\x02", "", "ends too early"},
		{plain, "\x03\x07", "", "has 3 columns"},
		{plain, "\x02\x00x", "", "no columns"},
		{plain, "\x02\x03" + firstNote + "\x00\x02\x00\x00\x00\x09secret", "1|hi", "column note: the event ends too early"},
		{compressed, "\x02\x03" + deflated("\x84\xff\xff\xff\xff", firstNote), "", "damaged"},
		{compressed, "\x02\x03" + deflated("\x81\x07", firstNote), "", "damaged"},
		{compressed, "\x02\x03" + deflated("\x91\x08", firstNote), "", "method 9"},
		{replication.XID_EVENT, "", "", "no rows"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := decodeAll(notesDecoder(t), c.eventType, []byte(head+c.body))
		runtime.ReadMemStats(&after)
		wantError(t, err, c.want)
		if spent := after.TotalAlloc - before.TotalAlloc; got != c.kept || spent > 1<<20 {
			t.Errorf("%s: got cells %q for %d bytes of memory, want %q", c.want, got, spent, c.kept)
		}
	}
}

func TestDroppedColumnNeedsNoCharset(t *testing.T) {
	foreign := noteColumn
	foreign.Charset = "klingon"
	def := define(idColumn, foreign)
	_, err := NewDecoder(parse(t, notesMap, mysql84), def, keepAll(def), time.UTC)
	wantError(t, err, "klingon")

	d := newTestDecoder(t, notesMap, def, []bool{true, false})
	if got, err := decodeAll(d, replication.WRITE_ROWS_EVENTv2, rowsBody("\x02\x03", firstNote, firstNote)); got != "1|1" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for columns, want := range map[string]bool{"\x01": false, "\x02": true} {
		if e, err := d.Open(replication.WRITE_ROWS_EVENTv2, rowsBody("\x02", columns)); e.Partial() != want || err != nil {
			t.Errorf("columns %q: partial is %v, %v", columns, e.Partial(), err)
		}
	}
}

func TestUnmappedTextFailsUnlessAccepted(t *testing.T) {
	def := define(noteColumn, docColumn)
	d := newTestDecoder(t, mapBody([]storage{varchar, jsonDocument}, "\x28\x00\x04"), def, keepAll(def))
	body := rowsBody("\x02\x03\x00", "\x02a\xff", "\x04\x00\x00\x00\x0c\x02b\xe7")
	if _, err := decodeAll(d, replication.WRITE_ROWS_EVENTv2, body); !errors.Is(err, charset.ErrUnmapped) {
		t.Errorf("got error %v", err)
	}
	var told []string
	d.OnUnmapped = func(column string) { told = append(told, column) }
	got, err := decodeAll(d, replication.WRITE_ROWS_EVENTv2, body)
	if got != `a?|"b?"` || err != nil || strings.Join(told, ",") != "note,doc" {
		t.Errorf("got %q, %v, with %v reported", got, err, told)
	}
}

func TestPartialUpdateOfNULLIsRefused(t *testing.T) {
	d := newTestDecoder(t, mapBody([]storage{jsonDocument}, "\x04"), define(docColumn), []bool{true})
	const diffs = "\x00" + "\x06\x00\x00\x00" + "\x00\x01$\x02\x04\x01"
	_, err := decodeAll(d, replication.PARTIAL_UPDATE_ROWS_EVENT, rowsBody("\x01\x01\x01", "\x01", "\x01\x01", diffs))
	wantError(t, err, "column doc: a partial JSON update has no document")
	_, err = decodeAll(d, replication.PARTIAL_UPDATE_ROWS_EVENT, rowsBody("\x01\x01\x01", "\x01", "\x02", diffs))
	wantError(t, err, "binlog_row_value_options")
}
