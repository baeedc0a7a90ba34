package encode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/debezium"
	"binrelay/shared/format/message"
	"binrelay/shared/format/signal"
)

// signals is what the encoder keeps for the messages that are about the changes.
type signals struct {
	transactions, heartbeats, schemaChanges, snapshots signalTopic
	// key and value are the plain JSON of the message in hand.
	key, value []byte
	// described is the index of the last statement that has its schema change, or -1.
	described int32
}

// signalTopic has no name if its setting is off.
type signalTopic struct {
	name     string
	describe func() signal.Schemas
	// key and value write plain JSON as the format does. They are nil before the first message.
	key, value message.Frame
}

// prepare may register schemas.
func (t *signalTopic) prepare(ctx context.Context, format *message.Format) (err error) {
	schemas := t.describe()
	if t.key, err = format.Frame(ctx, t.name, true, schemas.Key); err == nil {
		t.value, err = format.Frame(ctx, t.name, false, schemas.Value)
	}
	if err != nil {
		return fmt.Errorf("prepare topic %s: %w", t.name, err)
	}
	return nil
}

// WithSignals gives the encoder the topics for the signals that its settings turn on.
func (e *Encoder) WithSignals(topics config.SignalTopics) *Encoder {
	e.signals.transactions = signalTopic{name: topics.Of(config.TransactionsSetting), describe: signal.TransactionSchemas}
	e.signals.heartbeats = signalTopic{name: topics.Of(config.HeartbeatSetting), describe: signal.HeartbeatSchemas}
	e.signals.schemaChanges = signalTopic{name: topics.Of(config.SchemaChangesSetting), describe: signal.SchemaChangeSchemas}
	e.signals.snapshots = signalTopic{name: topics.Of(config.SnapshotsSetting), describe: signal.SnapshotSchemas}
	return e
}

// unnumbered is in place of the sequence number of a message that has none.
const unnumbered = 0

// beginSignals sends what goes before the batch's changes.
func (e *Encoder) beginSignals(ctx context.Context) error {
	s := &e.signals
	s.described = -1
	// A heartbeat takes no number. It depends on the clock, so a repeat of the rows after it would get other numbers.
	if beat := e.batch.Heartbeat; beat != nil {
		s.key = signal.AppendHeartbeatKey(s.key[:0], cmp.Or(e.settings.Debezium.Name, string(e.out.pipeline)))
		s.value = signal.AppendHeartbeat(s.value[:0], beat, e.seq)
		if err := e.encodeSignal(ctx, &s.heartbeats, unnumbered); err != nil {
			return err
		}
	}
	if err := e.encodeSnapshotEnds(ctx); err != nil {
		return err
	}
	return e.resumeTransactions(ctx)
}

// signalChange sends what goes before one change.
func (e *Encoder) signalChange(ctx context.Context, c change.Change) error {
	if e.settings.Transactions {
		if err := e.enterTransaction(ctx, c); err != nil {
			return err
		}
	}
	if !c.Kind.IsDDL() {
		return nil
	}
	e.out.transaction = nil
	// A statement is a change of each table that it touches.
	if !e.settings.SchemaChanges || !signal.TellsOf(c.Kind) || c.Index == e.signals.described {
		return nil
	}
	e.signals.described = c.Index
	return e.encodeSchemaChange(ctx, c.Kind, e.batch.Statements[c.Index])
}

func (e *Encoder) encodeSchemaChange(ctx context.Context, kind change.Kind, statement change.Statement) (err error) {
	s, m := &e.signals, signal.NewSchemaChange(kind, statement)
	stamp := e.stamp
	stamp.Event.ThreadID = 0 // Debezium tells it only for rows
	m.Source, m.Built = debezium.AppendSource(nil, statement.Subject, e.settings.Debezium, &stamp), stamp.Built
	s.key = m.AppendKey(s.key[:0])
	if s.value, err = json.Marshal(m); err != nil {
		return fmt.Errorf("encode a schema change: %w", err)
	}
	e.seq++
	return e.encodeSignal(ctx, &s.schemaChanges, e.seq)
}

// encodeSignal sends the key and value in hand. One partition has them all, in order.
func (e *Encoder) encodeSignal(ctx context.Context, to *signalTopic, seq uint64) error {
	if to.name == "" { // in a preview
		return nil
	}
	if to.value == nil {
		if err := to.prepare(ctx, &e.format); err != nil {
			return err
		}
	}
	m := e.out.begin(to.name, 0, seq)
	e.out.text = to.key(e.out.text, e.signals.key)
	m.valueStart = len(e.out.text)
	e.out.text = to.value(e.out.text, e.signals.value)
	if size := e.out.size(m); size > int(e.settings.MaxBytes) {
		return fault.Permanentf("the message for topic %s with the key %.200s has %d bytes, more than messages.max_bytes (%d); raise that limit",
			to.name, e.signals.key, size, e.settings.MaxBytes)
	}
	e.out.addSignal(m)
	return nil
}
