package route

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/format/partition"
)

// Encoder turns batches into records. It reuses its buffers, so it is not safe
// for concurrent use, and a result is valid only until the next call.
type Encoder struct {
	settings config.Messages
	format   format.Format
	known    map[change.TableName]*destination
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
	// row and keys are kept here so that they are not allocated for each change.
	row  [1]change.RowChange
	keys [2][]byte
}

// Encoded is a batch as records.
type Encoded struct {
	Records []*kgo.Record
	// Seq is the last sequence number that was given out.
	Seq         uint64
	DeadLetters int
}

// destination is a table, ready to be written.
type destination struct {
	change.Table
	format format.Table
	placer partition.Placer
}

// NewEncoder makes an encoder for previews and measurements: its messages name no pipeline.
func NewEncoder(settings config.Messages) *Encoder {
	return &Encoder{settings: settings, format: format.New(settings), known: map[change.TableName]*destination{}}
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
	return e.encodeInParts(batch, seq, now, func([]*kgo.Record) {})
}

// partBytes is how much of a large batch is encoded for each partition before it
// is passed on. Less would cost the broker an append for too few rows.
const partBytes = 128 << 10

// encodeInParts passes each record to ready, so that the first parts of a batch can travel while the rest is encoded.
func (e *Encoder) encodeInParts(batch *change.Batch, seq uint64, now time.Time, ready func([]*kgo.Record)) (Encoded, error) {
	e.batch, e.seq, e.deadLetters = batch, seq, 0
	e.stamp = format.Stamp{Built: now.UnixMilli(), Batch: batch.Number}
	e.out.reset(now)
	e.packs.reset()
	if err := e.prepareTables(); err != nil {
		return Encoded{}, err
	}
	part := 0
	for i := range batch.Tables {
		part += partBytes * int(batch.Tables[i].Placement.Partitions)
	}
	for i, c := range batch.Changes {
		if len(e.out.text)-e.out.takenBytes >= part {
			ready(e.out.take())
		}
		if err := e.encodeChange(i, c); err != nil {
			return Encoded{}, err
		}
	}
	if err := e.flushPacks(); err != nil {
		return Encoded{}, err
	}
	if err := e.forwardAll(); err != nil {
		return Encoded{}, err
	}
	ready(e.out.take())
	return Encoded{e.out.all, e.seq, e.deadLetters}, nil
}

func (e *Encoder) prepareTables() error {
	e.destinations = e.destinations[:0]
	for _, table := range e.batch.Tables {
		d := &destination{Table: table}
		if old := e.known[table.Name]; old != nil && old.Definition.Equal(table.Definition) && placesAlike(old.Placement.Pin, table.Placement.Pin) {
			d.format, d.placer = old.format, old.placer
		} else if err := e.prepare(d); err != nil {
			return err
		}
		e.known[table.Name], e.destinations = d, append(e.destinations, d)
	}
	return nil
}

func placesAlike(a, b change.Pin) bool {
	return a.Hash == b.Hash && a.Partitions == b.Partitions && a.KeyFrom == b.KeyFrom && slices.Equal(a.Key, b.Key)
}

func (e *Encoder) prepare(d *destination) (err error) {
	if hash := d.Placement.Hash; hash != "" && partition.Check(hash) != nil {
		return fault.Permanentf("table %q is pinned to the hash %q, which this release lacks; upgrade binrelay", d.Name, hash)
	}
	if d.Definition == nil {
		return nil
	}
	if d.placer, err = partition.New(d.Name, d.Placement.Pin, d.Definition); err == nil {
		d.format, err = e.format.NewTable(d.Table)
	}
	if err != nil {
		return fault.Permanentf("table %q does not fit its pin: %w", d.Name, err)
	}
	return nil
}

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
	if !e.fits(to, m) {
		return e.oversized(to, m, e.out.key(m))
	}
	first, count := e.partitionsForDDL(to)
	for m.partition = first; m.partition < first+count; m.partition++ {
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
	for _, earlier := range slices.Backward(e.batch.Changes[:index]) {
		if !earlier.Kind.IsDDL() || earlier.Index != c.Index {
			return false
		}
		if e.destinations[earlier.Table].Placement.Topic == e.destinations[c.Table].Placement.Topic {
			return true
		}
	}
	return false
}
