package apply

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/database"
	"binrelay/shared/fault"
	"binrelay/shared/leader"
)

// The target takes every value that the source can hold, and refuses one that it would have to cut.
const (
	lenientMode = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
	strictMode  = "STRICT_ALL_TABLES," + lenientMode
)

// keptArguments bounds the memory that prepared statements take in the target.
const keptArguments = 400_000

const pingPause = 10 * time.Second

// conn is the one connection that writes to the target. Its errors are explained.
type conn struct {
	*database.Conn
	server    database.Server
	maxPacket int
	// foldsNames says that the case of a table's name does not matter.
	foldsNames bool
	prepared   map[string]*client.Stmt
	// arguments counts the arguments of all prepared statements. keptStatements is the most statements that stay prepared.
	arguments, keptStatements int
	pinged                    time.Time
}

func (a *Applier) connect(ctx context.Context) (*conn, error) {
	opened, err := a.target.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: opened, server: a.target, prepared: map[string]*client.Stmt{}}
	// Snapshot rows come in no order of tables, so foreign keys cannot be checked.
	// The short wait_timeout frees the lock of an applier whose machine has died.
	err = c.run("SET sql_mode = '" + strictMode + "', time_zone = '+00:00', foreign_key_checks = 0, unique_checks = 1, autocommit = 1, " +
		"sql_safe_updates = 0, sql_select_limit = 18446744073709551615, wait_timeout = 60, lock_wait_timeout = 60")
	var limits [][]string
	if err == nil {
		limits, err = c.query("SELECT @@max_allowed_packet, @@lower_case_table_names, @@max_prepared_stmt_count")
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.maxPacket, _ = strconv.Atoi(limits[0][0]) // the server's own number
	allowed, _ := strconv.Atoi(limits[0][2])
	c.keptStatements = min(allowed/4, 4096) // the limit is for all of the server's sessions together
	c.foldsNames = limits[0][1] != "0"
	_, _ = c.Execute("SET explicit_defaults_for_timestamp = ON") // older servers have it only as a global
	return c, nil
}

// lock waits until no other applier of the pipeline writes to the target. The lock
// ends with the connection, so whoever has lost it can write nothing more.
func (s *session) lock(pipeline string) error {
	name := fmt.Sprintf("binrelay.%.16x", sha256.Sum256([]byte(s.settings.StateDatabase+"\x00"+pipeline)))
	for tries := 0; ; tries++ {
		rows, err := s.conn.query("SELECT GET_LOCK(?, 1)", name)
		if err != nil || rows[0][0] == "1" {
			return err
		}
		if tries == 0 {
			s.monitor.set(leader.Standby, nil)
			s.log.Info("standing by, since another applier writes to the target")
		}
	}
}

// keepAlive must be called often while the applier works without the target, which ends a session that is idle for a minute.
func (c *conn) keepAlive() error {
	if time.Since(c.pinged) < pingPause {
		return nil
	}
	c.pinged = time.Now()
	return c.explain(c.Ping())
}

// idleDuring keeps the session alive during a long task that does not use it.
func (c *conn) idleDuring(task func() error) error {
	ended := make(chan error)
	go func() { ended <- task() }()
	for ticker := time.Tick(pingPause); ; {
		select {
		case err := <-ended:
			return err
		case <-ticker:
			_ = c.Ping() // the next statement meets the same fault
		}
	}
}

func (c *conn) query(sql string, arguments ...any) ([][]string, error) {
	rows, err := c.Query(sql, arguments...)
	return rows, c.explain(err)
}

func (c *conn) run(sql string) error {
	_, err := c.query(sql)
	return err
}

func (c *conn) write(sql string, arguments []any) error {
	_, err := c.change(sql, arguments)
	return err
}

// change runs a statement that is likely to come again, and counts the rows that it affects.
func (c *conn) change(sql string, arguments []any) (uint64, error) {
	if c.prepared[sql] == nil && (len(c.prepared) >= c.keptStatements || c.arguments >= keptArguments) {
		if err := c.forgetStatements(); err != nil {
			return 0, err
		}
	}
	if c.prepared[sql] == nil {
		statement, err := c.Prepare(sql)
		if err != nil {
			return 0, c.explain(err)
		}
		c.prepared[sql], c.arguments = statement, c.arguments+len(arguments)
	}
	result, err := c.prepared[sql].Execute(arguments...)
	if err != nil {
		return 0, c.explain(err)
	}
	defer result.Close()
	return result.AffectedRows, nil
}

func (c *conn) forgetStatements() (err error) {
	for _, statement := range c.prepared {
		err = errors.Join(err, statement.Close())
	}
	clear(c.prepared)
	c.arguments = 0
	return c.explain(err)
}

// transient are the refusals that a later try may not meet. go-mysql has no names for the last few.
var transient = []uint16{
	mysql.ER_LOCK_DEADLOCK, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_OPTION_PREVENTS_STATEMENT, mysql.ER_READ_ONLY_MODE, mysql.ER_SERVER_SHUTDOWN,
	mysql.ER_QUERY_INTERRUPTED, mysql.ER_UNKNOWN_COM_ERROR, mysql.ER_DISK_FULL, mysql.ER_RECORD_FILE_FULL, mysql.ER_ERROR_DURING_COMMIT,
	mysql.ER_NEED_REPREPARE, mysql.ER_TABLE_DEF_CHANGED, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, mysql.ER_OUT_OF_RESOURCES,
	mysql.ER_NET_READ_INTERRUPTED, mysql.ER_NET_READ_ERROR, mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION,
	1927, // MariaDB: the connection was killed
	3101, // Group Replication rolled the transaction back
	3169, // the session was killed
	4031, // it was idle for too long
}

// quotedValue finds where a refusal such as "Duplicate entry 'x' for key 'k'" repeats a row's data.
var quotedValue = regexp.MustCompile(`(?s)^(Duplicate entry|.*?value:?|Invalid JSON text:|Invalid \w+ character string:|Cannot convert string) ['"](?:.*['"]( for (?:key|column) \S+(?: at row \d+)?)$|.*)`)

// refusal is the target's answer to a statement, without any row's data.
type refusal struct {
	code uint16
	text string
}

func (r refusal) Error() string { return fmt.Sprintf("the target answered %d: %s", r.code, r.text) }

func (c *conn) explain(err error) error {
	answer, ok := errors.AsType[*mysql.MyError](err)
	if !ok || slices.Contains(transient, answer.Code) || slices.Contains(tooLarge, answer.Code) {
		return c.server.Explain(err)
	}
	return fault.Permanentf("%w", refusal{answer.Code, quotedValue.ReplaceAllString(answer.Message, "$1 …$2")})
}

// refusedWith returns the code of the target's lasting refusal, or 0.
func refusedWith(err error) uint16 {
	r, _ := errors.AsType[refusal](err)
	return r.code
}
