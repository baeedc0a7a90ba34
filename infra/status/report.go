// Package status reports on a pipeline from what Redis, the queue and the source have stored.
// So the report is the same on any machine, and needs no running binrelay process.
package status

import (
	"cmp"
	"slices"
	"time"

	"binrelay/jobs/audit"
	"binrelay/jobs/snapshot"
	"binrelay/shared/lag"
	"binrelay/shared/leader"
)

// Report is a pipeline at one moment. A nil field is unknown or does not apply.
type Report struct {
	Pipeline string   `json:"pipeline"`
	State    State    `json:"state"`
	Leader   *Process `json:"leader"`
	// Standbys are all the other processes, whether or not they could take over.
	Standbys []Process `json:"standbys"`
	Position *Position `json:"position"`
	// PausedAt is set while the pipeline is paused, whether or not a process runs.
	PausedAt *time.Time `json:"paused_at"`
	Lag      *lag.Lag   `json:"lag"`
	// LagError says why the lag is unknown.
	LagError string `json:"lag_error,omitempty"`
	// Retention is set while a paused or lagging pipeline may lose binlog to the source's retention.
	Retention *Retention `json:"retention"`
	// Rate is how many changes a second the leader sends.
	Rate      *float64          `json:"rate"`
	LastError *Fault            `json:"last_error"`
	Snapshots []snapshot.Status `json:"snapshots"`
	Repairs   []audit.Pending   `json:"pending_repairs"`
	Audit     *audit.Outcome    `json:"audit"`
	Topics    []Topic           `json:"topics,omitempty"`
	// Problems are the errors of the servers that could not be asked.
	Problems []string `json:"problems,omitempty"`
}

// State sums up a pipeline's processes.
type State string

// The states of a pipeline.
const (
	Running State = "running"
	// Paused says that a process leads, and sends nothing until binrelay resume.
	Paused State = "paused"
	// Starting says that the lease is taken, but no process reports that it leads.
	Starting State = "starting"
	Retrying State = "retrying"
	// Failed says that the last error was permanent, and that no process has led since.
	Failed     State = "failed"
	Stopped    State = "stopped"
	NeverRun   State = "never run"
	NotVisible State = "unknown"
)

// Position is how far the pipeline has come.
type Position struct {
	Text   string `json:"text"`
	Source string `json:"source"`
	Term   uint64 `json:"term"`
	// Seq is the last binrelay.seq that was given out.
	Seq uint64 `json:"seq"`
}

// Fault is the last error of any process. Its JSON form is stored in Redis.
type Fault struct {
	leader.Fault
	Process string `json:"process"`
	// Overcome says that a process has led since the error.
	Overcome bool `json:"overcome,omitempty"`
}

// Healthy says that a process leads, and that everything could be measured.
func (r Report) Healthy() bool { return r.State == Running && r.Lag != nil && len(r.Problems) == 0 }

// setPause lets the mark overrule the processes, which take a moment to report a pause.
func (r *Report) setPause(since time.Time) {
	if since.IsZero() {
		return
	}
	r.PausedAt = &since
	if r.State == Running || r.State == Starting {
		r.State = Paused
	}
}

// setProcesses picks the leader from the live processes, and sets the state. If two claim to lead, the later term wins.
func (r *Report) setProcesses(stored registered) {
	r.Standbys, r.LastError = append([]Process{}, stored.processes...), stored.fault
	slices.SortFunc(r.Standbys, func(a, b Process) int { return cmp.Or(cmp.Compare(b.Term, a.Term), cmp.Compare(a.Name, b.Name)) })
	in := func(state leader.State) int {
		return slices.IndexFunc(r.Standbys, func(p Process) bool { return p.State == state })
	}
	switch i := slices.IndexFunc(r.Standbys, func(p Process) bool { return p.State.Leads() }); {
	case i >= 0 && stored.leased:
		r.State, r.Leader = Running, new(r.Standbys[i])
		r.Standbys, r.Rate = slices.Delete(r.Standbys, i, i+1), &r.Leader.Rate
		if r.Leader.State == leader.Paused {
			r.State = Paused
		}
	case in(leader.Retrying) >= 0:
		r.State = Retrying
	case stored.leased || in(leader.Starting) >= 0 || in(leader.Standby) >= 0:
		r.State = Starting
	case stored.fault != nil && stored.fault.Permanent && !stored.fault.Overcome:
		r.State = Failed
	default:
		r.State = Stopped
	}
}
