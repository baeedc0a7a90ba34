package source

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/config"
	"binrelay/shared/database"
)

// AmazonRetention is the setting by which Amazon RDS and Aurora purge the binlog, whatever the server's variables say.
const AmazonRetention = "binlog retention hours"

// Retention says how long a server keeps its binlog.
type Retention struct {
	// Setting names the setting that purges the binlog soonest. It is empty if the server shows none.
	Setting string
	// Kept is how long that setting keeps a file. On Amazon RDS it can be 0.
	Kept time.Duration
	// Oldest is the age of the oldest file that the server has.
	Oldest time.Duration
	// Purged says that there were files before that one.
	Purged bool
	// Console says that the service purges by a policy which the server does not show, as Alibaba Cloud does.
	Console bool
}

// Window is how long a change can be expected to stay in the binlog. It is not limited if nothing is known to purge.
func (r Retention) Window() (window time.Duration, limited bool) {
	if r.Purged && (r.Setting == "" || r.Console && r.Oldest < r.Kept) {
		return r.Oldest, true
	}
	return r.Kept, r.Setting != ""
}

// RetentionAt is Retention for one of mysql.address, which need not be fit to read.
func RetentionAt(ctx context.Context, settings config.MySQL, address string) (Retention, error) {
	s := newServer(address, settings)
	err := s.withSession(ctx, func(c session) error {
		_, err := s.introduce(c)
		return err
	})
	if err != nil {
		return Retention{}, err
	}
	return s.Retention(ctx)
}

// Retention reads the server's settings, and the head of its oldest binlog file.
// With an error it returns the setting, if it could read that.
func (s *Server) Retention(ctx context.Context) (r Retention, err error) {
	var listed files
	var now int64
	err = s.withSession(ctx, func(c session) error {
		if r, err = c.retentionSetting(); err != nil {
			return err
		}
		if listed, err = c.files(); err != nil {
			return err
		}
		now, err = c.now()
		return err
	})
	if err != nil {
		return r, err
	}
	oldest := listed[0].File
	born, err := s.born(ctx, oldest)
	if isUnreadable(err) {
		return r, errors.New(err.Error()) // not permanent: the file may just have been purged
	} else if err != nil {
		return r, err
	}
	r.Oldest = time.Duration(max(0, now-int64(born))) * time.Second
	r.Purged = strings.TrimLeft(oldest[strings.LastIndexByte(oldest, '.')+1:], "0") != "1"
	r.Console = s.Dialect.Alibaba
	return r, nil
}

func (c session) retentionSetting() (r Retention, err error) {
	variables, err := c.Variables(`SHOW GLOBAL VARIABLES WHERE Variable_name IN
		('binlog_expire_logs_seconds', 'expire_logs_days', 'binlog_expire_logs_auto_purge')`)
	if err != nil {
		return r, err
	}
	seconds, days := duration(variables["binlog_expire_logs_seconds"], time.Second), duration(variables["expire_logs_days"], 24*time.Hour)
	switch {
	case variables["binlog_expire_logs_auto_purge"] == "OFF":
	case seconds > 0:
		r = Retention{Setting: "binlog_expire_logs_seconds", Kept: seconds}
	case days > 0:
		r = Retention{Setting: "expire_logs_days", Kept: days}
	}
	// The procedure mysql.rds_show_configuration reads this table, and would need a further grant.
	rows, err := c.Query("SELECT value FROM mysql.rds_configuration WHERE name = '" + AmazonRetention + "'")
	if database.ErrorCode(err) == mysql.ER_NO_SUCH_TABLE || isDenied(err) {
		return r, nil
	}
	if len(rows) > 0 {
		if kept := duration(rows[0][0], time.Hour); r.Setting == "" || kept < r.Kept {
			r = Retention{Setting: AmazonRetention, Kept: kept}
		}
	}
	return r, err
}

// duration is 0 for NULL, and for a setting that the server lacks.
func duration(count string, unit time.Duration) time.Duration {
	number, _ := strconv.ParseFloat(count, 64)
	return time.Duration(number * float64(unit))
}

// now reads the server's clock, in seconds since the epoch.
func (c session) now() (int64, error) {
	text, err := c.Value("SELECT UNIX_TIMESTAMP()")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}
