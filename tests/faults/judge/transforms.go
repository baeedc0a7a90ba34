package judge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"binrelay/tests/faults/load"
)

// Transforms are a filter and a hash, as the manual describes them. They apply
// to all tables but load.Beats and load.Bulk. The zero value changes nothing.
type Transforms struct {
	// Barred are the amounts of the rows that must not be sent.
	Barred []int64
	// Hashed names columns, of id and stamp, and Key is the secret of their hash.
	Hashed []string
	Key    string
}

func isTransformed(table string) bool { return table != load.Beats && table != load.Bulk }

func (f Transforms) admits(table string, row load.Row) bool {
	return !isTransformed(table) || !slices.Contains(f.Barred, row.Amount)
}

// state is what a consumer has of a key. The zero value is no row.
type state struct {
	exists bool
	load.Row
}

func (f Transforms) stateAfter(c load.Change) state {
	if c.Kind == load.Delete || !f.admits(c.Table, c.Row) {
		return state{}
	}
	return state{true, c.Row}
}

// step is one change in a key's history, as it looks through the filter.
type step struct {
	load.Entry
	after state
	// isDue says that the change must be sent as a message.
	isDue bool
}

// filter turns an update that crosses the filter into an insert or a delete.
func (f Transforms) filter(journal []load.Entry) []step {
	steps, latest := make([]step, len(journal)), map[load.Key]state{}
	for i, entry := range journal {
		before, after := latest[entry.Key], f.stateAfter(entry.Change)
		switch {
		case after.exists && !before.exists:
			entry.Kind = load.Insert
		case before.exists && !after.exists:
			entry.Kind, entry.Row = load.Delete, before.Row
		}
		steps[i] = step{entry, after, entry.Writer != load.Unlogged && (before.exists || after.exists)}
		latest[entry.Key] = after
	}
	return steps
}

// legend reads cells. It knows the hash of each number in the journal.
type legend struct {
	hashed  []string
	numbers map[string]int64
}

func (f Transforms) legend(journal []load.Entry) legend {
	l, known := legend{f.Hashed, map[string]int64{}}, map[int64]bool{}
	for _, entry := range journal {
		for _, number := range []int64{entry.ID, entry.Stamp} {
			if len(f.Hashed) > 0 && !known[number] {
				mac := hmac.New(sha256.New, []byte(f.Key))
				mac.Write(strconv.AppendInt(nil, number, 10))
				l.numbers[hex.EncodeToString(mac.Sum(nil))], known[number] = number, true
			}
		}
	}
	return l
}

func (l legend) isHashed(table, column string) bool {
	return isTransformed(table) && slices.Contains(l.hashed, column)
}

func (l legend) number(table, column, text string) (int64, error) {
	if !l.isHashed(table, column) {
		return strconv.ParseInt(text, 10, 64)
	}
	number, known := l.numbers[text]
	if !known {
		return 0, fmt.Errorf("its %s is not the hash of a value that MySQL has had", column)
	}
	return number, nil
}
