package transforms_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// Every hidden value contains marked. Every value that may be sent contains public, which shows that the search works.
const marked, public = "MARKEDvalue", "PUBLICvalue"

// contains also finds the word in hex, and in base64 at any offset.
func contains(text []byte, word string) bool {
	forms := []string{word, hex.EncodeToString([]byte(word))}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(word[skip:][:9])))
	}
	for _, form := range forms {
		if bytes.Contains(text, []byte(form)) {
			return true
		}
	}
	return false
}

// recorder keeps both directions of the calls to the functions.
type recorder struct {
	mu      sync.Mutex // guards traffic
	traffic []byte
}

func (r *recorder) keep(header http.Header, body *io.ReadCloser) error {
	text, err := io.ReadAll(*body)
	*body = io.NopCloser(bytes.NewReader(text))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.traffic = append(fmt.Append(r.traffic, header), text...)
	return err
}

func (r *recorder) all() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return bytes.Clone(r.traffic)
}

// serveRecorded starts the functions, and points the relays at them through a recorder.
func serveRecorded(f *fixture.Pipeline) (*rig.Process, *recorder) {
	f.Configure("functions: {token: " + fixture.Secret + "}")
	functions, calls := f.Start("serve"), &recorder{}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: functions.Addr})
			if r.Out.Body != nil {
				_ = calls.keep(r.Out.Header, &r.Out.Body) // a relay that is killed cuts its call short
			}
		},
		ModifyResponse: func(r *http.Response) error { return calls.keep(r.Header, &r.Body) },
	})
	f.T.Cleanup(proxy.Close)
	f.Configure(fmt.Sprintf("functions: {route_url: %[1]s/route, ddl_url: %[1]s/ddl}", proxy.URL))
	return functions, calls
}

// journaledRedis returns a function that reads every write that the pipeline's Redis has ever had.
func journaledRedis(f *fixture.Pipeline) func() []byte {
	dir := f.T.TempDir()
	redis := rig.StartRedis(f.T, "--dir", dir, "--appendonly", "yes", "--appendfsync", "no")
	f.Configure(fmt.Sprintf("redis: {url: %q, lease: 2s}", redis.URL))
	return func() (journal []byte) {
		assert.NoError(f.T, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				var text []byte
				text, err = os.ReadFile(path)
				journal = append(journal, text...)
			}
			return err
		}))
		return journal
	}
}

func topicsText(f *fixture.Pipeline, prefix string) (text []byte) {
	for _, record := range f.Kafka.Read(f.T, prefix) {
		text = fmt.Appendf(text, "%s %s %v %s\n", record.Topic, record.Key, record.Headers, record.Value)
	}
	return text
}

func plant(f *fixture.Pipeline, statements ...string) {
	f.T.Helper()
	for _, statement := range statements {
		f.Exec(strings.NewReplacer("@m", marked, "@p", public).Replace(statement))
	}
}

func TestAHiddenValueIsNowhere(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"canal", "maxwell", "debezium"} {
		t.Run(format, func(t *testing.T) {
			if format == "maxwell" {
				rig.Thorough(t)
			}
			f := newFixture(t, `{tables: 'DB\.t', where: "store = 1 AND email <> '`+marked+`'", hash: [email], drop: [password], mask: {card: '****'}, keep_last: {phone: 4}}`)
			f.Configure(fmt.Sprintf("{topics: {partitions: 2}, snapshot: {rate: 150}, mysql: {accept_partial_rows: true}, log: {level: debug}, "+
				"messages: {format: %s, max_bytes: 20000, dead_letter_topic: %sdead}}", format, f.Prefix))
			journal := journaledRedis(f)
			functions, calls := serveRecorded(f)
			output := runThroughEverything(f) + functions.Log()

			places := map[string][]byte{
				"the tables' topics": topicsText(f, f.Prefix+f.DB), "the dead letters": topicsText(f, f.Prefix+"dead"), "the functions' traffic": calls.all(),
				"the state topics": topicsText(f, "_binrelay."+f.Name+"."), "Redis": journal(), "the logs and reports": []byte(output),
			}
			for place, proof := range map[string]string{
				"the tables' topics": public, "the dead letters": hashOf(marked + "-large"), "the functions' traffic": public,
				"the state topics": `"sealed"`, "Redis": `"sealed"`, "the logs and reports": hashOf(marked + "-unlogged"),
			} {
				if text := places[place]; contains(text, marked) || bytes.Contains(text, []byte(hashingKey)) || bytes.Contains(text, []byte(`"sum":`)) {
					at := max(0, bytes.Index(text, []byte(marked))-300)
					t.Errorf("a hidden value, the key or a row's checksum is in %s: %s", place, text[at:min(len(text), at+600)])
				} else if !bytes.Contains(text, []byte(proof)) {
					t.Errorf("%s lack %s, so the search proves nothing:\n%s", place, proof, text[:min(len(text), 3000)])
				}
			}
		})
	}
}

