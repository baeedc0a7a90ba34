package binlog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// query is a statement as the binlog holds it.
type query struct {
	status, database, text []byte
	errorCode              uint16
}

// readQuery reads the three kinds of event that hold a statement. go-mysql has
// no exported way to read two of them.
func readQuery(eventType replication.EventType, body []byte) (q query, err error) {
	fixed := 13
	if eventType == replication.EXECUTE_LOAD_QUERY_EVENT {
		fixed = 26
	}
	if len(body) < fixed {
		return q, errTruncated
	}
	database := fixed + int(binary.LittleEndian.Uint16(body[11:]))
	text := database + int(body[8]) + 1
	if len(body) < text {
		return q, errTruncated
	}
	q = query{body[fixed:database], body[database : text-1], body[text:], binary.LittleEndian.Uint16(body[9:])}
	if eventType == replication.MARIADB_QUERY_COMPRESSED_EVENT {
		q.text, err = mysql.DecompressMariadbData(q.text)
	}
	return q, err
}

// The server writes these statements itself, so their spelling is fixed.
var controls = []struct {
	text string
	// named says that a savepoint or an xid follows the text.
	named bool
	kind  Kind
}{
	{"COMMIT", false, Commit},
	{"ROLLBACK", false, Rollback},
	{"SAVEPOINT ", true, Savepoint},
	{"ROLLBACK TO ", true, RollbackToSavepoint},
	{"XA COMMIT ", true, CommitPrepared},
	{"XA ROLLBACK ", true, RollbackPrepared},
}

func (q query) begins() bool {
	return string(q.text) == "BEGIN" || bytes.HasPrefix(q.text, []byte("XA START "))
}

// classify tells transaction control from other statements. XA END is of no kind.
func (q query) classify() (kind Kind, name string) {
	if bytes.HasPrefix(q.text, []byte("XA END ")) {
		return 0, ""
	}
	for _, control := range controls {
		if rest, found := bytes.CutPrefix(q.text, []byte(control.text)); found && control.named == (len(rest) > 0) {
			if control.kind.Ends() {
				return control.kind, string(rest)
			}
			return control.kind, savepointName(string(rest))
		}
	}
	return Statement, ""
}

// savepointName undoes the quoting, which follows the session's settings.
func savepointName(name string) string {
	if quote := name[:1]; len(name) > 1 && (quote == "`" || quote == `"`) {
		name = strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
	}
	return strings.ToLower(name)
}

// readPrepare returns the xid as XA COMMIT writes it. MySQL logs XA COMMIT ... ONE PHASE as this event too.
func readPrepare(body []byte) (xid string, onePhase bool, err error) {
	const fixed = 13
	if len(body) < fixed {
		return "", false, errTruncated
	}
	format := int32(binary.LittleEndian.Uint32(body[1:]))
	global, branch := int(binary.LittleEndian.Uint32(body[5:])), int(binary.LittleEndian.Uint32(body[9:]))
	ids := body[fixed:]
	if len(ids) < global+branch {
		return "", false, errTruncated
	}
	return fmt.Sprintf("X'%x',X'%x',%d", ids[:global], ids[global:global+branch], format), body[0] != 0, nil
}
