package doctor

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"binrelay/jobs/relay"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/zone"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/database"
)

const (
	checkBinlog    = "mysql.binlog"
	checkGalera    = "mysql.galera"
	checkRetention = "mysql.retention"
	checkGrants    = "mysql.grants"
	checkTimeZone  = "mysql.time-zone"
)

// server is one of mysql.address. Its conn is nil if it could not be asked.
type server struct {
	report
	database.Server
	pipeline  config.Pipeline
	conn      *database.Conn
	variables map[string]string
	dialect   schema.Dialect
}

func (s *server) examine(ctx context.Context) {
	conn, err := s.Connect(ctx)
	if err != nil {
		s.Fail(checkConnection, err)
		return
	}
	if s.variables, err = conn.Variables("SHOW GLOBAL VARIABLES"); err != nil {
		conn.Close()
		s.Fail(checkConnection, s.Explain(err))
		return
	}
	s.conn, s.dialect = conn, source.DialectOf(s.variables)
	s.Pass(checkConnection, "%s at %s", s.variables["version"], s.Address)
	s.checkBinlog()
	s.checkGalera()
	s.checkGrants()
	s.checkRetention(ctx)
	s.checkTimeZone()
}

func (s *server) checkBinlog() {
	const oldest = 50700
	v := s.variables
	if s.dialect.Version < oldest {
		s.Add(checkBinlog, checkup.Problem, "version "+v["version"]+" is too old", "upgrade to 5.7 or later")
	}
	if source.IsReader(v) {
		verdict := checkup.Problem
		if len(s.pipeline.MySQL.Address) > 1 {
			verdict = checkup.Warning
		}
		s.Add(checkBinlog, verdict, "the server is a reader, which has no binlog until it is promoted (innodb_read_only is ON)", "use the writer's address, which on Aurora is the cluster endpoint")
	} else if v["log_bin"] != "ON" {
		s.Add(checkBinlog, checkup.Problem, "the server writes no binlog (log_bin is OFF)", "restart it with --log-bin and a --server-id")
	}
	const setting = "run SET GLOBAL %[1]s, put %[1]s in the server's option file, and have the applications connect again"
	if format := v["binlog_format"]; format != "ROW" {
		s.Add(checkBinlog, checkup.Problem, "binlog_format="+format+" does not log every row", fmt.Sprintf(setting, "binlog_format=ROW"))
	}
	if image := v["binlog_row_image"]; image != "FULL" {
		verdict := checkup.Problem
		if s.pipeline.MySQL.AcceptPartialRows {
			verdict = checkup.Warning
		}
		s.Add(checkBinlog, verdict, "binlog_row_image="+image+" leaves columns out", fmt.Sprintf(setting, "binlog_row_image=FULL"))
	}
	if len(s.pipeline.MySQL.Address) > 1 && !s.dialect.MariaDB && v["gtid_mode"] != "ON" {
		s.Add(checkBinlog, checkup.Problem, "without GTIDs the relay cannot follow to another server of mysql.address", "set gtid_mode=ON on all of them")
	}
	if len(s.pipeline.MySQL.Address) > 1 && v["log_slave_updates"] != "ON" && v["log_replica_updates"] != "ON" {
		s.Add(checkBinlog, checkup.Warning, "it does not log what it replicates, so a relay that lags could not follow to it", "restart it with --log-slave-updates")
	}
	s.Pass(checkBinlog, "on, with binlog_format=ROW and binlog_row_image=FULL")
}

func (s *server) checkGalera() {
	galera := source.GaleraOf(s.variables)
	if !galera.Node {
		return
	}
	if s.variables["log_slave_updates"] != "ON" && s.variables["log_replica_updates"] != "ON" {
		s.Add(checkGalera, checkup.Problem, "this Galera node does not log the other nodes' writes", "restart it with --log-slave-updates")
	}
	if galera.OwnNumbers {
		verdict := checkup.Warning
		if len(s.pipeline.MySQL.Address) > 1 {
			verdict = checkup.Problem
		}
		s.Add(checkGalera, verdict, "this Galera node numbers transactions its own way, so the relay stops at a change of node, or after a state transfer", source.GaleraRemedy)
	}
	s.Pass(checkGalera, "the node's GTIDs are the cluster's, so the relay can change nodes")
}

// needed maps each grant to the line of SHOW GRANTS that gives it.
var needed = []struct {
	grant string
	line  *regexp.Regexp
}{
	{"SELECT", regexp.MustCompile(`^GRANT (ALL PRIVILEGES|(.*, )?SELECT)\b`)},
	{"REPLICATION SLAVE", regexp.MustCompile(`^GRANT .*\b(ALL PRIVILEGES|REPLICATION (SLAVE|REPLICA))(,.*)? ON \*\.\* `)},
	{"REPLICATION CLIENT", regexp.MustCompile(`^GRANT .*\b(ALL PRIVILEGES|SUPER|REPLICATION CLIENT|BINLOG MONITOR)(,.*)? ON \*\.\* `)},
}

func (s *server) checkGrants() {
	account, _ := s.conn.Value("SELECT CURRENT_USER()") // its error would come again
	rows, err := s.conn.Query("SHOW GRANTS")
	if err != nil {
		s.Fail(checkGrants, s.Explain(err))
		return
	}
	var lacked []string
	for _, need := range needed {
		if !slices.ContainsFunc(rows, func(row []string) bool { return need.line.MatchString(row[0]) }) {
			lacked = append(lacked, need.grant)
		}
	}
	if at := strings.LastIndexByte(account, '@'); len(lacked) > 0 && at >= 0 {
		grants := strings.Join(lacked, ", ")
		s.Add(checkGrants, checkup.Problem, account+" lacks "+grants,
			fmt.Sprintf("run GRANT %s ON *.* TO %s@%s", grants, database.Quote(account[:at]), database.Quote(account[at+1:])))
	}
	s.Pass(checkGrants, "%s has SELECT, REPLICATION SLAVE and REPLICATION CLIENT", account)
}

func (s *server) checkTimeZone() {
	chooser := "as the configuration or its message format says"
	location, err := relay.ConfiguredZone(s.pipeline)
	if location == nil && err == nil {
		chooser = "the server's zone"
		location, err = zone.OfServer(func(sql string) ([][]string, error) { return s.conn.Query(sql) })
	}
	if err != nil {
		s.Fail(checkTimeZone, err)
		return
	}
	s.Pass(checkTimeZone, "TIMESTAMP is written in %s, now UTC%s: %s", location, time.Now().In(location).Format("-07:00"), chooser)
}

// logs reports whether binlog_do_db and binlog_ignore_db let a database into the binlog.
func (s *server) logs() func(database string) bool {
	const renamed, doColumn, ignoreColumn = 80200, 2, 3
	query := "SHOW MASTER STATUS"
	if !s.dialect.MariaDB && s.dialect.Version >= renamed {
		query = "SHOW BINARY LOG STATUS"
	}
	rows, _ := s.conn.Query(query) // without a binlog or the grant, another check has failed
	return func(database string) bool {
		names := func(column int) bool { return slices.Contains(strings.Split(rows[0][column], ","), database) }
		return len(rows) == 0 || names(doColumn) || rows[0][doColumn] == "" && !names(ignoreColumn)
	}
}
