package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
)

// report collects the findings of one goroutine.
type report []finding

// finding is a result before doctor.acknowledge is applied.
type finding struct {
	Result
	// tables, if any, are listed after Detail. Each can be acknowledged alone.
	tables []subject
}

// subject is a table that a finding is about.
type subject struct {
	name change.TableName
	// note goes in brackets after the name.
	note string
}

func (r *report) add(check string, verdict Verdict, detail, remedy string) {
	*r = append(*r, finding{Result: Result{Check: check, Verdict: verdict, Detail: detail, Remedy: remedy}})
}

// addTables adds nothing if there are no tables.
func (r *report) addTables(check string, verdict Verdict, tables []subject, detail, remedy string) {
	if len(tables) > 0 {
		*r = append(*r, finding{Result{Check: check, Verdict: verdict, Detail: detail, Remedy: remedy}, tables})
	}
}

// about adds a problem with the names in place of the detail's %s, unless there are none.
func (r *report) about(check string, names []string, detail, remedy string) {
	if len(names) > 0 {
		r.add(check, Problem, fmt.Sprintf(detail, list(names)), remedy)
	}
}

func (r *report) skip(check, why string) { r.add(check, Skipped, why, "") }

// pass adds a good result, unless the check has one already.
func (r *report) pass(check, format string, args ...any) {
	if !slices.ContainsFunc(*r, func(f finding) bool { return f.Check == check }) {
		r.add(check, OK, fmt.Sprintf(format, args...), "")
	}
}

// fail takes an error that ends, as ours do, with a semicolon and the remedy.
func (r *report) fail(check string, err error) {
	detail, remedy := err.Error(), "see the server's log"
	if i := strings.LastIndex(detail, "; "); i >= 0 {
		detail, remedy = detail[:i], detail[i+2:]
	} else if errors.Is(err, context.DeadlineExceeded) {
		remedy = "check the server's load, or raise --timeout"
	}
	r.add(check, Problem, detail, remedy)
}

func (r *report) failed(checks ...string) bool {
	return slices.ContainsFunc(*r, func(f finding) bool { return f.Verdict == Problem && slices.Contains(checks, f.Check) })
}

// list names the first few of many, for a finding whose one remedy serves them all.
func list(names []string) string {
	const shown = 10
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
