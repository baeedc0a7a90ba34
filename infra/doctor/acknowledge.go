package doctor

import (
	"fmt"
	"strings"

	"binrelay/shared/config"
)

const checkAcknowledged = "doctor.acknowledge"

// results makes warnings of the problems that are acknowledged. A problem
// with some acknowledged tables becomes two results, so that no table hides another.
func (r report) results(entries []config.Acknowledgement) (results []Result) {
	used := make([]bool, len(entries))
	acknowledged := func(f finding, table *subject) (found bool) {
		for i, entry := range entries {
			if entry.Check == f.Check && (entry.Tables == nil || table != nil && entry.Tables.Match(table.name.String())) {
				used[i], found = true, f.Verdict == Problem
			}
		}
		return found
	}
	for _, f := range r {
		if f.Verdict != Problem && f.Verdict != Warning {
			results = append(results, f.Result)
			continue
		}
		if len(f.tables) == 0 {
			results = append(results, f.result(nil, acknowledged(f, nil)))
		}
		groups := map[bool][]subject{}
		for _, table := range f.tables {
			known := acknowledged(f, &table)
			groups[known] = append(groups[known], table)
		}
		for _, known := range []bool{false, true} {
			if len(groups[known]) > 0 {
				results = append(results, f.result(groups[known], known))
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

// result lists every table, since each needs a decision of its own.
func (f finding) result(tables []subject, acknowledged bool) Result {
	var names []string
	for _, table := range tables {
		name := table.name.String()
		if table.note != "" {
			name += " (" + table.note + ")"
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		f.Detail += ": " + strings.Join(names, ", ")
	}
	if acknowledged {
		f.Verdict, f.Acknowledged = Warning, true
	}
	return f.Result
}
