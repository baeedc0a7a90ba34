package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// Status is how far a table's latest snapshot has come.
type Status struct {
	change.TableName
	State catalog.SnapshotState `json:"state"`
	// Reason says why it has failed, or what delays it.
	Reason string    `json:"reason,omitempty"`
	Asked  time.Time `json:"asked"`
	Rows   int64     `json:"rows"`
	// Partial says that it has a condition, and Keyless that the table has no key. With either, Sent tells how many rows were sent.
	Partial bool  `json:"partial,omitempty"`
	Keyless bool  `json:"keyless,omitempty"`
	Sent    int64 `json:"rows_sent,omitempty"`
	// Limit is the throttle, in rows a second.
	Limit int `json:"limit,omitempty"`

	// The other fields are set only while the snapshot runs, and only if they are known.
	Estimate    int64 `json:"estimated_rows,omitempty"`
	Speed       int64 `json:"rows_per_second,omitempty"`
	SecondsLeft int64 `json:"seconds_left,omitempty"`
	// Owed counts the rows that wait to be read again.
	Owed int `json:"rows_to_read_again,omitempty"`

	request, filter  string
	replaces, clears bool
}

// List returns the snapshots in a catalog, by name.
func List(entries change.Entries) ([]Status, error) {
	stored, err := catalog.Snapshots.All(entries)
	list := make([]Status, 0, len(stored))
	for _, name := range slices.SortedFunc(maps.Keys(stored), change.TableName.Compare) {
		s := stored[name]
		status := Status{TableName: name, State: s.State, Reason: s.Reason, Asked: s.Asked, Rows: s.Rows, Limit: s.Limit, request: s.Request}
		status.Partial, status.Keyless, status.Sent, status.filter, status.replaces = s.Filter != "", s.Keyless, s.Sent, s.Filter, s.Replace
		if s.State == catalog.SnapshotRunning {
			status.Speed, status.Owed, status.clears = s.Speed, len(s.Owed)+s.Unsettled, s.Keyless && s.Replace && s.Cleared == nil
			if s.Estimate > s.Rows && !s.AtEnd {
				status.Estimate = s.Estimate
			}
			if status.Estimate > 0 && s.Speed > 0 {
				status.SecondsLeft = (s.Estimate - s.Rows + s.Speed - 1) / s.Speed
			}
		}
		list = append(list, status)
	}
	return list, err
}

// String is one line for people, with no control characters.
func (s Status) String() string {
	line := fmt.Sprintf("%s: %s", s.TableName, s.State)
	switch {
	case s.clears:
		return printable(strings.TrimSuffix(line+", sending deletes: "+s.Reason, ": "))
	case s.Estimate > 0:
		line += fmt.Sprintf(", %d of about %d rows (%d%%)", s.Rows, s.Estimate, 100*s.Rows/s.Estimate)
	case s.Rows == 1:
		line += ", 1 row"
	case s.Rows > 0 || s.State == catalog.SnapshotDone:
		line += fmt.Sprintf(", %d rows", s.Rows)
	}
	if (s.Partial || s.Keyless) && s.Rows > 0 {
		line += fmt.Sprintf(", %d sent", s.Sent)
	}
	if s.Speed == 1 {
		line += ", 1 row/s"
	} else if s.Speed > 0 {
		line += fmt.Sprintf(", %d rows/s", s.Speed)
	}
	if s.SecondsLeft > 0 {
		line += fmt.Sprintf(", %s left", time.Duration(s.SecondsLeft)*time.Second)
	}
	if s.Owed > 0 {
		line += fmt.Sprintf(", %d to read again", s.Owed)
	}
	if s.Reason != "" {
		line += ": " + s.Reason
	}
	return printable(line)
}

func printable(text string) string {
	var safe []byte
	for _, r := range text {
		if strconv.IsGraphic(r) {
			safe = append(safe, string(r)...)
		} else {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		}
	}
	return string(safe)
}
