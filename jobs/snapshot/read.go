package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/charset"
	"binrelay/shared/database"
	"binrelay/shared/fault"
)

// read fills the chunk with the next rows, or with those that are owed.
func (c *copier) read(ctx context.Context, next *chunk) (err error) {
	if c.table == nil || c.reshaped != next.reshaped {
		if err := c.prepare(ctx, next.reshaped); err != nil {
			return err
		}
	}
	next.definition = c.definition
	at := c.progress()
	c.pace.batchBytes = cmp.Or(int(c.stream.batchBytes.Load()), c.pace.batchBytes)
	limit := c.pace.begin(c.definition, at.Limit)
	c.repaid = len(at.Owed) > 0 && (at.AtEnd || !c.repaid)
	if c.repaid {
		next.repaid = min(len(at.Owed), limit.Rows)
		next.Rows, err = c.table.Find(at.Owed[:next.repaid], &next.cells)
	} else {
		next.Chunk, err = c.table.Chunk(at.Cursor, limit, &next.cells)
	}
	next.speed = c.pace.count(next.Rows, len(next.cells.Text))
	if err != nil {
		return err
	}
	return next.checkSize(c.stream.pipeline.Messages)
}

// prepare reads the table's definition. If DDL follows before the chunk is sent, the window discards the chunk.
func (c *copier) prepare(ctx context.Context, reshaped int) (err error) {
	j := c.window.job
	if c.definition, err = c.access.Define(ctx, j.name); err != nil {
		return err
	}
	if len(c.definition.PrimaryKey) == 0 {
		return fault.Permanentf("it has no primary key, or its rule drops a part of it, so no row could be matched with its changes; give it one")
	}
	if c.table, err = c.reader.Table(j.name, c.definition); err != nil {
		return err
	}
	estimate, err := c.estimate()
	c.reshaped = reshaped
	c.stream.update(func(p *plan) {
		if order := c.table.Order(); order != j.Order && !j.State.Ended() {
			p.restart(j, "DDL has changed its primary key")
			j.Order = order
		}
		j.Estimate = estimate
	})
	return err
}

// estimate takes the server's statistics, since counting would read the table a second time.
func (c *copier) estimate() (int64, error) {
	_, err := c.reader.Query("SET information_schema_stats_expiry = 0")
	if err != nil && database.ErrorCode(err) != mysql.ER_UNKNOWN_SYSTEM_VARIABLE {
		return 0, err
	}
	name := c.window.job.name
	text, err := c.reader.Value("SELECT table_rows FROM information_schema.tables WHERE table_schema = ? AND table_name = ?", name.Database, name.Table)
	rows, _ := strconv.ParseInt(text, 10, 64) // 0 if the server has no statistics
	return rows, err
}

// permanent returns a read's error with its remedy, or nil if the error is transient.
func permanent(err error) error {
	switch {
	case errors.Is(err, charset.ErrUnmapped):
		return fmt.Errorf("%w; set mysql.accept_unmapped_text: true to send a '?' as SELECT does", err)
	case errors.As(err, new(*database.ValueError)):
		return fmt.Errorf("%w; drop the column in topics.rules", err)
	case fault.IsPermanent(err):
		return err
	}
	switch database.ErrorCode(err) {
	case mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR:
		return fmt.Errorf("%w; grant mysql.user SELECT on the table", err)
	default:
		return nil
	}
}
