// Package capture turns the steps of a binlog into batches of committed
// changes to the captured tables.
package capture

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/outbox"
)

// Options are what a reader works with.
type Options struct {
	Pipeline config.Pipeline
	Server   *source.Server
	// Zone is the one in which TIMESTAMP is written.
	Zone *time.Location
	Log  *slog.Logger
	// OnAccepted is told each time a mysql.accept_ setting lets an incomplete change through.
	OnAccepted func(Shortfall)
	// Withheld must be as of the reader's position. If it is nil, no earlier name of a table or column is known.
	Withheld *withheld.Tracker
}

// Reader follows one stream. It is unfit for use after an error.
type Reader struct {
	Options
	outbox *Outbox
	schema *schema.Schema
	ahead  lookahead
	// feeds caches what is known of each table map, by its bytes.
	feeds map[string]mappedTable
	open  *transaction
	// prepared has the rows of XA transactions that await their outcome.
	prepared undecided
	// step is the stream's current one.
	step   *binlog.Step
	writer writer
	// logged has, by table, the subjects of the notices that were already logged.
	logged map[change.TableName][]string
	// lastXA is when the commit of a prepared transaction was last read.
	lastXA atomic.Pointer[time.Time]
}

// NewReader makes a reader for a stream from the position, with the definitions
// that apply there. It takes over the schema. The caller must Close it.
func NewReader(options Options, from Position, definitions *schema.Schema) *Reader {
	if options.Withheld == nil {
		options.Withheld = withheld.New(options.Pipeline.Topics, options.Pipeline.Transforms)
	}
	r := &Reader{
		Options: options, outbox: &Outbox{outbox.New[Position, *feed](from, options.Pipeline.Functions.BatchBytes())}, schema: definitions,
		feeds: map[string]mappedTable{}, open: newTransaction(), logged: map[change.TableName][]string{},
	}
	r.writer = writer{reader: r, seen: map[change.TableName]int{}, tellsEvents: r.Pipeline.Messages.NeedsEvents()}
	return r
}

// Outbox is where the batches are to be taken from, by another goroutine.
func (r *Reader) Outbox() *Outbox { return r.outbox }

// ReadXA reports whether an XA COMMIT was read within the given time. Any goroutine may call it.
func (r *Reader) ReadXA(within time.Duration) bool {
	last := r.lastXA.Load()
	return last != nil && time.Since(*last) < within
}

// Close deletes the temporary files of unfinished transactions.
func (r *Reader) Close() {
	r.open.reset()
	r.prepared.close()
}

// Step takes the stream's next step. It blocks while the outbox is full.
func (r *Reader) Step(ctx context.Context, step *binlog.Step) error {
	r.step = step
	var committed *transaction
	switch step.Kind {
	case binlog.Pass, binlog.Rollback:
	case binlog.Commit:
		committed = r.open
	case binlog.Prepare:
		return r.prepare(ctx, step)
	case binlog.RollbackPrepared:
		r.prepared.drop(step.Name)
	case binlog.CommitPrepared:
		r.lastXA.Store(new(time.Now()))
		var err error
		if committed, err = r.takePrepared(ctx, step); err != nil {
			return err
		}
		defer committed.reset()
	default:
		return r.collect(ctx, r.open, step)
	}
	defer r.open.reset()
	return r.writer.finish(ctx, step, committed, r.open.catalog)
}

// collect takes a step from within a transaction.
func (r *Reader) collect(ctx context.Context, t *transaction, step *binlog.Step) error {
	switch step.Kind {
	case binlog.TableMap:
		id, err := rows.TableID(step.Body)
		if err != nil {
			return fault.Permanentf("the table map before %s: %w; check the file with mysqlbinlog", step.After.Place, err)
		}
		f, err := r.feedFor(ctx, step.Body)
		t.mapTable(id, f)
		return err
	case binlog.Rows:
		return t.addRows(step)
	case binlog.Statement:
		return r.statement(ctx, t, step)
	case binlog.Savepoint:
		t.setSavepoint(step.Name)
	case binlog.RollbackToSavepoint:
		return t.rollBackTo(step)
	default:
	}
	return nil
}

// captures reports whether the table's changes are sent. A MariaDB sequence never is.
func (r *Reader) captures(name change.TableName) bool {
	if r.Pipeline.Tables.SkipsAsWorking(name) && r.first("working", name) {
		r.Log.Info("not capturing the working table of an online schema change; tables.capture_working: true would", "table", name.String())
	}
	table := r.schema.Tables[name]
	return r.Pipeline.Tables.Captures(name) && (table == nil || !table.Sequence)
}

// first returns true only once for each subject and table, so that a notice is logged once.
func (r *Reader) first(subject string, table change.TableName) bool {
	if slices.Contains(r.logged[table], subject) {
		return false
	}
	r.logged[table] = append(r.logged[table], subject)
	return true
}

func (r *Reader) forgetNotices(changed map[change.TableName]*schema.Table) {
	for name, table := range changed {
		if table == nil {
			delete(r.logged, name)
		}
	}
}

// Outbox is where a reader fills the next batch while the previous one commits.
type Outbox struct {
	*outbox.Outbox[Position, *feed]
}

type draft = outbox.Draft[Position, *feed]

// Point returns how far the reader has come.
func (o *Outbox) Point() binlog.Point { return o.Position().Point }
