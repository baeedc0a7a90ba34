// Package load keeps MySQL busy through every fault, and has MySQL itself
// record what was committed.
package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"binrelay/tests/rig"
)

// Workload is three sessions with ordinary transactions, one with XA and one with DDL.
// Its methods are for the test's own goroutine.
type Workload struct {
	tb      testing.TB
	primary atomic.Pointer[rig.MySQL]
	// guest is the newest table, which is written along with the busy ones.
	guest atomic.Pointer[string]
	// chosen is written along with them too. It is the table of [Workload.Choose].
	chosen atomic.Pointer[string]

	// A writer holds its gate for a turn.
	gate, xaGate sync.RWMutex
	stop         context.CancelFunc
	running      sync.WaitGroup
}

// Start creates the tables and begins to write. The seed fixes each session's choices.
func Start(tb testing.TB, primary *rig.MySQL, seed uint64) *Workload {
	tb.Helper()
	ctx, stop := context.WithCancel(tb.Context())
	w := &Workload{tb: tb, stop: stop}
	w.primary.Store(primary)
	w.guest.Store(&BusyTables[0])
	w.insist("the schema", (*session).createSchema)

	ordinary := writer{&w.gate, 15 * time.Millisecond, w.transact}
	for i, each := range []writer{
		ordinary, ordinary, ordinary,
		{&w.xaGate, 100 * time.Millisecond, (*session).prepareNext},
		{&w.gate, 700 * time.Millisecond, w.changeSchema},
	} {
		w.running.Go(func() { w.keepWriting(ctx, each, rand.New(rand.NewPCG(seed, uint64(i)))) })
	}
	tb.Cleanup(w.Stop)
	return w
}

type writer struct {
	gate *sync.RWMutex
	pace time.Duration
	turn func(*session, *rand.Rand) error
}

func (w *Workload) keepWriting(ctx context.Context, each writer, random *rand.Rand) {
	var s *session
	turn := func() (err error) {
		each.gate.RLock()
		defer each.gate.RUnlock()
		if s == nil {
			if s, err = connect(w.primary.Load()); err != nil {
				return err
			}
		}
		if err = each.turn(s, random); err != nil {
			s.conn.Close() // rolls back, whatever state the session is in
			s = nil
		}
		return err
	}
	for ctx.Err() == nil {
		began := time.Now()
		if err := turn(); err != nil && !expected(err) {
			w.tb.Errorf("workload: %v", err)
			return
		}
		// A slow machine gets fewer writes, or the relays would never catch up.
		time.Sleep(each.pace + min(8*time.Since(began), time.Second))
	}
	if s != nil {
		s.conn.Close()
	}
}

func (w *Workload) transact(s *session, random *rand.Rand) error {
	tables := append(slices.Clip(BusyTables), *w.guest.Load())
	if chosen := w.chosen.Load(); chosen != nil {
		tables = append(tables, *chosen)
	}
	return s.transact(random, tables)
}

func (w *Workload) changeSchema(s *session, random *rand.Rand) error {
	if random.IntN(12) > 0 {
		return s.alter(BusyTables[random.IntN(len(BusyTables))])
	}
	table, err := s.addTable("t")
	if err == nil {
		w.guest.Store(&table)
	}
	return err
}

// addTable never uses a name twice, so a table that a fault left without triggers stays empty.
func (s *session) addTable(stem string) (string, error) {
	table := fmt.Sprint(stem, serial.Add(1))
	return table, s.createTable(table)
}

// insist tries the work on one new connection after another until it succeeds.
func (w *Workload) insist(what string, work func(*session) error) {
	w.tb.Helper()
	rig.WaitFor(w.tb, "MySQL to take "+what, func() bool {
		s, err := connect(w.primary.Load())
		if err == nil {
			defer s.conn.Close()
			err = work(s)
		}
		if err != nil && !expected(err) {
			w.tb.Fatalf("%s: %v", what, err)
		}
		return err == nil
	})
}

// Beat commits a row to [Beats] and returns its id.
func (w *Workload) Beat() (id int) {
	w.tb.Helper()
	w.insist("a beat", func(s *session) error {
		id = int(serial.Add(1))
		return s.run(upsert(Beats, id))
	})
	return id
}

// AddTable creates a table that only [Workload.Touch] writes to.
func (w *Workload) AddTable() string { return w.AddNamed("t") }

// AddNamed is AddTable for a name that is the stem and a number.
func (w *Workload) AddNamed(stem string) (table string) {
	w.tb.Helper()
	w.insist("a new table", func(s *session) (err error) {
		table, err = s.addTable(stem)
		return err
	})
	return table
}

// Choose has the ordinary transactions write to this table too, in place of the one chosen before.
func (w *Workload) Choose(table string) { w.chosen.Store(&table) }

// Touch changes enough of a table's keys to reach all its partitions.
func (w *Workload) Touch(table string) {
	w.tb.Helper()
	w.insist("rows of "+table, func(s *session) error { return s.run(upsert(table, 1, 2, 3, 4, 5, 6, 7, 8, 9)) })
}

// Alter changes the definition of a busy table now.
func (w *Workload) Alter() {
	w.tb.Helper()
	defer w.pause(&w.gate)()
	w.insist("an ALTER", func(s *session) error { return s.alter(BusyTables[0]) })
}

// WriteLarge commits a transaction that spans three batches.
func (w *Workload) WriteLarge() {
	w.tb.Helper()
	w.insist("a large transaction", (*session).writeLarge)
}

// Pause stops the sessions other than XA between two turns. Resuming twice is harmless.
func (w *Workload) Pause() (resume func()) { return w.pause(&w.gate) }

// PauseXA stops the XA session, with a transaction prepared unless its last turn failed.
func (w *Workload) PauseXA() (resume func()) { return w.pause(&w.xaGate) }

func (*Workload) pause(gate *sync.RWMutex) (resume func()) {
	gate.Lock()
	return sync.OnceFunc(gate.Unlock)
}

// Follow sends new connections to another server.
func (w *Workload) Follow(primary *rig.MySQL) { w.primary.Store(primary) }

// Stop ends the sessions. The last XA transaction stays undecided, and must not be sent.
func (w *Workload) Stop() {
	w.stop()
	w.running.Wait()
}
