// Package checkup collects what binrelay doctor finds. A queue reports its own checks in these terms.
package checkup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	OK Verdict = "ok"
	// Warning is a risk that a working pipeline may live with.
	Warning Verdict = "warning"
	Problem Verdict = "problem"
	// Skipped is a check that could not be made.
	Skipped Verdict = "skipped"
)

// Report collects the findings of one goroutine.
type Report []Finding

// Finding is one outcome of a check, before doctor.acknowledge is applied.
type Finding struct {
	Check          string
	Verdict        Verdict
	Detail, Remedy string
	// Server is set where mysql.address lists several.
	Server string
	// Tables, if any, are listed after Detail. Each can be acknowledged alone.
	Tables []Subject
}

// Subject is a table that a finding is about.
type Subject struct {
	Name change.TableName
	// Note goes in brackets after the name.
	Note string
}

// Add adds a finding.
func (r *Report) Add(check string, verdict Verdict, detail, remedy string) {
	*r = append(*r, Finding{Check: check, Verdict: verdict, Detail: detail, Remedy: remedy})
}

// AddTables adds a finding about the tables, unless there are none.
func (r *Report) AddTables(check string, verdict Verdict, tables []Subject, detail, remedy string) {
	if len(tables) > 0 {
		*r = append(*r, Finding{Check: check, Verdict: verdict, Detail: detail, Remedy: remedy, Tables: tables})
	}
}

// About adds a finding with the first few names in place of the detail's %s, unless there are none.
func (r *Report) About(check string, verdict Verdict, names []string, detail, remedy string) {
	const shown = 10
	list := strings.Join(names[:min(len(names), shown)], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	if len(names) > 0 {
		r.Add(check, verdict, fmt.Sprintf(detail, list), remedy)
	}
}

// Skip says why a check could not be made.
func (r *Report) Skip(check, why string) { r.Add(check, Skipped, why, "") }

// Pass adds a good finding, unless the check has a finding already.
func (r *Report) Pass(check, format string, args ...any) {
	if !slices.ContainsFunc(*r, func(f Finding) bool { return f.Check == check }) {
		r.Add(check, OK, fmt.Sprintf(format, args...), "")
	}
}

// Fail adds a problem for an error that ends, as ours do, with a semicolon and the remedy. A nil error adds nothing.
func (r *Report) Fail(check string, err error) {
	if err == nil {
		return
	}
	detail, remedy := err.Error(), "see the server's log"
	if i := strings.LastIndex(detail, "; "); i >= 0 {
		detail, remedy = detail[:i], detail[i+2:]
	} else if errors.Is(err, context.DeadlineExceeded) {
		remedy = "check the server's load, or raise --timeout"
	}
	r.Add(check, Problem, detail, remedy)
}

// Failed reports whether any of the checks has found a problem.
func (r *Report) Failed(checks ...string) bool {
	return slices.ContainsFunc(*r, func(f Finding) bool { return f.Verdict == Problem && slices.Contains(checks, f.Check) })
}
