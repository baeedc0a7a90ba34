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

// read fills the chunk with the next rows, or with those that are owed. For a table without a key it makes a whole round instead.
func (c *copier) read(ctx context.Context, next *chunk) (err error) {
	if c.table == nil || c.reshaped != next.reshaped {
		if err := c.prepare(ctx, next.reshaped); err != nil {
			return err
		}
	}
	if c.passes != nil {
		return c.passes.next(ctx)
	}
	next.definition, next.meets = c.definition, c.meets
	at, limit := c.progress(), c.nextLimit()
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

// nextLimit returns the bounds of a chunk that begins now.
func (c *copier) nextLimit() database.Limit {
	c.pace.batchBytes = cmp.Or(int(c.stream.batchBytes.Load()), c.pace.batchBytes)
	return c.pace.begin(c.definition, c.progress().Limit)
}

// prepare reads the table's definition. If DDL follows before the chunk is sent, the window discards the chunk.
func (c *copier) prepare(ctx context.Context, reshaped int) (err error) {
	j := c.window.job
	if c.definition, err = c.access.Define(ctx, j.name); err != nil {
		return err
	}
	if c.meets, err = compileWhere(c.progress().Where, c.definition); err != nil {
		return fault.Permanentf("%w", err)
	}
	if c.table, err = c.reader.Table(j.name, c.definition); err != nil {
		return err
	}
	var unique []string
	if len(c.definition.PrimaryKey) == 0 {
		unique = c.table.Key()
	}
	keyless := len(c.table.Key()) == 0
	// Rounds that are done stay so when only the session was lost.
	if c.reshaped != reshaped || !keyless {
		c.passes = nil
	}
	begins := keyless && c.passes == nil
	if begins {
		if c.passes, err = c.newPasses(); err != nil {
			return err
		}
	}
	estimate, err := c.estimate()
	c.reshaped = reshaped
	c.stream.update(func(p *plan) {
		if j.State.Ended() {
			return
		}
		if order := c.table.Order(); order != j.Order {
			p.restart(j, "DDL has changed its key")
			j.Order = order
		}
		if begins {
			j.Rows, j.Unsettled, c.window.numbered = 0, 0, true
		}
		if keyless && j.Cleared == nil {
			j.Seq = 0 // the rows that the topic has already count too
		}
		j.Estimate, j.Unique, j.Keyless = estimate, unique, keyless
		c.window.readBy(unique)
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
