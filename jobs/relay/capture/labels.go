package capture

import (
	"fmt"
	"slices"
	"strings"

	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

// checkLabels refuses to send ENUM and SET labels that may be wrong. Most formats send only the labels' numbers.
func checkLabels(messages config.Messages, rule rules.Rule, table *schema.Table, read *change.Definition) error {
	if plan := treat.PlanOf(read); plan != nil {
		if i := slices.IndexFunc(table.DoubtfulLabels, plan.NeedsLabels); i >= 0 {
			return fmt.Errorf("the labels of column %q are not certain, since the server shows a '?' for some characters, and a transform depends on them; "+
				"drop or mask the column, and leave it out of the conditions", table.DoubtfulLabels[i])
		}
	}
	sent := read.Sent()
	for _, column := range table.DoubtfulLabels {
		if sent.Index(column) >= 0 && rule.MayRouteWith(column, sent) {
			return fmt.Errorf("the labels of column %q are not certain, since the server shows a '?' for some characters, and the table's topics or events depend on them; "+
				"name another column in topics.rules", column)
		}
	}
	i := slices.IndexFunc(table.DoubtfulLabels, func(column string) bool {
		return sent.Index(column) >= 0 && len(sent.Columns[sent.Index(column)].Labels) > 0
	})
	if i < 0 || !messages.SendsLabels() {
		return nil
	}
	var settings []string
	if messages.Traits().Labels {
		settings = append(settings, "messages.format: canal")
	}
	if messages.Values == config.TypedValues {
		settings = append(settings, "messages.values: strings")
	}
	return fmt.Errorf("the labels of column %q are not certain, since the server shows a '?' for some characters and garbles others in a change of character set; "+
		"drop the column in topics.rules, or send the labels' numbers with %s", table.DoubtfulLabels[i], strings.Join(settings, " and "))
}
