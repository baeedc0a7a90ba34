package load

import (
	"fmt"
	"math/rand/v2"
)

// The writers use only the keys below these, so nothing but a snapshot or a repair brings a row from here on to a topic.
const (
	firstCold = keys + 10
	coldKeys  = 60
)

// Fill gives a table rows among the writers' keys, and beyond them.
func (w *Workload) Fill(table string) {
	w.tb.Helper()
	var ids []int
	for id := 0; id < firstCold+coldKeys; id += 3 {
		ids = append(ids, id)
	}
	w.insist("rows of "+table, func(s *session) error { return s.run(upsert(table, ids...)) })
}

// Outdate inserts and updates rows, bypassing the binlog. No amount changes, so a snapshot
// can bring a filtered topic up to date. At least one row is new, and has an amount below all others.
func (w *Workload) Outdate(table string, random *rand.Rand) {
	w.tb.Helper()
	w.unlogged(func() []string {
		return []string{
			fmt.Sprintf("UPDATE %s.%s SET stamp = %d WHERE id %% 3 = %d", Database, table, serial.Add(1), random.IntN(3)),
			upsert(table, newID()),
		}
	})
}

// Falsify inserts, updates and deletes rows, bypassing the binlog. It takes a repair to make up for that.
func (w *Workload) Falsify(table string, random *rand.Rand) {
	w.tb.Helper()
	w.unlogged(func() []string {
		ids := random.Perm(firstCold + coldKeys)[:coldKeys]
		return []string{
			fmt.Sprintf("DELETE FROM %s.%s WHERE id %% 7 = %d", Database, table, random.IntN(7)),
			upsert(table, append(ids, newID())...),
		}
	})
}

// Deepest is the lowest amount that a filter may bar. The rows of newID are below it.
const Deepest = -1000

func newID() int { return int(serial.Add(1)) - Deepest }

func (w *Workload) unlogged(statements func() []string) {
	w.tb.Helper()
	w.insist("changes that bypass the binlog", func(s *session) error {
		if err := s.run(fmt.Sprintf("SET sql_log_bin = 0, @writer = %d", Unlogged)); err != nil {
			return err
		}
		return s.run(statements()...)
	})
}
