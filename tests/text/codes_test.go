package text_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// A characterSet is a row of information_schema.character_sets.
type characterSet struct {
	name     string
	maxBytes int
}

func characterSets(t *testing.T, session *rig.Session) (sets []characterSet) {
	for _, row := range session.Query("SELECT character_set_name, maxlen FROM information_schema.character_sets") {
		maxBytes, err := strconv.Atoi(row[1].String)
		assert.NoError(t, err)
		sets = append(sets, characterSet{row[0].String, maxBytes})
	}
	if len(sets) < 40 {
		t.Fatalf("the server lists only %v", sets)
	}
	return sets
}

func (s characterSet) isUnicode() bool {
	return strings.HasPrefix(s.name, "utf") || s.name == "ucs2"
}

// A mapping is stored bytes and the server's conversion of them to utf8mb4.
type mapping struct{ stored, text string }

// candidatePrefixes are the bytes that, with any two more, may be a code. Only
// the EUC sets have codes of three bytes, and those all start with 8F.
func (s characterSet) candidatePrefixes() []string {
	switch s.maxBytes {
	case 1:
		return nil
	case 3:
		return []string{"", "\x8f"}
	default:
		return []string{""}
	}
}

// shortCodes returns, in order, each code of up to three bytes that the server
// accepts as one character of a set that is not Unicode.
func shortCodes(session *rig.Session, set characterSet) (codes []mapping) {
	selects := make([]string, 256)
	for b := range selects {
		selects[b] = fmt.Sprintf("SELECT x'%02X' AS b", b)
	}
	everyByte := "(" + strings.Join(selects, " UNION ALL ") + ")"
	candidates := "SELECT b AS code FROM " + everyByte + " AS one"
	for _, prefix := range set.candidatePrefixes() {
		candidates += fmt.Sprintf(" UNION ALL SELECT CONCAT(x'%X', one.b, two.b) FROM %[2]s AS one, %[2]s AS two", prefix, everyByte)
	}
	// For malformed input MySQL's CONVERT gives NULL, and MariaDB's other bytes.
	// Without the LIMIT, MySQL 8.0.33 crashes while pushing the WHERE into the UNION.
	for _, row := range session.Query(fmt.Sprintf(`
		SELECT code, CONVERT(CONVERT(code USING %[1]s) USING utf8mb4) FROM (%[2]s LIMIT 1000000) AS candidates
		WHERE CAST(CONVERT(code USING %[1]s) AS BINARY) = code AND CHAR_LENGTH(CONVERT(code USING %[1]s)) = 1
		ORDER BY code`, set.name, candidates)) {
		if row[1].String != "" { // MySQL notices some malformed input only in the second CONVERT
			codes = append(codes, mapping{row[0].String, row[1].String})
		}
	}
	return codes
}

// fourByteCodes returns, in order, all of gb18030's four-byte codes, as one
// mapping for each first byte.
func fourByteCodes(session *rig.Session) (blocks []mapping) {
	for first := byte(0x81); first <= 0xFE; first++ {
		var codes []byte
		for n := range 10 * 126 * 10 {
			codes = append(codes, first, '0'+byte(n/1260), 0x81+byte(n/10%126), '0'+byte(n%10))
		}
		text := session.Query(fmt.Sprintf("SELECT CONVERT(_gb18030 x'%X' USING utf8mb4)", codes))[0][0]
		blocks = append(blocks, mapping{string(codes), text.String})
	}
	return blocks
}
