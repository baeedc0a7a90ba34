package load

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/tests/rig"
)

// serial gives out stamps, and the numbers of writers, beats, tables and XA transactions.
var serial atomic.Int64

// session is one connection. The journal notes which one made each change.
type session struct{ conn *rig.Conn }

func connect(server *rig.MySQL) (*session, error) {
	conn, err := server.Connect()
	if err != nil {
		return nil, err
	}
	s := &session{conn}
	if err := s.run(fmt.Sprintf("SET @writer = %d, lock_wait_timeout = 2, innodb_lock_wait_timeout = 2", serial.Add(1))); err != nil {
		conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) run(statements ...string) error {
	for _, statement := range statements {
		if _, err := s.conn.Run(statement); err != nil {
			return err
		}
	}
	return nil
}

// expected tells what contention and faults cause from a mistake in the workload.
func expected(err error) bool {
	refusal, refused := errors.AsType[*mysql.MyError](err)
	return !refused || slices.Contains([]uint16{
		mysql.ER_DUP_ENTRY, mysql.ER_LOCK_DEADLOCK, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_TABLE_DEF_CHANGED,
		mysql.ER_SERVER_SHUTDOWN, mysql.ER_QUERY_INTERRUPTED, errMariaDBConnectionKilled,
		mysql.ER_XAER_NOTA, // MariaDB, while the connection that prepared it is still closing
	}, refusal.Code)
}

const errMariaDBConnectionKilled = 1927

// keys is small, so that each key is written, moved and deleted again and again.
const keys = 200

func upsert(table string, ids ...int) string {
	stamp, values := serial.Add(1), ""
	for _, id := range ids {
		values += fmt.Sprintf(",(%d, %d, %d)", id, stamp, -id)
	}
	return fmt.Sprintf("INSERT INTO %s.%s (id, stamp, amount) VALUES %s ON DUPLICATE KEY UPDATE stamp = %d, amount = amount - 1",
		Database, table, values[1:], stamp)
}

// randomWrites returns a few statements on the tables.
func randomWrites(random *rand.Rand, tables []string) []string {
	statements := make([]string, 1+random.IntN(4))
	for i := range statements {
		table, id := tables[random.IntN(len(tables))], random.IntN(keys)
		update := fmt.Sprintf("UPDATE %s.%s SET stamp = %d, ", Database, table, serial.Add(1))
		switch random.IntN(6) {
		case 0:
			statements[i] = fmt.Sprintf("DELETE FROM %s.%s WHERE id BETWEEN %d AND %d", Database, table, id, id+3)
		case 1:
			statements[i] = update + fmt.Sprintf("id = %d WHERE id = %d", random.IntN(keys), id)
		case 2:
			statements[i] = update + fmt.Sprintf("amount = amount - 1 WHERE id BETWEEN %d AND %d", id, id+4)
		default:
			statements[i] = upsert(table, id, id+1)
		}
	}
	return statements
}

func outcome(random *rand.Rand) string {
	if random.IntN(8) == 0 {
		return "ROLLBACK"
	}
	return "COMMIT"
}

func (s *session) transact(random *rand.Rand, tables []string) error {
	return s.run(slices.Concat([]string{"BEGIN"}, randomWrites(random, tables), []string{outcome(random)})...)
}

// prepareNext decides the last XA transaction and prepares another, so that nearly every fault finds one undecided.
func (s *session) prepareNext(random *rand.Rand) error {
	undecided, err := s.conn.Run("XA RECOVER")
	if err != nil {
		return err
	}
	for _, row := range undecided {
		if err := s.run(fmt.Sprintf("XA %s '%s'", outcome(random), row[3].String)); err != nil {
			return err
		}
	}
	xid := fmt.Sprintf("'xa%d'", serial.Add(1))
	// The upsert cannot fail or change nothing, either of which would leave none prepared.
	return s.run("XA START "+xid, upsert(XATables[0], random.IntN(keys)), upsert(XATables[1], random.IntN(keys)), "XA END "+xid, "XA PREPARE "+xid)
}

// largeRows of [Filler] fill more than two batches.
const largeRows = 1100

// writeLarge fills the table or empties it, whichever is due.
func (s *session) writeLarge() error {
	const table = Database + "." + Bulk
	if some, err := s.conn.Run("SELECT id FROM " + table + " LIMIT 1"); err != nil {
		return err
	} else if len(some) > 0 {
		return s.run("DELETE FROM " + table)
	}
	stamp, values := serial.Add(1), []byte{}
	for id := range largeRows {
		values = fmt.Appendf(values, ",(%d, %d, %d, @filler)", id, stamp, -id)
	}
	return s.run("SET @filler = '"+Filler+"'", fmt.Sprintf("INSERT INTO %s (id, stamp, amount, filler) VALUES %s", table, values[1:]))
}
