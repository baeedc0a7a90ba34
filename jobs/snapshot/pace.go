package snapshot

import (
	"math"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
)

const (
	// firstRows is small, since nothing is known yet of the rows' size.
	firstRows, growth = 32, 8
	// A throttled snapshot reads this many chunks a second.
	throttledChunks = 4
	// speedDecay is the time in which a read loses most of its weight in the reported speed.
	speedDecay = 5 * time.Second
)

// pace sizes chunks to fit a batch, throttles them, and measures their speed.
type pace struct {
	batchBytes, mostRows int
	// rows and rowBytes are what the last read suggests for the next.
	rows, rowBytes int

	// began is when the last read began, and lastRows is how many rows it gave.
	began    time.Time
	lastRows int
	// recentRows were read in recentSeconds.
	recentRows, recentSeconds float64
}

func newPace(pipeline config.Pipeline) pace {
	return pace{batchBytes: pipeline.Functions.BatchBytes(), mostRows: pipeline.Snapshot.ChunkRows, rows: firstRows, rowBytes: 1}
}

// begin returns the bounds of a read that begins now.
func (p *pace) begin(definition *change.Definition, perSecond int) database.Limit {
	if !p.began.IsZero() {
		took := time.Since(p.began).Seconds()
		weight := math.Exp(-took / speedDecay.Seconds())
		p.recentRows, p.recentSeconds = weight*p.recentRows+float64(p.lastRows), weight*p.recentSeconds+took
	}
	p.began = time.Now()
	cells := max(1, p.batchBytes/2)
	p.rows = min(p.rows, p.mostRows, cells/p.rowBytes, p.batchBytes/(p.rowBytes+definition.Overhead()))
	if perSecond > 0 {
		p.rows = min(p.rows, perSecond/throttledChunks)
	}
	p.rows = max(p.rows, 1)
	return database.Limit{Rows: p.rows, Bytes: cells}
}

// count records the read's result, and returns the recent rows a second.
func (p *pace) count(rows, bytes int) int64 {
	p.lastRows, p.rows = rows, p.rows*growth
	if rows > 0 {
		p.rowBytes = 1 + bytes/rows
	}
	if p.recentSeconds == 0 {
		return 0
	}
	return int64(math.Round(p.recentRows / p.recentSeconds))
}

// shrink makes the next read smaller than the last.
func (p *pace) shrink() { p.rows = p.lastRows / 4 }

// delay returns how long the next read must wait to keep to the throttle.
func (p *pace) delay(perSecond int) time.Duration {
	if perSecond <= 0 {
		return 0
	}
	return time.Until(p.began.Add(time.Duration(p.lastRows) * time.Second / time.Duration(perSecond)))
}
