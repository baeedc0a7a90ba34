package doctor

import (
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/transform/transforms"
	"binrelay/shared/transform/treat"
)

const checkTransforms = "tables.transforms"

// checkTransforms does with the tables what a start would, and reports what it would refuse or warn of.
func (r *report) checkTransforms(pipeline config.Pipeline, tracker *withheld.Tracker, tables []change.Table, entries change.Entries) {
	const mostMisfits = 10
	var names []change.TableName
	start, misfits := &change.Batch{Catalog: change.Entries{}}, 0
	for _, table := range tables {
		names = append(names, table.Name)
		if plan := treat.PlanOf(table.Definition); plan == nil || plan.Err == nil {
			start.Tables = append(start.Tables, table)
		} else if misfits < mostMisfits {
			r.Fail(checkTransforms, plan.Err)
			misfits++
		}
	}
	for _, entry := range tracker.Unmatched(names) {
		r.Add(checkTransforms, checkup.Problem, entry.Setting("tables")+" matches no captured table", "correct the pattern, or what the entry should keep back is sent")
	}
	chain, err := transforms.Open(pipeline, entries)
	if err == nil {
		_, err = chain.Apply(start)
	}
	r.Fail(checkTransforms, err)
	after := change.Entries{}
	after.Apply(entries)
	after.Apply(start.Catalog)
	unaligned, err := treat.Unaligned(after)
	r.Fail(checkTransforms, err)
	r.AddTables(checkTransforms, checkup.Warning, subjects(unaligned), "the filter has changed, so the topic does not match the condition", treat.Realign)
	if len(pipeline.Transforms) > 0 {
		r.Pass(checkTransforms, "every transform fits its tables")
	}
}
