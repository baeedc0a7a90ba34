package capture

import (
	"fmt"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// Shortfall is a way in which the binlog says less than the whole change. Each
// stops the relay unless the setting mysql.accept_<shortfall> is true.
type Shortfall string

// The shortfalls.
const (
	Statements   Shortfall = "statements"
	PartialRows  Shortfall = "partial_rows"
	UnmappedText Shortfall = "unmapped_text"
)

func (r *Reader) accept(shortfall Shortfall, table change.TableName) {
	r.OnAccepted(shortfall)
	if r.first(string(shortfall), table) {
		r.Log.Warn("consumers are missing data, as mysql.accept_"+string(shortfall)+" allows",
			"table", table.String(), "position", r.step.After.Place.String())
	}
}

// checkWrites finds changes to captured tables that were logged without their rows.
func (r *Reader) checkWrites(st schema.Statement, step *binlog.Step) error {
	var table change.TableName
	for _, name := range st.Writes {
		if r.captures(name) {
			table = name
		}
	}
	target := fmt.Sprintf("table %q", table)
	if table == (change.TableName{}) {
		if !st.WritesUnknown {
			return nil
		}
		target = "tables that it does not name"
	}
	if !r.Pipeline.MySQL.AcceptStatements {
		return fault.Permanentf("the transaction at %s writes to %s with binlog_format STATEMENT or MIXED, so the binlog lacks the rows; "+
			"%s; make that session use binlog_format=ROW; mysql.accept_statements: true would let all such writes pass", step.Before, target, binlog.StepOver)
	}
	r.accept(Statements, table)
	return nil
}

// checkOutcome stops the relay at a statement of which nobody can tell whether it removed a table's rows.
func (r *Reader) checkOutcome(st schema.Statement, step *binlog.Step) error {
	if i := slices.IndexFunc(st.Unproven, r.captures); i >= 0 {
		return fault.Permanentf("the statement at %s failed half way with error %d, and nothing proves what it did to table %q; %s, and `binrelay verify` to find rows that are gone",
			step.Before, step.Query.ErrorCode, st.Unproven[i], binlog.StepOver)
	}
	return nil
}

func (r *Reader) checkPartial(table change.TableName, event *rows.Event) error {
	if !r.Pipeline.MySQL.AcceptPartialRows {
		cause := "Its binlog_row_image was not FULL"
		if r.Server.Dialect.MayOmitGenerated() && event.Kind() != change.Insert {
			cause = "If those are generated columns, this MariaDB leaves them out: put them in drop_columns of topics.rules, and start again. Otherwise its binlog_row_image was not FULL"
		}
		return fault.Permanentf("the transaction at %s logs only some columns of table %q, and lacks %q. %s; %s; make that session use FULL; "+
			"mysql.accept_partial_rows: true would send the logged columns of all such rows", r.step.Before, table, event.Missing(), cause, binlog.StepOver)
	}
	r.accept(PartialRows, table)
	return nil
}
