package doctor

import (
	"fmt"
	"strings"

	"binrelay/shared/checkup"
	"binrelay/shared/config"
)

const checkAcknowledged = "doctor.acknowledge"

// results makes warnings of the problems that are acknowledged. A problem
// with some acknowledged tables becomes two results, so that no table hides another.
func (r *report) results(entries []config.Acknowledgement) (results []Result) {
	used := make([]bool, len(entries))
	acknowledged := func(f checkup.Finding, table *checkup.Subject) (found bool) {
		for i, entry := range entries {
			if entry.Check == f.Check && (entry.Tables == nil || table != nil && entry.Tables.Match(table.Name.String())) {
				used[i], found = true, f.Verdict == checkup.Problem
			}
		}
		return found
	}
	for _, f := range r.Report {
		if f.Verdict != checkup.Problem && f.Verdict != checkup.Warning {
			results = append(results, resultOf(f, nil, false))
			continue
		}
		if len(f.Tables) == 0 {
			results = append(results, resultOf(f, nil, acknowledged(f, nil)))
		}
		groups := map[bool][]checkup.Subject{}
		for _, table := range f.Tables {
			known := acknowledged(f, &table)
			groups[known] = append(groups[known], table)
		}
		for _, known := range []bool{false, true} {
			if len(groups[known]) > 0 {
				results = append(results, resultOf(f, groups[known], known))
			}
		}
	}
	for i, entry := range entries {
		if !used[i] {
			results = append(results, Result{
				Check: checkAcknowledged, Verdict: Warning,
				Detail: fmt.Sprintf("doctor.acknowledge[%d] matches nothing that a check named %q has found", i, entry.Check),
				Remedy: "correct its check and tables, or remove it",
			})
		}
	}
	return results
}

// resultOf lists every table, since each needs a decision of its own.
func resultOf(f checkup.Finding, tables []checkup.Subject, acknowledged bool) Result {
	var names []string
	for _, table := range tables {
		name := table.Name.String()
		if table.Note != "" {
			name += " (" + table.Note + ")"
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		f.Detail += ": " + strings.Join(names, ", ")
	}
	if acknowledged {
		f.Verdict = checkup.Warning
	}
	return Result{Check: f.Check, Verdict: Verdict(f.Verdict), Server: f.Server, Detail: f.Detail, Remedy: f.Remedy, Acknowledged: acknowledged}
}
