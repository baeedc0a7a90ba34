package versus_test

import (
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// bareDump reads the events with go-mysql, in this process, and does nothing with them.
func bareDump(_ *testing.B, a *arena) run {
	return func(b *testing.B) result {
		commits := &commitCounter{left: a.changes/a.perTransaction + 1}
		syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
			ServerID: 1 << 30, Host: a.mysql.Addr, User: rig.User, Password: rig.Password,
			RawModeEnabled: true, DisableRetrySync: true, SynchronousEventHandler: commits, Logger: slog.New(slog.DiscardHandler),
		})
		defer syncer.Close()
		before, err := cpuTime(os.Getpid())
		assert.NoError(b, err)
		began := time.Now()
		stream, err := syncer.StartSync(mysql.Position{Name: rowsFile, Pos: 4})
		assert.NoError(b, err)
		if _, err = stream.GetEvent(b.Context()); commits.left > 0 {
			b.Fatal(err)
		}
		elapsed := time.Since(began)
		after, err := cpuTime(os.Getpid())
		assert.NoError(b, err)
		return result{perSecond: float64(a.changes) / elapsed.Seconds(), perCPUSecond: float64(a.changes) / (after - before).Seconds()}
	}
}

type commitCounter struct{ left int }

func (c *commitCounter) HandleEvent(event *replication.BinlogEvent) error {
	if event.Header.EventType != replication.XID_EVENT {
		return nil
	}
	if c.left--; c.left > 0 {
		return nil
	}
	return errors.New("the workload is read")
}
