package apply

import (
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/database"
	"binrelay/shared/fault"
)

// batchSize makes transactions smaller while they fail, since the target or
// something before it may limit their size or time, and larger again afterwards.
type batchSize struct {
	most, batchRows int
	// failures counts the transactions that have failed since one was committed.
	failures int
	resized  time.Time
}

// tooLarge are the refusals that only a smaller transaction can cure.
var tooLarge = []uint16{mysql.ER_TRANS_CACHE_FULL, mysql.ER_LOCK_TABLE_FULL, errGroupTransactionLimit}

// errGroupTransactionLimit is Group Replication's answer to a transaction that is too large.
const errGroupTransactionLimit = 3100

// shrink takes the error of a transaction of so many rows, and makes it permanent if no retry can succeed.
func (b *batchSize) shrink(rows int, err error) error {
	if fault.IsPermanent(err) {
		return err
	}
	refused := slices.Contains(tooLarge, database.ErrorCode(err))
	if refused && b.batchRows == 1 {
		return fault.Permanentf("%w; the target takes not even the smallest transaction, so raise its limit, such as max_binlog_cache_size", err)
	}
	if b.failures++; refused || b.failures > 1 {
		b.batchRows, b.resized = max(1, min(rows, b.batchRows)/4), time.Now()
	}
	return err
}

// grow is told of each commit.
func (b *batchSize) grow(now time.Time) {
	const calm = 10 * time.Second
	b.failures = 0
	if now.Sub(b.resized) > calm {
		b.batchRows, b.resized = min(b.most, 2*b.batchRows), now
	}
}
