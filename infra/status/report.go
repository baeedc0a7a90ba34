// Package status reports on a pipeline from what its servers hold, so the
// report is the same from any machine and needs no process to be alive.
package status

import (
	"cmp"
	"slices"

	"binrelay/jobs/audit"
	"binrelay/jobs/snapshot"
	"binrelay/shared/lag"
	"binrelay/shared/leader"
)

// Report is a pipeline at one moment. What is nil is unknown, or there is none.
type Report struct {
	Pipeline string   `json:"pipeline"`
	State    State    `json:"state"`
	Leader   *Process `json:"leader"`
	// Standbys are all the other processes, whether or not they could take over.
	Standbys []Process `json:"standbys"`
	Position *Position `json:"position"`
	Lag      *lag.Lag  `json:"lag"`
	// LagError says why the lag is unknown.
	LagError string `json:"lag_error,omitempty"`
	// Rate is the leader's changes a second.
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
	// Starting says that the lease is taken, but no process reports that it leads.
	Starting State = "starting"
	Retrying State = "retrying"
	// Failed says that no process leads, and none has since a permanent fault.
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
	// Overcome says that a process has led since.
	Overcome bool `json:"overcome,omitempty"`
}

// Healthy says that a process leads, and that everything could be measured.
func (r Report) Healthy() bool { return r.State == Running && r.Lag != nil && len(r.Problems) == 0 }

// seat finds the leader and the state.
func (r *Report) seat(roll roll) {
	r.Standbys, r.LastError = append([]Process{}, roll.processes...), roll.fault
	slices.SortFunc(r.Standbys, func(a, b Process) int { return cmp.Or(cmp.Compare(b.Term, a.Term), cmp.Compare(a.Name, b.Name)) })
	in := func(state leader.State) int {
		return slices.IndexFunc(r.Standbys, func(p Process) bool { return p.State == state })
	}
	switch i := in(leader.Leading); {
	case i >= 0 && roll.leased:
		r.State, r.Leader = Running, new(r.Standbys[i])
		r.Standbys, r.Rate = slices.Delete(r.Standbys, i, i+1), &r.Leader.Rate
	case in(leader.Retrying) >= 0:
		r.State = Retrying
	case roll.leased || in(leader.Starting) >= 0 || in(leader.Standby) >= 0:
		r.State = Starting
	case roll.fault != nil && roll.fault.Permanent && !roll.fault.Overcome:
		r.State = Failed
	default:
		r.State = Stopped
	}
}
