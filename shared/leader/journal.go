package leader

import "binrelay/shared/change"

// journal gives each of the batch's statements a sequence number and an entry in the catalog, if the format has
// no message for DDL. The source begins a batch with its DDL, so these numbers precede those of the batch's rows.
func (t *term) journal(batch *change.Batch) {
	if len(batch.Statements) == 0 || !t.pipeline.Messages.Traits().Journals {
		return
	}
	last := int32(-1)
	for _, c := range batch.Changes {
		if c.Kind.IsDDL() && c.Index > last {
			last = c.Index
			batch.Mark.Seq++
			t.lastStatement = t.lastStatement.Then(batch.Catalog, batch.Mark.Seq, c.Kind, batch.Statements[c.Index])
		}
	}
}
