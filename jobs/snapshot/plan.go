package snapshot

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/control"
)

// job is one table's latest snapshot.
type job struct {
	catalog.Snapshot
	name change.TableName
	// changedAt is when the stream last had a change to the table. At first it is when the job was made.
	changedAt time.Time
	// admitted is the cursor of the last row that the table's filter let through. It is
	// stored in place of Cursor, which may be the key of a row that must not be sent.
	admitted [][]byte
}

// plan has all snapshots, and knows which of them have changed since they were last written to a batch.
type plan struct {
	jobs map[change.TableName]*job
	// queue has the snapshots that have not ended. Only the first runs.
	queue   []*job
	unsaved map[*job]bool
	sealer  sealer
	log     *slog.Logger
}

func loadPlan(entries change.Entries, sealer sealer, log *slog.Logger) (*plan, error) {
	stored, err := catalog.Snapshots.All(entries)
	p := &plan{jobs: map[change.TableName]*job{}, unsaved: map[*job]bool{}, sealer: sealer, log: log}
	for name, snapshot := range stored {
		if !sealer.unseal(&snapshot) {
			log.Warn("snapshot begins again", "table", name.String(), "reason", "hashing.key has changed")
			snapshot.Rows = 0
		}
		lostCondition := snapshot.Filter != "" && snapshot.Where == "" && !snapshot.State.Ended()
		p.jobs[name] = &job{snapshot, name, time.Now(), snapshot.Cursor}
		if !snapshot.State.Ended() {
			p.queue = append(p.queue, p.jobs[name])
		}
		if lostCondition {
			p.end(p.jobs[name], catalog.SnapshotFailed, "hashing.key has changed, and its condition was stored under the old key; ask again")
		}
	}
	slices.SortFunc(p.queue, func(a, b *job) int {
		// In descending order "running" comes before "queued".
		return cmp.Or(cmp.Compare(b.State, a.State), a.Asked.Compare(b.Asked), a.name.Compare(b.name))
	})
	return p, err
}

// unfinished returns nil unless the table has a snapshot in the queue.
func (p *plan) unfinished(name change.TableName) *job {
	if j := p.jobs[name]; j != nil && !j.State.Ended() {
		return j
	}
	return nil
}

// ask queues a snapshot, unless the table has an unfinished one.
func (p *plan) ask(name change.TableName, limit int) *job {
	j := p.unfinished(name)
	if j == nil {
		j = &job{catalog.Snapshot{State: catalog.SnapshotQueued, Asked: time.Now().UTC(), Limit: limit}, name, time.Now(), nil}
		if earlier := p.jobs[name]; earlier != nil {
			delete(p.unsaved, earlier)
			j.Unique, j.Keyless = earlier.Unique, earlier.Keyless // apply may still be at the earlier snapshot's rows
			if !j.Asked.After(earlier.Asked) {
				j.Asked = earlier.Asked.Add(1) // Follow tells them apart by it, whatever the leaders' clocks say
			}
		}
		p.jobs[name], p.queue = j, append(p.queue, j)
	}
	p.unsaved[j] = true
	return j
}

// conflicts reports whether a request asks for another snapshot than the unfinished one that has the filter and replaces or not.
func conflicts(r control.Snapshot, filter string, replaces bool) bool {
	return !r.Cancel && (filter != filterOf(r.Where) || r.Replace && !replaces)
}

// serve does what a request asks. A repeat changes nothing, but is answered again.
func (p *plan) serve(r control.Snapshot, defaultLimit int) {
	for _, name := range r.Tables {
		if j := p.unfinished(name); j != nil && conflicts(r, j.Filter, j.Replace) {
			return // the sender sees the same, and says so
		}
	}
	for _, name := range r.Tables {
		j := p.jobs[name]
		switch {
		case j == nil && r.Cancel:
			continue
		case j != nil && j.Request == r.ID:
		case !r.Cancel:
			j = p.ask(name, defaultLimit)
			j.Where, j.Filter, j.Replace = r.Where, filterOf(r.Where), j.Replace || r.Replace
			if r.Limit != nil {
				j.Limit = *r.Limit
			}
		case !j.State.Ended():
			p.end(j, catalog.SnapshotCancelled, "")
		}
		j.Request, p.unsaved[j] = r.ID, true
	}
}

func (p *plan) end(j *job, state catalog.SnapshotState, reason string) {
	j.State, j.Reason, p.unsaved[j] = state, reason, true
	j.Cursor, j.admitted, j.Order, j.AtEnd, j.Owed = nil, nil, "", false, nil
	j.Where, j.Unsettled = "", 0
	p.queue = slices.DeleteFunc(p.queue, func(other *job) bool { return other == j })
	if state == catalog.SnapshotFailed {
		p.log.Error("snapshot failed", "table", j.name.String(), "reason", reason)
	} else {
		p.log.Info("snapshot "+string(state), "table", j.name.String(), "rows", j.Rows)
	}
}

// restart goes back to the first row.
func (p *plan) restart(j *job, reason string) {
	if j.Cursor != nil || j.AtEnd {
		p.log.Warn("snapshot begins again", "table", j.name.String(), "reason", reason)
	}
	j.Cursor, j.admitted, j.AtEnd, j.Owed, j.Rows, p.unsaved[j] = nil, nil, false, nil, 0, true
	j.Sent, j.Cleared = 0, nil
}

func (p *plan) save(changes change.Entries) {
	for j := range p.unsaved {
		stored := j.Snapshot
		stored.Cursor = j.admitted
		p.sealer.seal(&stored)
		catalog.Snapshots.Put(changes, j.name, &stored)
	}
	clear(p.unsaved)
}

// forgetGone drops the ended snapshots of tables that no longer exist, so that memory does not grow with dropped tables.
func (p *plan) forgetGone(tables []change.Table) {
	for _, table := range tables {
		if table.Gone && p.unfinished(table.Name) == nil {
			delete(p.jobs, table.Name)
		}
	}
}
