package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"binrelay/jobs/relay/reposition"
)

// listedTables keeps the question on the screen.
const listedTables = 20

func printCheckpoint(out io.Writer, state reposition.State) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Pipeline\t%s\n", state.Pipeline)
	switch position, inBinlog := state.InBinlog(); {
	case state.Position == nil:
		fmt.Fprintln(table, "Position\tnone: it has never run, and will begin at mysql.start")
	case !inBinlog:
		fmt.Fprintf(table, "Position\t%s\n", printable(string(state.Position)))
	default:
		fmt.Fprintf(table, "Position\t%s\nServer\t%s\n", printable(position.String()), position.Server)
		for _, partial := range position.Partial {
			if partial.Skipped() {
				fmt.Fprintf(table, "To skip\ttransaction %s\n", partial.Transaction)
			} else {
				fmt.Fprintf(table, "Partly sent\ttransaction %s\n", partial.Transaction)
			}
		}
		for _, prepared := range position.Prepared {
			fmt.Fprintf(table, "Undecided XA\t%s, prepared at %s\n", prepared.XID, prepared.Before.Place)
		}
	}
	if state.Position != nil {
		fmt.Fprintf(table, "Last binrelay.seq\t%d\n", state.Seq)
	}
	if !state.PausedAt.IsZero() {
		fmt.Fprintf(table, "Paused\tsince %s\n", state.PausedAt.Format(time.RFC3339))
	}
	if state.Doubt != "" {
		fmt.Fprintf(table, "May be later\t%s\n", printable(state.Doubt))
	}
	return table.Flush()
}

func printPlan(out io.Writer, plan reposition.Plan) error {
	if plan.Effect == reposition.Nothing {
		_, err := fmt.Fprintf(out, "Pipeline %s is at %s already.\n", plan.Pipeline, plan.From)
		return err
	}
	if plan.Cause != "" {
		fmt.Fprintf(out, "The relay stops because %s.\n\n", printable(plan.Cause))
	}
	verb := "moves"
	if plan.Deferred {
		verb = "stays where it is, sends what comes first, and leaves out what lies"
	}
	fmt.Fprintf(out, "Pipeline %s %s\n  from %s\n  to   %s\n", plan.Pipeline, verb, plan.From, plan.To)
	switch plan.Effect {
	case reposition.Skips:
		printStretch(out, plan, "SKIPS", "Consumers will never get those changes; `binrelay verify --repair` mends the topics afterwards.")
	case reposition.Repeats:
		printStretch(out, plan, "REPEATS", "Consumers get those changes again, under new values of binrelay.seq, and so whatever a running relay sends until then.")
	default:
		fmt.Fprintln(out, "Changes may be SKIPPED or REPEATED, and nothing tells which; `binrelay verify --repair` mends the topics afterwards.")
	}
	if plan.Unread != "" && plan.Cause == "" {
		fmt.Fprintf(out, "The binlog in between cannot be read: %s.\n", printable(plan.Unread))
	}
	return nil
}

func printStretch(out io.Writer, plan reposition.Plan, verb, consequence string) {
	fmt.Fprintf(out, "This %s %s", verb, quantity(plan.Transactions, "transaction"))
	if first, last := plan.First.Format(time.RFC3339), plan.Last.Format(time.RFC3339); first != last {
		fmt.Fprintf(out, ", logged from %s to %s", first, last)
	} else if plan.Transactions > 0 {
		fmt.Fprintf(out, ", logged at %s", first)
	}
	fmt.Fprintln(out, ".")
	for _, table := range plan.Tables[:min(len(plan.Tables), listedTables)] {
		fmt.Fprintf(out, "  %s: %s\n", printable(table.String()), quantity(table.Transactions, "transaction"))
	}
	if more := len(plan.Tables) - listedTables; more > 0 {
		fmt.Fprintf(out, "  and %s, which --json lists\n", quantity(more, "more table"))
	}
	if plan.Obstacles > 0 {
		fmt.Fprintf(out, "  and %s that may hide changes to any table\n", quantity(plan.Obstacles, "event"))
	}
	if plan.PreparedBefore > 0 {
		fmt.Fprintf(out, "  any table: %s, prepared earlier\n", quantity(plan.PreparedBefore, "XA transaction"))
	}
	if plan.Unread != "" {
		fmt.Fprintln(out, "  and all that follows the damage, which may change any table")
	}
	if len(plan.Tables)+plan.Obstacles+plan.PreparedBefore == 0 && plan.Unread == "" {
		consequence = "No change to a captured table was found there."
	}
	fmt.Fprintln(out, consequence)
}
