// Package source talks to MySQL: it finds the server to read, checks that a
// position holds there, streams the binlog and reads table definitions.
package source

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/zone"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/fault"
)

// Server is a MySQL or MariaDB that was found fit to read. It holds no
// connection, and is safe for concurrent use.
type Server struct {
	Address string
	Dialect schema.Dialect

	settings        config.MySQL
	identity, node  string
	galera          Galera
	gtids, readOnly bool
	// answered says that the inspection has reached the server.
	answered *atomic.Bool
}

func newServer(address string, settings config.MySQL) *Server {
	return &Server{Address: address, settings: settings, answered: &atomic.Bool{}}
}

// unfitError is a transient fault that is explained already.
type unfitError struct{ error }

func (s *Server) inspect(ctx context.Context, from binlog.Point) error {
	return s.withSession(ctx, func(c session) error {
		s.answered.Store(true)
		variables, err := s.introduce(c)
		if err != nil {
			return err
		}
		if err := s.checkVariables(variables); err != nil {
			return err
		}
		if variables["log_slave_updates"] != "ON" && variables["log_replica_updates"] != "ON" {
			if err := s.checkRelaysNothing(c); err != nil {
				return err
			}
		}
		if err := s.checkSelectGrant(c); err != nil || from.Server == "" {
			return err
		}
		_, err = s.checkLineage(ctx, c, from)
		return err
	})
}

// introduce learns what kind of server this is, and returns the variables that say whether it is fit to read.
func (s *Server) introduce(c session) (map[string]string, error) {
	variables, err := c.Variables(`SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'log_bin', 'binlog_format',
		'binlog_row_image', 'gtid_mode', 'read_only', 'log_slave_updates', 'log_replica_updates', 'lower_case_table_names',
		'server_id', 'gtid_domain_id', 'wsrep_on', 'wsrep_provider', 'wsrep_gtid_mode', 'wsrep_gtid_domain_id',
		'innodb_read_only', 'implicit_primary_key', 'rds_release_date')`)
	if err != nil {
		return nil, err
	}
	s.Dialect, s.galera = DialectOf(variables), GaleraOf(variables)
	s.gtids = s.Dialect.MariaDB || variables["gtid_mode"] == "ON"
	s.readOnly = variables["read_only"] != "OFF" || variables["innodb_read_only"] == "ON"
	s.Dialect.Alibaba, err = c.isAlibaba(variables)
	return variables, err
}

// isAlibaba knows Alibaba Cloud's MySQL by its own variables, or by the table to which the service writes heartbeats.
func (c session) isAlibaba(variables map[string]string) (bool, error) {
	if variables["implicit_primary_key"] != "" || variables["rds_release_date"] != "" {
		return true, nil
	}
	found, err := c.Query("SELECT 1 FROM information_schema.tables WHERE table_schema = 'mysql' AND table_name = 'ha_health_check'")
	return len(found) > 0, err
}

// IsReader reads the answer to SHOW GLOBAL VARIABLES. It finds a server like Aurora's readers,
// which have no binlog until they are promoted.
func IsReader(variables map[string]string) bool {
	return variables["log_bin"] != "ON" && variables["innodb_read_only"] == "ON"
}

// DialectOf reads the answer to SHOW GLOBAL VARIABLES.
func DialectOf(variables map[string]string) schema.Dialect {
	return schema.Dialect{
		MariaDB:        strings.Contains(variables["version"], "MariaDB"),
		Version:        binlog.ParseVersion(variables["version"]),
		LowerCaseNames: variables["lower_case_table_names"] != "0",
	}
}

