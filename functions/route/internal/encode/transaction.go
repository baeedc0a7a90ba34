package encode

import (
	"context"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
	"binrelay/shared/format/signal"
)

// transactions counts the rows of the source's transactions. It counts here, last of all, since transforms,
// routing and the format all drop or split rows. A BEGIN takes the number before its first row and an END the
// number after its last, wherever batches end, so a repeat keeps its numbers.
type transactions struct {
	// waiting are open, and have no row in hand. After the batch they go into its mark.
	waiting []change.OpenTransaction
	// current is that of the change in hand. It has no tables until its BEGIN is sent.
	current change.OpenTransaction
	// event is the Change.Event that current was taken from, and id its id as a header's value.
	event int32
	id    []byte
	rows  uint64
	// indexes has each table's index in current.Tables.
	indexes map[change.TableName]int
}

// resumeTransactions takes over those that earlier batches left open, and ends those whose last rows were all dropped.
func (e *Encoder) resumeTransactions(ctx context.Context) error {
	t := &e.transactions
	t.waiting, t.current, t.event = nil, change.OpenTransaction{}, 0
	if len(e.batch.Mark.Open) == 0 || !e.settings.Transactions {
		return nil
	}
	present := transactionsIn(e.batch)
	for _, open := range e.batch.Mark.Open {
		if present[open.ID] || !e.batch.Finishes(open) {
			t.waiting = append(t.waiting, open)
		} else if err := e.encodeEdge(ctx, &open, signal.AppendEnd); err != nil {
			return err
		}
	}
	return nil
}

func transactionsIn(batch *change.Batch) map[string]bool {
	ids, last := map[string]bool{}, int32(0)
	for _, c := range batch.Changes {
		if c.Event != last && c.Event != 0 {
			last = c.Event
			ids[batch.Events[last-1].TransactionID()] = true
		}
	}
	return ids
}

// enterTransaction makes the change's transaction the current one, and sends its BEGIN before its first row.
func (e *Encoder) enterTransaction(ctx context.Context, c change.Change) error {
	t := &e.transactions
	if c.Event != t.event {
		t.event = c.Event
		if err := e.switchTransaction(ctx, c); err != nil {
			return err
		}
	}
	if c.Kind.IsDDL() || t.current.ID == "" || len(t.current.Tables) > 0 {
		return nil
	}
	return e.encodeEdge(ctx, &t.current, signal.AppendBegin)
}

func (e *Encoder) switchTransaction(ctx context.Context, c change.Change) error {
	t, event, id := &e.transactions, e.batch.EventOf(c), ""
	if c.Event != 0 { // a snapshot's row has no event, and no transaction
		id = event.TransactionID()
	}
	if id == t.current.ID {
		return nil
	}
	if err := e.leaveTransaction(ctx); err != nil {
		return err
	}
	t.current = change.OpenTransaction{ID: id, Committed: event.Committed}
	if i := slices.IndexFunc(t.waiting, func(open change.OpenTransaction) bool { return open.ID == id }); i >= 0 {
		t.current.Tables = slices.Clone(t.waiting[i].Tables) // the batch may be sent again
		t.waiting = slices.Delete(t.waiting, i, i+1)
	}
	t.id, t.rows = []byte(id), t.current.Rows()
	clear(t.indexes)
	for i, table := range t.current.Tables {
		t.indexes[table.TableName] = i
	}
	return nil
}

// leaveTransaction sends the current transaction's END, unless a later batch has more of its rows.
func (e *Encoder) leaveTransaction(ctx context.Context) error {
	t := &e.transactions
	e.out.transaction, e.stamp.Transaction = nil, message.Transaction{}
	switch {
	case len(t.current.Tables) == 0:
		return nil
	case e.batch.Finishes(t.current):
		return e.encodeEdge(ctx, &t.current, signal.AppendEnd)
	}
	t.waiting = append(t.waiting, t.current)
	return nil
}

// countRow numbers the message that is about to be written, within its transaction.
func (e *Encoder) countRow(to *destination) {
	t := &e.transactions
	if t.current.ID == "" {
		return
	}
	name := to.Name.Whole()
	i, counted := t.indexes[name]
	if !counted {
		i = len(t.current.Tables)
		t.indexes[name], t.current.Tables = i, append(t.current.Tables, change.TableCount{TableName: name})
	}
	t.rows++
	t.current.Tables[i].Rows++
	e.out.transaction = t.id
	e.stamp.Transaction = message.Transaction{ID: t.current.ID, Order: t.rows, TableOrder: t.current.Tables[i].Rows}
}

// encodeEdge sends a BEGIN or an END.
func (e *Encoder) encodeEdge(ctx context.Context, open *change.OpenTransaction, appendValue func([]byte, *change.OpenTransaction) []byte) error {
	s := &e.signals
	s.key, s.value = signal.AppendTransactionKey(s.key[:0], open), appendValue(s.value[:0], open)
	e.seq++
	return e.encodeSignal(ctx, &s.transactions, e.seq)
}
