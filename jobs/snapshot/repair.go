package snapshot

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/fault"
	"binrelay/shared/leader"
)

// A repair sends what verify has found a topic to lack, for one table and in parts. For each part:
//
//  1. The leader begins a watch, under which it notes each row that changes.
//  2. verify reads the topic up to there, and sends what the topic has of the rows that still differ.
//  3. The leader reads those rows again, between two watermarks as for a chunk.
//  4. It sends the difference for the rows that it has not noted. A live change has overtaken the others.
//
// No row is stored anywhere, and a watch ends with its leader. verify then compares again, and so finds only what was not sent.

const (
	// watchLife is how long a watch waits for its rows, since verify may have been killed.
	watchLife = 2 * control.AnswerWait
	mostSpans = 64
)

// repairer implements leader.Repairer.
type repairer struct {
	access   leader.TableAccess
	pipeline config.Pipeline
	log      *slog.Logger
	// isLoading reports whether a table has an unfinished snapshot.
	isLoading func(change.TableName) bool
	// work signals that a watch may have got its rows.
	work chan struct{}

	// mu guards the fields below, and the watches.
	mu      sync.Mutex
	stored  map[change.TableName]catalog.Repair
	unsaved map[change.TableName]bool
	watches map[change.TableName]*watch
	// position is the last one that was committed.
	position json.RawMessage
	// inFlight is the table of the last batch with rows, and sentBefore its count without that batch.
	inFlight   change.TableName
	sentBefore catalog.Mended
}

func newRepairer(snapshots *stream, entries change.Entries) (*repairer, error) {
	stored, err := catalog.Repairs.All(entries)
	r := &repairer{
		access: snapshots.access, pipeline: snapshots.pipeline, log: snapshots.log, work: make(chan struct{}, 1),
		stored: stored, unsaved: map[change.TableName]bool{}, watches: map[change.TableName]*watch{},
	}
	r.isLoading = func(name change.TableName) (loading bool) {
		snapshots.locked(func() { loading = snapshots.plan.unfinished(name) != nil })
		return loading
	}
	for name, entry := range stored {
		if entry.Watch != "" {
			r.end(name, errors.New("another leader has taken over"))
		} else if openSpan(entry) != nil {
			r.unsaved[name] = true
		}
	}
	return r, err
}

// Serve answers a repeated request only once.
func (r *repairer) Serve(request control.Repair) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := request.Table
	w := r.watches[name]
	switch {
	case r.stored[name].Request == request.ID:
		return
	case request.Mend == nil && openSpan(r.stored[name]) != nil:
		// The request is posted again, and then finds the earlier watch recorded.
		r.end(name, errors.New("another repair of the table has begun"))
		return
	case request.Mend == nil:
		r.end(name, nil)
	case w == nil || w.mend != nil || request.Mend.Watch != r.stored[name].Watch:
		return
	}
	entry := r.stored[name]
	entry.Request, entry.Sent, entry.Failure, entry.Transient = request.ID, catalog.Mended{}, "", false
	switch {
	case request.Mend != nil:
		w.mend = request.Mend
		select {
		case r.work <- struct{}{}:
		default:
		}
	case request.Watch != nil:
		entry.Watch, r.watches[name] = rand.Text(), newWatch(name, *request.Watch, r.pipeline.Messages)
	default:
		entry.Healed = request.Healed
	}
	r.stored[name], r.unsaved[name] = entry, true
}

func (r *repairer) Note(batch *change.Batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, w := range r.watches {
		if err := w.note(batch); err != nil {
			r.end(name, err)
		}
	}
}

// end ends the table's watch, if it has one. The failure is nil if all was sent.
func (r *repairer) end(name change.TableName, failure error) {
	if w := r.watches[name]; w != nil {
		w.close()
		delete(r.watches, name)
	}
	entry := r.stored[name]
	entry.Watch = ""
	if failure != nil {
		entry.Failure, entry.Transient = failure.Error(), !fault.IsPermanent(failure)
	}
	r.stored[name], r.unsaved[name] = entry, true
}

func (r *repairer) Next(at leader.Position, seq uint64, limit int) *change.Batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.position = at.Encoded
	for name, w := range r.watches {
		switch {
		case !allowsSnapshots(r.pipeline):
			r.end(name, fault.Permanentf("repairs need kafka.delivery: exactly-once"))
		case r.isLoading(name):
			r.end(name, fault.Permanentf("it has an unfinished snapshot; wait for that, or cancel it"))
		case w.mend == nil && time.Since(w.began) > watchLife:
			r.end(name, errors.New("verify took too long to name the rows"))
		case w.passed == nil || !w.passed(at.Encoded):
		default:
			if batch := w.take(limit); batch != nil {
				return r.count(name, batch, seq)
			}
			r.end(name, nil)
		}
	}
	if len(r.unsaved) == 0 {
		return nil
	}
	return &change.Batch{Catalog: r.save(seq)}
}

// count adds the table's entry to a batch of its rows, which follows the sequence number.
func (r *repairer) count(name change.TableName, batch *change.Batch, seq uint64) *change.Batch {
	entry := r.stored[name]
	r.inFlight, r.sentBefore = name, entry.Sent
	for _, c := range batch.Changes {
		switch c.Kind {
		case change.Delete:
			entry.Sent.Deleted++
		case change.Update:
			entry.Sent.Updated++
		default:
			entry.Sent.Inserted++
		}
	}
	if openSpan(entry) == nil {
		entry.Spans = append(entry.Spans, catalog.Span{After: seq})
	}
	if len(entry.Spans) > mostSpans {
		entry.Spans[1].After = entry.Spans[0].After
		entry.Spans = entry.Spans[1:]
	}
	r.stored[name], batch.Catalog = entry, change.Entries{}
	catalog.Repairs.Put(batch.Catalog, name, &entry)
	return batch
}

func openSpan(entry catalog.Repair) *catalog.Span {
	if last := len(entry.Spans) - 1; last >= 0 && entry.Spans[last].Through == 0 {
		return &entry.Spans[last]
	}
	return nil
}

// save returns the entries that have changed. Where a watch has ended after sending rows, it adds that to the history.
func (r *repairer) save(seq uint64) change.Entries {
	changes := change.Entries{}
	for name := range r.unsaved {
		entry := r.stored[name]
		if span := openSpan(entry); span != nil && entry.Watch == "" {
			span.Through = max(seq, span.After+1)
			r.log.Info("repaired rows", "table", name.String(), "sent", entry.Sent.String())
			catalog.Chronicle(changes, catalog.Event{
				Time: time.Now(), Pipeline: r.pipeline.Name, Kind: string(config.Differs), Action: "repair", Detail: name.String() + ": " + entry.Sent.String(),
			})
		}
		catalog.Repairs.Put(changes, name, &entry)
	}
	clear(r.unsaved)
	return changes
}

func (r *repairer) Refused(refusal error) change.Entries {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end(r.inFlight, refusal)
	entry, changes := r.stored[r.inFlight], change.Entries{}
	entry.Sent = r.sentBefore
	// The span stays open for the next leader, which is about to begin.
	catalog.Repairs.Put(changes, r.inFlight, &entry)
	return changes
}