// runThroughEverything returns what the relays have logged, and what the commands have printed.
func runThroughEverything(f *fixture.Pipeline) (output string) {
	plant(f, "CREATE TABLE t (email varchar(60) PRIMARY KEY, store int, password text, card text, phone text, note mediumtext)",
		`INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 499)
			SELECT CONCAT('@m', i), i % 2, '@m', '@m', '@m-1234', IF(i % 2, '@p', '@m') FROM n`)
	leader, standby := f.Start(), f.Start()
	snapshot := f.Launch("snapshot", f.Expand("DB.t"))
	rig.WaitFor(f.T, "the snapshot's first rows", func() bool { return len(f.Records()) > 0 })
	plant(f, "UPDATE t SET store = 0, note = '@m' WHERE email = '@m101'", "UPDATE t SET store = 1, note = '@p' WHERE email = '@m498'",
		"UPDATE t SET email = '@m-moved', password = '@m2', card = '@m2', phone = '@m-5678' WHERE email = '@m103'", "DELETE FROM t WHERE email = '@m105'",
		// One event whose rows become inserts and deletes.
		"UPDATE t SET store = 1 - store, note = IF(store, '@p', '@m') WHERE email LIKE '@m20_'",
		// Without its large columns, the moved row is owed to the snapshot.
		"SET binlog_row_image = NOBLOB", "UPDATE t SET email = '@m0' WHERE email = '@m499'", "SET binlog_row_image = FULL")
	f.CatchUp(leader)
	leader.Kill()
	assert.Equal(f.T, snapshot.Wait(), 0)
	plant(f, "ALTER TABLE t CHANGE email mail varchar(70) NOT NULL DEFAULT '@m' COMMENT '@m', MODIFY card varchar(30), ADD CHECK (phone <> '@m')",
		"ALTER TABLE t ALTER card SET DEFAULT '@m'", "INSERT INTO t (mail, store, note) VALUES ('@m-default', 1, '@p')")
	f.CatchUp(standby)
	plant(f, "CREATE TABLE u LIKE t", "RENAME TABLE u TO v", "INSERT INTO v SELECT * FROM t WHERE mail LIKE '@m11%'", "INSERT INTO v VALUES ('@m-large', 1, '@m', '@m', '@m-1234', REPEAT('x', 30000))",
		"SET sql_log_bin = 0", "INSERT INTO v (mail, store) VALUES ('@m-hidden', 0)", "INSERT INTO v (mail, store) VALUES ('@m-unlogged', 1)", "SET sql_log_bin = 1")
	f.CatchUp(standby)
	for _, command := range []string{"verify", "status --json", "checkpoint --json", "doctor", "tail DB.t --last 5 --follow=false"} {
		result := f.Call(strings.Fields(f.Expand(command))...)
		output += result.Stdout + result.Stderr
	}
	_, metrics := standby.Get("/metrics")

	// The error at a row that cannot be filtered.
	plant(f, "SET binlog_row_image = MINIMAL", "UPDATE t SET card = '@m3' WHERE mail = '@m107'", "SET binlog_row_image = FULL")
	assert.Equal(f.T, standby.Wait(), 1)
	skipped := f.WantExit(0, "checkpoint", "skip", "--yes")
	return output + metrics + skipped.Stdout + skipped.Stderr + snapshot.Log() + leader.Log() + standby.Log()
}

// Without hashing.key, the cursor cannot be encrypted.
func TestASnapshotStoresNoKeyOfARowOutsideTheFilter(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Configure(`{snapshot: {rate: 300}, transforms: [{tables: 'DB\.t', where: sent}]}`)
	plant(f, "CREATE TABLE t (k varchar(60) PRIMARY KEY, sent bool)", `INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 399)
		SELECT CONCAT(i, IF(i % 7, '@m', '@p')), i % 7 = 0 FROM n`)
	f.Relay = f.Start()
	f.Run("snapshot DB.t", 0)
	state := topicsText(f, "_binrelay."+f.Name+".")
	assert.Equal(t, []bool{contains(state, public), contains(state, marked)}, []bool{true, false})
	f.Run("verify DB.t", 0, "equal (43 rows")
}
