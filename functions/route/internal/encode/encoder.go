// Package encode turns a batch into records. It knows the formats, and no queue.
package encode

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format"
	"binrelay/shared/format/message"
	"binrelay/shared/format/partition"
)

// Encoder reuses its buffers, so it is not safe for concurrent use, and a
// record's key and value are valid only until the next batch.
type Encoder struct {
	settings config.Messages
	format   format.Format
	// compacts is nil if that is not known of any table.
	compacts     func(change.TableName) bool
	known        knownTables
	out          records
	packs        packs
	signals      signals
	transactions transactions
	// cores is how many goroutines may encode a batch. All but the first have a helper.
	cores   int
	helpers [mostShares]*Encoder

	// The batch in hand.
	batch        *change.Batch
	destinations []*destination
	stamp        format.Stamp
	alike        message.Alike
	seq          uint64
	omitted      int // of the change in hand
	deadLetters  int
	// told holds, by topic, the index of the last statement that was sent there.
	told map[string]int32
	// row, keys, dates, headers and meter are kept here so that they are not allocated for each change.
	row     [1]change.RowChange
	keys    [2][]byte
	dates   []byte
	headers []change.Header
	meter   message.Meter
}

// Outlet takes a batch's records while the rest is encoded. queue.Write says what its methods promise.
type Outlet interface {
	Send([]change.Record)
	Flush() error
	DeadLetterLimit() int
}

// Result is what became of a batch.
type Result struct {
	// Seq is the last sequence number that was given out.
	Seq         uint64
	DeadLetters int
	// Open is for the batch's mark.
	Open []change.OpenTransaction
}

// New makes an encoder whose messages name the pipeline, unless that is empty.
func New(pipeline string, settings config.Messages) *Encoder {
	return &Encoder{
		settings: settings, format: format.New(settings), out: records{pipeline: []byte(pipeline)},
		known: knownTables{byName: map[change.TableName]*destination{}}, told: map[string]int32{},
		transactions: transactions{indexes: map[change.TableName]int{}}, cores: runtime.GOMAXPROCS(0),
	}
}

// Encode passes the batch's records to the outlet, in parts. It numbers them from seq+1. The
// numbers depend on the changes alone, not on where batches end, so a repeat keeps its own.
func (e *Encoder) Encode(ctx context.Context, batch *change.Batch, seq uint64, now time.Time, to Outlet) (_ Result, err error) {
	e.begin(batch, seq, now, to)
	defer e.letGo()
	if err := e.prepareTables(); err != nil {
		return Result{}, err
	}
	if err := e.beginSignals(ctx); err != nil {
		return Result{}, err
	}
	if ends := e.shareEnds(); len(ends) > 1 {
		err = e.encodeShares(ctx, ends)
	} else {
		err = e.encodeChanges(ctx, 0, len(batch.Changes), e.partBytes())
	}
	if err != nil {
		return Result{}, err
	}
	if err := e.leaveTransaction(ctx); err != nil {
		return Result{}, err
	}
	if err := e.forwardAll(); err != nil {
		return Result{}, err
	}
	e.out.send()
	return Result{e.seq, e.deadLetters, e.transactions.waiting}, e.out.err
}

func (e *Encoder) begin(batch *change.Batch, seq uint64, now time.Time, to Outlet) {
	e.batch, e.seq, e.deadLetters = batch, seq, 0
	e.stamp = format.Stamp{Built: now.UnixMilli(), Batch: batch.Number, Alike: &e.alike}
	e.out.reset(now, to, keptBytes)
	clear(e.told)
	e.packs.reset()
}

// letGo keeps an idle encoder from holding on to a large batch.
func (e *Encoder) letGo() {
	e.batch, e.row[0] = nil, change.RowChange{}
	for _, helper := range e.helpers {
		if helper == nil {
			continue
		}
		// It may not be needed again for a long time.
		helper.letGo()
		helper.packs.reset()
		helper.out.reset(time.Time{}, nil, keptBytes/2)
		helper.destinations = nil
	}
}

