package cases

import (
	"regexp"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

var setNames = regexp.MustCompile(`(?i)^SET NAMES (\w+)`)

var encodings = map[string]encoding.Encoding{
	"latin1": charmap.Windows1252,
	"gbk":    simplifiedchinese.GBK,
	"sjis":   japanese.ShiftJIS,
}

// client runs a script's statements, each on the connection that it names and in
// the character set that the connection has announced.
type client struct {
	t        *testing.T
	server   *rig.MySQL
	sessions map[string]*rig.Session
	charsets map[string]string
}

func newClient(t *testing.T, server *rig.MySQL) *client {
	return &client{t: t, server: server, sessions: map[string]*rig.Session{}, charsets: map[string]string{}}
}

func (c *client) run(st statement) {
	c.t.Helper()
	if c.sessions[st.connection] == nil {
		c.sessions[st.connection] = c.server.Session(c.t)
	}
	sql := st.sql
	if charset, ok := encodings[c.charsets[st.connection]]; ok {
		var err error
		sql, err = charset.NewEncoder().String(sql)
		assert.NoError(c.t, err)
	}
	c.sessions[st.connection].Exec(sql)
	if match := setNames.FindStringSubmatch(st.sql); match != nil {
		c.charsets[st.connection] = match[1]
	}
}
