package snapshot

import (
	"fmt"
	"io"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// linePause is the time between two lines of progress when the output is no terminal.
const linePause = 2 * time.Second

// Display writes a line for each snapshot as it ends, and the progress of the one that runs.
type Display struct {
	Results, Progress io.Writer
	// Width is the width of the terminal, or 0 if Progress is no terminal.
	Width int

	ended   map[change.TableName]bool
	shownAt time.Time
}

// Show writes what is new.
func (d *Display) Show(list []Status) {
	if d.ended == nil {
		d.ended = map[change.TableName]bool{}
	}
	d.Clear()
	line, queued := "waiting for another table's snapshot", 0
	for _, s := range list {
		switch {
		case s.State == catalog.SnapshotRunning:
			line = s.String()
		case s.State == catalog.SnapshotQueued:
			queued++
		case !d.ended[s.TableName]:
			d.ended[s.TableName] = true
			fmt.Fprintln(d.Results, s)
		}
	}
	if queued > 0 {
		line += fmt.Sprintf("; %d queued", queued)
	}
	switch {
	case len(d.ended) >= len(list):
	case d.Width > 0:
		fmt.Fprintf(d.Progress, "%.*s", d.Width-1, line)
	case time.Since(d.shownAt) >= linePause:
		d.shownAt = time.Now()
		fmt.Fprintln(d.Progress, line)
	}
}

// Clear takes the line of progress off a terminal.
func (d *Display) Clear() {
	if d.Width > 0 {
		fmt.Fprint(d.Progress, "\r\x1b[K")
	}
}
