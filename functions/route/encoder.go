package route

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format"
	"binrelay/shared/format/partition"
)

// Encoder turns batches into records. It reuses its buffers, so it is not safe
// for concurrent use, and a result is valid only until the next call.
type Encoder struct {
	settings config.Messages
	format   format.Format
	known    knownTables
	out      records
	packs    packs
	// deadLetterMaxBytes is the dead-letter topic's max.message.bytes.
	deadLetterMaxBytes int

	// The batch in hand.
	batch        *change.Batch
	destinations []*destination
	stamp        format.Stamp
	seq          uint64
	omitted      int // of the change in hand
	deadLetters  int
	// told holds, by topic, the index of the last statement that was sent there.
	told map[string]int32
	// row, keys and meter are kept here so that they are not allocated for each change.
	row   [1]change.RowChange
	keys  [2][]byte
	meter format.Meter
}

// Encoded is a batch as records.
type Encoded struct {
	Records []*kgo.Record
	// Seq is the last sequence number that was given out.
	Seq         uint64
	DeadLetters int
}

// NewEncoder makes an encoder for previews and measurements: its messages name no pipeline.
func NewEncoder(settings config.Messages) *Encoder {
	return &Encoder{
		settings: settings, format: format.New(settings), deadLetterMaxBytes: maxRecordBatchBytes,
		known: knownTables{byName: map[change.TableName]*destination{}}, told: map[string]int32{},
	}
}

// newPipelineEncoder makes an encoder whose messages name the pipeline.
func newPipelineEncoder(pipeline config.Pipeline) *Encoder {
	e := NewEncoder(pipeline.Messages)
	e.out.pipeline = []byte(pipeline.Name)
	return e
}

// Encode numbers the batch's changes from seq+1. The numbers depend on the
// changes alone, not on where batches end, so a repeat keeps its own.
func (e *Encoder) Encode(batch *change.Batch, seq uint64, now time.Time) (Encoded, error) {
	return e.encodeInParts(batch, seq, now, nil)
}

// partBytes is how much of a large batch is encoded for each partition before it
// is passed on. Less would cost the broker an append for too few rows.
const partBytes = 128 << 10

// encodeInParts passes each record to the outlet, so that the first parts of a batch can travel while the rest is encoded.
func (e *Encoder) encodeInParts(batch *change.Batch, seq uint64, now time.Time, to outlet) (Encoded, error) {
	e.batch, e.seq, e.deadLetters = batch, seq, 0
	e.stamp = format.Stamp{Built: now.UnixMilli(), Batch: batch.Number}
	e.out.reset(now, to)
	clear(e.told)
	defer e.letGo()
	e.packs.reset()
	if err := e.prepareTables(); err != nil {
		return Encoded{}, err
	}
	part := 0
	for i := range batch.Tables {
		part += partBytes * int(batch.Tables[i].Placement.Partitions)
	}
	for i, c := range batch.Changes {
		if e.out.unsent >= part {
			e.out.send()
		}
		if err := e.encodeChange(i, c); err != nil || e.out.err != nil {
			return Encoded{}, cmp.Or(e.out.err, err)
		}
	}
	if err := e.flushPacks(); err != nil {
		return Encoded{}, err
	}
	if err := e.forwardAll(); err != nil {
		return Encoded{}, err
	}
	e.out.send()
	return Encoded{e.out.all, e.seq, e.deadLetters}, e.out.err
}

// letGo keeps an idle encoder from holding on to a large batch.
func (e *Encoder) letGo() { e.batch, e.row[0] = nil, change.RowChange{} }

func (e *Encoder) encodeChange(index int, c change.Change) error {
	if e.stamp.Row++; !c.Joined {
		if err := e.flushPacks(); err != nil {
			return err
		}
		e.stamp.Event, e.stamp.Row = e.batch.EventOf(c), 0
	}
	e.stamp.Kind, e.stamp.Logged, e.stamp.GTIDs, e.omitted = c.Kind, c.Time, c.GTIDs, c.Omitted
	e.stamp.Snapshot, e.stamp.Commit = c.Snapshot, c.Commit
	to := e.destinations[c.Table]
	if c.Kind.IsDDL() {
		return e.encodeStatement(to, index)
	}
	if to.format == nil {
		if err := e.prepare(to); err != nil {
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
	if !e.format.Tells(e.stamp.Kind) || to.Placement.Topic == "" || e.alreadySent(index) {
		return nil
	}
	c := e.batch.Changes[index]
	statement := e.batch.Statements[c.Index]
	e.seq++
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
