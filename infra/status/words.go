package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"binrelay/shared/catalog"
	"binrelay/shared/lag"
	"binrelay/shared/leader"
)

const unknown = "unknown"

// Line is one fact of a report in words, for the terminal and the page alike. Its texts are not escaped.
type Line struct {
	Label string
	Texts []string
}

// Lines formats the whole report, except its state, topics and findings.
func (r Report) Lines(now time.Time) []Line {
	fromRedis := func(texts ...string) []string { return listOr(r.State != NotVisible, texts) }
	var leaders, standbys, faults, repairs []string
	if r.Leader != nil {
		leaders = r.Leader.format(now, r.Leader.Rules)
	}
	for _, p := range r.Standbys {
		rules := p.Rules
		if r.Leader != nil {
			rules = r.Leader.Rules
		}
		standbys = append(standbys, p.format(now, rules)...)
	}
	if r.LastError != nil {
		faults = r.LastError.format(now)
	}
	for _, repair := range r.Repairs {
		repairs = append(repairs, fmt.Sprintf("%s: %s %s", repair.Action, repair.Topic, repair.Detail))
	}
	lines := []Line{
		{"Lag", []string{r.formatLag()}},
		{"Rate", []string{r.formatRate()}},
		{"Position", []string{r.formatPosition()}},
		{"Leader", fromRedis(leaders...)},
		{"Standbys", fromRedis(standbys...)},
		{"Last error", fromRedis(faults...)},
		{"Snapshots", listOr(r.Snapshots != nil, r.formatSnapshots())},
		{"Pending repairs", listOr(r.Repairs != nil, abridged(repairs))},
		{"Last audit", []string{r.formatAudit(now)}},
	}
	if r.Retention != nil {
		lines = slices.Insert(lines, 1, Line{"Retention", []string{r.Retention.format()}})
	}
	if at := r.PausedAt; at != nil {
		lines = slices.Insert(lines, 0, Line{"Paused", []string{fmt.Sprintf("for %s, since %s; binrelay resume goes on", elapsed(*at, now), at.Format(time.RFC3339))}})
	}
	if len(r.Problems) > 0 {
		lines = append(lines, Line{"Cannot ask", r.Problems})
	}
	return lines
}

func listOr(known bool, texts []string) []string {
	switch {
	case !known:
		return []string{unknown}
	case len(texts) == 0:
		return []string{"none"}
	}
	return texts
}

func abridged(texts []string) []string {
	const shown = 10
	if len(texts) <= shown {
		return texts
	}
	return append(texts[:shown], fmt.Sprintf("and %d more; binrelay status --json has all", len(texts)-shown))
}

// formatSnapshots lists running snapshots first, and gives only the number of finished ones.
func (r Report) formatSnapshots() []string {
	var running, others []string
	done := 0
	for _, s := range r.Snapshots {
		switch s.State {
		case catalog.SnapshotDone:
			done++
		case catalog.SnapshotRunning:
			running = append(running, s.String())
		default:
			others = append(others, s.String())
		}
	}
	texts := abridged(append(running, others...))
	if done > 0 {
		texts = append(texts, fmt.Sprintf("%d done", done))
	}
	return texts
}

func (p Process) format(now time.Time, leadersRules string) []string {
	texts := []string{fmt.Sprintf("%s, %s for %s (%s, release %s)", p.Name, p.State, elapsed(p.Since, now), p.Listen, p.Version)}
	if p.Error != "" && p.State != leader.Leading {
		texts = append(texts, "its error: "+p.Error)
	}
	if p.ReloadError != "" {
		texts = append(texts, "it refused its last reload: "+p.ReloadError)
	}
	if p.Rules != leadersRules {
		texts = append(texts, "its tables or topics differ from the leader's; give both the same file, and SIGHUP")
	}
	return texts
}

func (f Fault) format(now time.Time) []string {
	outcome := "passing"
	if f.Permanent {
		outcome = "permanent"
	}
	if f.Overcome {
		outcome += ", and since overcome"
	}
	return []string{f.Error, fmt.Sprintf("%s ago, at %s in %s; %s", elapsed(f.Time, now), f.Time.Format(time.RFC3339), f.Process, outcome)}
}

func (r Report) formatLag() string {
	if r.Lag == nil {
		return unknown + ": " + r.LagError
	}
	return formatSeconds(r.Lag.Seconds) + ", " + formatBacklog(r.Lag.Backlog)
}

func (r Report) formatRate() string {
	switch {
	case r.Rate != nil && r.State != Paused:
		return formatNumber(*r.Rate) + " changes/s"
	case r.State == NotVisible || r.State == Starting:
		return unknown
	}
	return "nothing is being sent"
}

func (r Report) formatPosition() string {
	switch {
	case r.Position != nil:
		return fmt.Sprintf("%s; term %d, binrelay.seq %d", r.Position.Text, r.Position.Term, r.Position.Seq)
	case r.State == NeverRun:
		return "none"
	}
	return unknown
}

func (r Report) formatAudit(now time.Time) string {
	switch {
	case r.Audit == nil:
		return unknown
	case r.Audit.Time.IsZero():
		return "none on record; binrelay audit runs one"
	}
	return fmt.Sprintf("%s ago; findings: %d", elapsed(r.Audit.Time, now), len(r.Audit.Findings))
}

func formatBacklog(b lag.Backlog) string {
	if b.Bytes == nil {
		return formatNumber(float64(*b.Messages)) + " messages"
	}
	size, units := float64(*b.Bytes), []string{"B", "kB", "MB", "GB", "TB"}
	for ; size >= 1000 && len(units) > 1; units = units[1:] {
		size /= 1000
	}
	return formatNumber(size) + " " + units[0]
}

// formatNumber groups thousands, and keeps a decimal where it matters.
func formatNumber(n float64) string {
	format := "%.0f"
	if n < 100 {
		format = "%.1f"
	}
	return strings.TrimSuffix(message.NewPrinter(language.English).Sprintf(format, n), ".0")
}

func elapsed(since, now time.Time) string { return formatSeconds(max(0, now.Sub(since).Seconds())) }

func formatSeconds(seconds float64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := int64(seconds); {
	case s < minute:
		return fmt.Sprintf("%d s", s)
	case s < hour:
		return fmt.Sprintf("%d min %d s", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%d h %d min", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%d d %d h", s/day, s%day/hour)
	}
}
