package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/fault"
)

const giveByHand = "set mysql.start (BINRELAY_MYSQL_START) to the gtid_set of Maxwell's row, or to from:<binlog_file>:<binlog_position>"

// fromMaxwell replaces a start that names Maxwell's store by the position in it, or by latest if Maxwell has never run.
func (s *Server) fromMaxwell(ctx context.Context, start config.Start) (config.Start, error) {
	store := start.Maxwell
	if store == (config.MaxwellStore{}) {
		return start, nil
	}
	var serverID string
	err := s.withSession(ctx, func(c session) (err error) {
		serverID, err = c.Value("SELECT @@global.server_id")
		return err
	})
	if err != nil {
		return start, err
	}
	access := s.Access()
	if store.Server != "" {
		access = database.SourceAt(s.settings, string(store.Server))
	}
	conn, err := access.Connect(ctx)
	if err == nil {
		defer conn.Close()
		start, err = maxwellTables{conn, store}.position(serverID)
	}
	switch {
	case err == nil:
		return start, nil
	case isDenied(err) || conn == nil && fault.IsPermanent(err):
		return start, fault.Permanentf("read Maxwell's position in database %q at %s: %w; let mysql.user %q read it, or %s",
			store.Database, access.Address, err, access.User, giveByHand)
	}
	return start, fmt.Errorf("read Maxwell's position: %w", err)
}

// maxwellTables reads Maxwell's own database, and writes nothing there.
type maxwellTables struct {
	conn *database.Conn
	config.MaxwellStore
}

// query returns no rows from a table or column that this release of Maxwell has not made.
func (m maxwellTables) query(columns, table, rest string, arguments ...any) ([][]string, error) {
	rows, err := m.conn.Query("SELECT "+columns+" FROM "+database.QuoteTable(change.TableName{Database: m.Database, Table: table})+" "+rest, arguments...)
	if code := database.ErrorCode(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR || code == mysql.ER_BAD_FIELD_ERROR && table != "positions" {
		return nil, nil
	}
	return rows, err
}

func (m maxwellTables) position(serverID string) (start config.Start, err error) {
	const client, server, gtids, file, offset = 0, 1, 2, 3, 4
	rows, err := m.query("client_id, server_id, COALESCE(gtid_set, ''), binlog_file, binlog_position", "positions", "ORDER BY last_heartbeat_read DESC")
	switch {
	case database.ErrorCode(err) == mysql.ER_BAD_FIELD_ERROR:
		return start, fault.Permanentf("%s.positions is not as Maxwell 1.22 makes it: %w; %s", m.Database, err, giveByHand)
	case err != nil:
		return start, err
	case len(rows) == 0:
		return start, m.checkNeverRan()
	}
	// With gtid_mode Maxwell stores the position under the server id 0.
	own := slices.IndexFunc(rows, func(row []string) bool { return strings.EqualFold(row[client], m.Client) })
	switch {
	case own < 0:
		return start, fault.Permanentf("%s.positions has no row for the client_id %q, but one for %q; set client_id as Maxwell has it, or mysql.start (BINRELAY_MYSQL_START) to latest",
			m.Database, m.Client, rows[0][client])
	case rows[own][server] == "0" && rows[own][gtids] != "":
		err = start.UnmarshalText([]byte(rows[own][gtids]))
	case rows[own][server] == serverID:
		err = start.UnmarshalText(fmt.Appendf(nil, "%s:%s:%s", config.FromEvent, rows[own][file], rows[own][offset]))
	default:
		return start, fault.Permanentf("Maxwell's position is in the binlog of the server_id %s, but the server to read has %s; "+
			"read that server, or let Maxwell recover its position on this one first", rows[own][server], serverID)
	}
	if err != nil || start.GTIDs == "" && start.File == "" {
		return start, fault.Permanentf("the row of client %q in %s.positions has no position that can be read; set mysql.start (BINRELAY_MYSQL_START)", m.Client, m.Database)
	}
	return start, m.checkBootstraps(start)
}

// checkNeverRan looks for Maxwell's tables in other databases, since schema_database may have been on its command line.
func (m maxwellTables) checkNeverRan() error {
	others, err := m.conn.Query("SELECT table_schema FROM information_schema.columns WHERE table_name = 'positions' AND column_name = 'last_heartbeat_read' AND table_schema <> ?", m.Database)
	if err != nil || len(others) == 0 {
		return err
	}
	return fault.Permanentf("Maxwell has no position in database %q, but has tables in %q; set schema_database as Maxwell has it, or mysql.start (BINRELAY_MYSQL_START) to latest",
		m.Database, others[0][0])
}

// checkBootstraps refuses a position that Maxwell stored during a bootstrap, while it kept that table's changes in memory.
func (m maxwellTables) checkBootstraps(start config.Start) error {
	open, err := m.query("database_name, table_name", "bootstrap", "WHERE is_complete = 0 AND client_id = ? LIMIT 1", m.Client)
	if err != nil || len(open) == 0 {
		return err
	}
	return fault.Permanentf("Maxwell has not finished the bootstrap of table %q, so its topic lacks rows; let Maxwell finish, "+
		"or set mysql.start (BINRELAY_MYSQL_START) to %s and run binrelay snapshot", open[0][0]+"."+open[0][1], start)
}
