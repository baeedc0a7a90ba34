package change

import (
	"fmt"
	"slices"
)

// TransactionHeader has the id of a row's transaction, under messages.transactions.
const TransactionHeader = "binrelay.transaction"

// Transactions tells which of the source's transactions go on after a batch. All others have ended.
type Transactions struct {
	// Unfinished has their ids. There can be several, since a new primary may log them in another order.
	Unfinished []string `json:"unfinished,omitempty"`
}

// mostUnfinished is far more half-sent transactions than changes of the primary can leave.
const mostUnfinished = 1000

// OpenTransaction is one whose BEGIN was sent, and whose END was not. Its JSON form is stored in the mark.
type OpenTransaction struct {
	ID string `json:"id"`
	// Committed is when the source committed it, in seconds since the epoch.
	Committed int64 `json:"committed"`
	// Tables are in the order of their first rows.
	Tables []TableCount `json:"tables"`
}

// Rows counts those of all tables.
func (t *OpenTransaction) Rows() (rows uint64) {
	for _, table := range t.Tables {
		rows += table.Rows
	}
	return rows
}

// TableCount counts the rows that were sent of one table.
type TableCount struct {
	TableName
	Rows uint64 `json:"rows"`
}

// Finishes reports whether the transaction is known to have no rows after the batch.
func (b *Batch) Finishes(transaction OpenTransaction) bool {
	return b.Transactions != nil && !slices.Contains(b.Transactions.Unfinished, transaction.ID)
}

func (b *Batch) checkTransactions() error {
	if len(b.Mark.Open) > mostUnfinished || b.Transactions != nil && len(b.Transactions.Unfinished) > mostUnfinished {
		return fmt.Errorf("%w: it has more than %d unfinished transactions", ErrTooLarge, mostUnfinished)
	}
	return nil
}

// TransactionID identifies the event's transaction as Debezium does: by its GTID, or else by the position of its BEGIN.
func (e *Event) TransactionID() string {
	if e.GTID != "" {
		return e.GTID
	}
	return fmt.Sprintf("file=%s,pos=%d", e.File, e.Began)
}

// Heartbeat says that earlier batches have sent all that the source committed before a time, and logged before a position.
type Heartbeat struct {
	// Time is by the source's clock, in milliseconds since the epoch.
	Time   int64  `json:"time"`
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
	GTIDs  string `json:"gtids,omitempty"`
}