// partBytes is how much of a large batch is encoded before it is passed on.
// Less for each partition would cost the broker an append for too few rows.
func (e *Encoder) partBytes() (part int) {
	const forPartition = 128 << 10
	for i := range e.batch.Tables {
		part += forPartition * int(e.batch.Tables[i].Placement.Partitions)
	}
	return part
}

// encodeChanges sends the records whenever they make a part, and leaves the rest unsent.
func (e *Encoder) encodeChanges(ctx context.Context, from, end, part int) error {
	for i := from; i < end; i++ {
		if e.out.unsent >= part {
			e.out.send()
		}
		if err := e.encodeChange(ctx, i, e.batch.Changes[i]); err != nil || e.out.err != nil {
			return cmp.Or(e.out.err, err)
		}
	}
	return e.flushPacks()
}

func (e *Encoder) encodeChange(ctx context.Context, index int, c change.Change) error {
	to := e.destinations[c.Table]
	// The delete and the insert that take a row to another branch are one row of the event.
	if to.Name.Branch == "" || c.Kind != change.Insert || index == 0 || e.batch.Changes[index-1].Kind != change.Delete {
		e.stamp.Row++
	}
	if !c.Joined || to != e.packs.to {
		if err := e.flushPacks(); err != nil {
			return err
		}
	}
	if !c.Joined {
		e.stamp.Event, e.stamp.Row = e.batch.EventOf(c), 0
	}
	if !c.Joined || e.out.table != &to.Name || c.Time != e.stamp.Logged || c.GTIDs != e.stamp.GTIDs || c.Snapshot != e.stamp.Snapshot {
		e.alike.Forget()
	}
	e.stamp.Kind, e.stamp.Logged, e.stamp.GTIDs, e.omitted = c.Kind, c.Time, c.GTIDs, c.Omitted
	e.stamp.Snapshot, e.stamp.Commit = c.Snapshot, c.Commit
	e.out.table = &to.Name
	if err := e.signalChange(ctx, c); err != nil {
		return err
	}
	if c.Kind.IsDDL() {
		return e.encodeStatement(to, index)
	}
	if to.Outbox != nil {
		return e.encodeEvent(to, c)
	}
	if to.format == nil {
		if err := e.prepare(ctx, to); err != nil {
			return err
		}
	}
	e.row[0].Row, e.row[0].Before = e.batch.Images(c)
	if c.Kind == change.Update {
		return e.encodeUpdate(to)
	}
	return e.encodeRow(to, c.Kind, header{})
}

func (e *Encoder) encodeStatement(to *destination, index int) error {
	if !e.format.Tells(e.stamp.Kind) || to.Outbox != nil {
		return nil
	}
	// A routed table's statement has one number in all its branches, since a repeat may meet more of them.
	if routing := to.Placement.Routing; routing != nil && routing.Outbox == nil {
		e.seq++
	}
	if to.Placement.Topic == "" || e.alreadySent(index) {
		return nil
	}
	c := e.batch.Changes[index]
	statement := e.batch.Statements[c.Index]
	if to.Name.Branch == "" {
		e.seq++
	}
	m := e.out.begin(to.Placement.Topic, 0, e.seq)
	e.out.text = e.format.AppendStatementKey(e.out.text, statement.Subject, e.seq)
	m.valueStart = len(e.out.text)
	e.out.text = e.format.AppendStatement(e.out.text, &e.stamp, statement)
	if !e.fits(to, e.out.size(m)) {
		return e.oversized(to, m, e.out.key(m), e.out.size(m))
	}
	first, count := e.partitionsForDDL(to)
	for m.partition = first; m.partition < first+count && e.out.err == nil; m.partition++ {
		e.out.add(m)
	}
	return nil
}

func (e *Encoder) partitionsForDDL(to *destination) (first, count int32) {
	if e.settings.DDL == config.AllPartitions {
		return 0, to.Placement.Partitions
	}
	return partition.ForDDL(to.Name, to.Placement.Pin), 1
}

// alreadySent reports whether a statement addressed to several tables has reached this topic through another.
func (e *Encoder) alreadySent(index int) bool {
	c := e.batch.Changes[index]
	topic := e.destinations[c.Table].Placement.Topic
	if last, told := e.told[topic]; told && last == c.Index {
		return true
	}
	e.told[topic] = c.Index
	return false
}
