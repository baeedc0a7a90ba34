package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"binrelay/jobs/relay"
	"binrelay/jobs/relay/source"
	"binrelay/shared/checkpoint"
)

const (
	// retentionWarning is the share of the retention from which a report and the log warn. The alert has the same.
	retentionWarning = 0.5
	// slightLag needs no look at the retention, which takes a dump that the server logs.
	slightLag = time.Minute
	// retentionLife is how long the server's answer is used.
	retentionLife = 10 * time.Minute
)

// Retention says how near the source is to purging binlog that the pipeline has not read.
type Retention struct {
	// Seconds is how long the source keeps its binlog. It is 0 if the position is purged.
	Seconds float64 `json:"seconds"`
	// Used is the share of that time for which the position has waited, from 0 to 1.
	Used float64 `json:"used"`
}

func (r *Retention) runsOut() bool { return r != nil && r.Used >= retentionWarning }

func (r *Retention) format() string {
	const remedy = "; let the pipeline catch up, or raise the retention"
	switch {
	case r.Seconds == 0:
		return "the source does not keep the binlog at the position, so changes may be lost; see binrelay doctor"
	case r.Used >= 1:
		return fmt.Sprintf("the position is older than the binlog's retention of %s, and may be purged at any moment", formatSeconds(r.Seconds)) + remedy
	}
	text := fmt.Sprintf("%s left of %s until the source may purge the position", formatSeconds((1-r.Used)*r.Seconds), formatSeconds(r.Seconds))
	if r.runsOut() {
		text += remedy
	}
	return text
}

// retentionMeter remembers enough to go on counting while the source of a paused pipeline is down.
type retentionMeter struct {
	window  time.Duration
	limited bool
	askedAt time.Time
	// waitingSince is when the oldest unread transaction was logged, as of the last known lag.
	waitingSince time.Time
}

// measure returns nil if the pipeline keeps up, if the source purges nothing, or if that is unknown.
func (m *retentionMeter) measure(ctx context.Context, binlog relay.Gauge, progress checkpoint.Progress, r reading) *Retention {
	now := time.Now()
	switch {
	case errors.Is(r.err, source.ErrPurged):
		return &Retention{Used: 1}
	case r.err == nil:
		m.waitingSince = now.Add(-time.Duration(r.lag.Seconds * float64(time.Second)))
	case !progress.Mark.Paused():
		return nil
	}
	waited := now.Sub(m.waitingSince)
	if progress.Mark.Paused() {
		// The server purges the position's file even if no transaction follows the position.
		waited = max(waited, now.Sub(progress.Mark.PausedAt))
	} else if waited < slightLag {
		return nil
	}
	// Once the position is in danger, the remedy should show at once.
	if r.err == nil && (now.Sub(m.askedAt) > retentionLife || m.at(waited).runsOut() && now.Sub(m.askedAt) > slightLag) {
		if answer, err := binlog.Retention(ctx, progress.Position); err == nil {
			m.window, m.limited = answer.Window()
			m.askedAt = now
		}
	}
	return m.at(waited)
}

func (m *retentionMeter) at(waited time.Duration) *Retention {
	if !m.limited {
		return nil
	}
	if waited >= m.window {
		return &Retention{m.window.Seconds(), 1}
	}
	return &Retention{m.window.Seconds(), max(0, waited.Seconds()/m.window.Seconds())}
}
