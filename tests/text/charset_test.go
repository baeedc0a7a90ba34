package text_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"binrelay/shared/charset"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestEveryCodeConvertsAsOnTheServer(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *rig.MySQL) {
		t.Parallel()
		for _, set := range characterSets(t, server.Session(t)) {
			t.Run(set.name, func(t *testing.T) {
				ours, session := lookup(t, set.name), server.Session(t)
				if ours.MaxBytes() != set.maxBytes {
					t.Errorf("MaxBytes is %d, want %d", ours.MaxBytes(), set.maxBytes)
				}
				switch {
				case set.isUnicode():
					checkUnicode(t, session, set, ours)
				case set.name != "binary":
					checkTable(t, session, set, ours)
				}
			})
		}
	})
}

func lookup(t *testing.T, name string) *charset.Charset {
	t.Helper()
	c, err := charset.Lookup(name)
	assert.NoError(t, err)
	return c
}

func checkTable(t *testing.T, session *rig.Session, set characterSet, ours *charset.Charset) {
	codes := shortCodes(session, set)
	var blocks []mapping
	if set.name == "gb18030" {
		blocks = fourByteCodes(session)
	}
	if *update {
		writeTable(t, set.name, codes, blocks)
		return
	}
	for _, code := range codes {
		check(t, ours, code, code.text == "?" && code.stored != "?")
	}
	for _, block := range blocks {
		check(t, ours, block, strings.Contains(block.text, "?"))
	}
	checkNothingElseIsACode(t, set, ours, codes)
}

// checkUnicode has the server store every character that the set can hold.
func checkUnicode(t *testing.T, session *rig.Session, set characterSet, ours *charset.Charset) {
	const planeSize = 0x10000
	last := unicode.MaxRune
	if set.maxBytes < 4 {
		last = planeSize - 1
	}
	for first := rune(0); first < last; first += planeSize {
		var plane []byte
		for r := first; r < first+planeSize; r++ {
			if utf8.ValidRune(r) {
				plane = utf8.AppendRune(plane, r)
			}
		}
		row := session.Query(fmt.Sprintf(
			"SELECT CAST(s AS BINARY), CONVERT(s USING utf8mb4) FROM (SELECT CONVERT(_utf8mb4 x'%X' USING %s) AS s) AS plane",
			plane, set.name))[0]
		if row[1].String != string(plane) {
			t.Fatalf("the server does not keep the plane from %U", first)
		}
		check(t, ours, mapping{row[0].String, row[1].String}, false)
	}
}

func check(t *testing.T, ours *charset.Charset, want mapping, lossy bool) {
	got, err := ours.AppendUTF8(nil, []byte(want.stored))
	if string(got) != want.text || errors.Is(err, charset.ErrUnmapped) != lossy {
		t.Fatalf("%.8X: got %+.8q and the error %v; the server has %+.8q", want.stored, got, err, want.text)
	}
}

// checkNothingElseIsACode finds characters that we have and the server has not.
func checkNothingElseIsACode(t *testing.T, set characterSet, ours *charset.Charset, codes []mapping) {
	accepted := make(map[string]bool, len(codes))
	for _, code := range codes {
		accepted[code.stored] = true
	}
	var text []byte
	try := func(stored ...byte) {
		var err error
		if text, err = ours.AppendUTF8(text[:0], stored); err == nil && utf8.RuneCount(text) == 1 && !accepted[string(stored)] {
			t.Fatalf("%X: got %+q, but the server refuses it", stored, text)
		}
	}
	for b := range 1 << 8 {
		try(byte(b))
	}
	for _, prefix := range set.candidatePrefixes() {
		for n := range 1 << 16 {
			try(append([]byte(prefix), byte(n>>8), byte(n))...)
		}
	}
}

func TestStoredSurrogatesAreJoinedOrReported(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *rig.MySQL) {
		session, database := server.Session(t), rig.Unique("surrogates")
		session.Exec("CREATE DATABASE " + database)
		session.Exec("USE " + database)
		session.Exec("CREATE TABLE ucs2 (id INT PRIMARY KEY, s VARCHAR(9) CHARACTER SET ucs2)")
		session.Exec("INSERT INTO ucs2 VALUES (1, x'0061D83DDEAA0062'), (2, x'0061D83D0062')")
		rows := session.Query("SELECT CAST(s AS BINARY) FROM ucs2 ORDER BY id")
		check(t, lookup(t, "ucs2"), mapping{rows[0][0].String, "a🚪b"}, false)
		check(t, lookup(t, "ucs2"), mapping{rows[1][0].String, "a?b"}, true)
	})
}

func TestEveryCollationNamesItsCharacterSet(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *rig.MySQL) {
		table := "collations"
		if server.Version.IsMariaDB() {
			table = "collation_character_set_applicability" // only here do the uca1400 collations have ids
		}
		rows := server.Session(t).Query("SELECT id, character_set_name, collation_name FROM information_schema." + table)
		if len(rows) < 200 {
			t.Fatalf("the server lists only %d collations", len(rows))
		}
		for _, row := range rows {
			id, err := strconv.ParseUint(row[0].String, 10, 16)
			assert.NoError(t, err)
			want := row[1].String
			if want == "utf8" {
				want = "utf8mb3"
			}
			if got, ok := charset.OfCollation(uint16(id)); !ok || got != want {
				t.Errorf("%s (%d): got %q, want %s", row[2].String, id, got, want)
			}
		}
	})
}