func (s *Server) checkVariables(variables map[string]string) error {
	const oldest = 50700
	switch format, image := variables["binlog_format"], variables["binlog_row_image"]; {
	case s.Dialect.Version < oldest:
		return fault.Permanentf("MySQL at %s is version %s; binrelay needs 5.7 or later", s.Address, variables["version"])
	case IsReader(variables):
		return unfitError{fmt.Errorf("MySQL at mysql.address %s is a reader without a binlog (innodb_read_only is ON); "+
			"unless a failover is under way, use the writer's address", s.Address)}
	case variables["log_bin"] != "ON":
		return fault.Permanentf("MySQL at %s writes no binlog (log_bin is OFF); restart it with --log-bin and a --server-id", s.Address)
	case format != "ROW":
		return fault.Permanentf("MySQL at %s has binlog_format=%s, which does not log every row; set binlog_format=ROW", s.Address, format)
	case image != "FULL" && !s.settings.AcceptPartialRows:
		return fault.Permanentf("MySQL at %s has binlog_row_image=%s, which leaves columns out; "+
			"set binlog_row_image=FULL, or mysql.accept_partial_rows: true", s.Address, image)
	}
	return nil
}

// checkRelaysNothing refuses a replica whose binlog would silently lack what it
// replicates. The fault is transient, since the replica may be promoted. A Galera node always replicates.
func (s *Server) checkRelaysNothing(c session) error {
	if s.galera.Node {
		return fault.Permanentf("MySQL at %s is a Galera node that does not log the other nodes' writes; restart it with --log-slave-updates", s.Address)
	}
	const sqlThreadColumn = 11
	query, column, running := s.replicaStatus(), sqlThreadColumn, "Yes"
	if s.Dialect.MariaDB {
		query, column, running = "SHOW GLOBAL STATUS LIKE 'Slave_running'", 1, "ON" // its own statement needs a further grant
	}
	rows, err := c.Query(query)
	if err == nil && slices.ContainsFunc(rows, func(row []string) bool { return row[column] == running }) {
		return unfitError{fmt.Errorf("MySQL at mysql.address %s is a replica that does not log what it replicates; "+
			"restart it with --log-slave-updates, or read its primary", s.Address)}
	}
	return err
}

func (s *Server) replicaStatus() string {
	const renamed = 80022
	if s.Dialect.MariaDB || s.Dialect.Version < renamed {
		return "SHOW SLAVE STATUS"
	}
	return "SHOW REPLICA STATUS"
}

var grantsSelect = regexp.MustCompile(`^GRANT (ALL PRIVILEGES|(.*, )?SELECT)\b`)

// checkSelectGrant is needed because without SELECT the server just lists no tables.
func (s *Server) checkSelectGrant(c session) error {
	grants, err := c.Query("SHOW GRANTS")
	if err != nil || slices.ContainsFunc(grants, func(row []string) bool { return grantsSelect.MatchString(row[0]) }) {
		return err
	}
	return s.missingGrant("SELECT", errors.New("it has SELECT on nothing"))
}

// Zone returns the zone in which the server shows a TIMESTAMP.
func (s *Server) Zone(ctx context.Context) (location *time.Location, err error) {
	err = s.withSession(ctx, func(c session) error {
		if location, err = zone.OfServer(func(sql string) ([][]string, error) { return c.Query(sql) }); errors.Is(err, zone.ErrInDoubt) {
			return fault.Permanentf("%w", err)
		}
		return err
	})
	return location, err
}

// Access says how to reach the server that was inspected, and no other.
func (s *Server) Access() database.Server {
	access := database.SourceAt(s.settings, s.Address)
	access.Identity, access.Node = s.identity, s.node
	return access
}

// session runs queries. Each is short-lived, so none is ever found stale.
type session struct{ *database.Conn }

// withSession runs work on a new connection to the server that was inspected.
func (s *Server) withSession(ctx context.Context, work func(session) error) error {
	conn, err := s.Access().Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if s.identity == "" {
		s.identity, s.node = conn.Identity, conn.Node
	}
	return s.explain(work(session{conn}))
}

func (s *Server) explain(err error) error {
	switch {
	case err == nil || fault.IsPermanent(err) || errors.As(err, new(unfitError)):
		return err
	case database.ErrorCode(err) == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		return s.missingGrant("REPLICATION CLIENT", err)
	case isDenied(err):
		return s.missingGrant("SELECT", err)
	}
	return s.Access().Explain(err)
}

func (s *Server) missingGrant(grant string, cause error) error {
	return fault.Permanentf("mysql.user %q lacks %s at %s: %w; run GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* for it",
		s.settings.User, grant, s.Address, cause)
}
