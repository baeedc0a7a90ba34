package reposition

import (
	"fmt"
	"strings"
	"time"

	"binrelay/shared/catalog"
)

// event describes the move for the history.
func (p Plan) event(now time.Time) catalog.Event {
	const namedTables = 10
	event := catalog.Event{Time: now, Pipeline: p.Pipeline, Kind: "checkpoint", Action: "set"}
	facts := []string{fmt.Sprintf("from %s to %s", p.From, p.To)}
	if action := map[Effect]string{Skips: "skip", Repeats: "rewind"}[p.Effect]; action != "" {
		event.Action = action
		facts = append(facts, fmt.Sprintf("transactions: %d", p.Transactions))
	}
	var tables []string
	for _, table := range p.Tables[:min(len(p.Tables), namedTables)] {
		tables = append(tables, table.String())
	}
	if more := len(p.Tables) - namedTables; more > 0 {
		tables = append(tables, fmt.Sprintf("and %d more", more))
	}
	if len(tables) > 0 {
		facts = append(facts, "tables: "+strings.Join(tables, ", "))
	}
	if p.Cause != "" {
		facts = append(facts, "the relay had stopped because "+p.Cause)
	} else if p.Unread != "" {
		facts = append(facts, "the binlog in between could not be read: "+p.Unread)
	}
	event.Detail = strings.Join(facts, "; ")
	return event
}
