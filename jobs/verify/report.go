package verify

import (
	"fmt"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// Report is what was found for one table.
type Report struct {
	change.TableName
	Topic   string  `json:"topic"`
	Verdict Verdict `json:"verdict"`
	// Rows counts the rows that were read from MySQL and compared.
	Rows      int `json:"rows"`
	Missing   int `json:"missing"`
	Extra     int `json:"extra"`
	Different int `json:"different"`
	// Unproven counts the rows that disagree for a reason that may be harmless. Notes give the reason.
	Unproven int `json:"unproven"`
	// KeyColumns is the order of a finding's key. A table without a key is shown by its first columns.
	KeyColumns []string  `json:"key_columns"`
	Findings   []Finding `json:"findings"`
	Notes      []string  `json:"notes"`
	// Repaired is set if a repair has sent anything. The rest of the report is about the table afterwards.
	Repaired *Repaired `json:"repaired,omitempty"`
	// Sources is set if the table is one of apply's target. It names the tables whose rows it should have.
	Sources []change.TableName `json:"sources,omitempty"`
}

// Repaired counts the changes that a repair has sent.
type Repaired struct {
	catalog.Mended
	// Findings are those from before the repair.
	Findings []Finding `json:"findings"`
}

// Summary is the report in a few words, with no name or value.
func (r Report) Summary() string {
	var summary string
	switch r.Verdict {
	case Equal:
		summary = "equal"
	case Unknown:
		summary = "no verdict"
	case Differs:
		summary = fmt.Sprintf("%d missing, %d extra, %d different", r.Missing, r.Extra, r.Different)
	}
	if r.Unproven > 0 {
		summary += fmt.Sprintf(", %d unproven", r.Unproven)
	}
	summary += " (" + counted(r.Rows, "row") + " in MySQL)"
	if r.Repaired != nil {
		summary += ", after a repair: " + r.Repaired.String()
	}
	return summary
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Verdict sums a report up.
type Verdict string

// The verdicts.
const (
	Equal   Verdict = "equal"
	Differs Verdict = "differs"
	Unknown Verdict = "unknown"
)

// Finding is a key on which MySQL and the topic disagree.
type Finding struct {
	Kind Kind              `json:"kind"`
	Key  map[string]string `json:"key"`
	// Columns names the columns whose values differ.
	Columns []string `json:"columns,omitempty"`
	// Rows is above 1 only in a table without a key.
	Rows int `json:"rows"`
}

// Kind says what is wrong with the topic.
type Kind string

// The kinds of finding.
const (
	Missing   Kind = "missing"
	Extra     Kind = "extra"
	Different Kind = "different"
)

func newReport(name change.TableName, topic string, notes ...string) Report {
	return Report{TableName: name, Topic: topic, Verdict: Unknown, KeyColumns: []string{}, Findings: []Finding{}, Notes: append([]string{}, notes...)}
}

func (j *judge) conclude() Report {
	j.finishKey()
	r := j.report
	r.Rows, r.Notes = j.rows, append(r.Notes, j.reasons...)
	for _, column := range j.shown() {
		r.KeyColumns = append(r.KeyColumns, column.Name)
	}
	switch {
	case r.Missing+r.Extra+r.Different > 0:
		r.Verdict = Differs
	case r.Unproven == 0:
		r.Verdict = Equal
	}
	if r.Missing > 0 && !j.whole {
		r.Notes = append(r.Notes, "the topic holds neither the table's creation nor a finished snapshot, "+
			"so there is no verdict on whether a missing row was lost or is older than the topic; "+takeSnapshot)
	}
	if r.Verdict == Differs {
		r.Notes = append(r.Notes, j.notes...)
	}
	for _, s := range j.strands[1:] {
		r.Notes = append(r.Notes, fmt.Sprintf("its changes under the earlier name %s were read from topic %s", s.name, s.topic))
	}
	if j.partial > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("for %s the last message lacks a column, such as one that was added since, and the other columns were compared", counted(j.partial, "row")))
	}
	return r
}

// unconfirmed withdraws the findings, which may be changes that are still on their way.
func (r Report) unconfirmed(reason string) Report {
	if r.Verdict == Equal {
		return r
	}
	withdrawn := newReport(r.TableName, r.Topic, reason)
	withdrawn.Rows, withdrawn.Unproven = r.Rows, r.Unproven+r.Missing+r.Extra+r.Different
	return withdrawn
}
