package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"binrelay/functions/ddl"
	"binrelay/jobs/audit"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/leader"
	"binrelay/shared/queue"
	"binrelay/shared/wait"
	"binrelay/tests/simulation/network"
)

// process is a relay, an auditor or an operator's command, from its start to its end.
type process struct {
	link *network.Link
	// stop is SIGTERM.
	stop context.CancelFunc
	// monitor is only a relay's.
	monitor *leader.Monitor
}

func (p *process) state() leader.State {
	if p.monitor == nil {
		return leader.Stopped
	}
	return p.monitor.Health().State
}

// keepRunning runs one process after another under a name, with a pause of up to longest between them.
func (w *world) keepRunning(ctx context.Context, name string, longest time.Duration, run func(context.Context, *process)) {
	w.running.Go(func() {
		for wait.For(ctx, w.net.Dice(name, "start").Between(longest/20, longest)) {
			life, stop := context.WithCancel(ctx)
			p := &process{link: w.net.Link(name), stop: stop}
			if strings.HasPrefix(name, "relay") {
				p.monitor = leader.NewMonitor(w.settings.Name)
			}
			w.enlist(name, p)
			run(life, p)
			w.enlist(name, nil)
			stop()
		}
	})
}

func (w *world) relay(ctx context.Context, p *process) {
	parts := leader.Parts{Pipeline: w.settings, Source: w.binlog}
	parts.Route, parts.DDL = w.handlers(p.link)
	candidate := leader.CandidateOn(w.redis.Connect(p.link), parts, p.monitor, w.logOf(p))
	defer candidate.Close()
	if err := candidate.Run(ctx); err != nil {
		w.judge.report(stopped, "%s: %v", p.link.Name, err)
	}
}

// audit is one run of binrelay audit --apply, whose rules ask for more partitions as time passes.
func (w *world) audit(ctx context.Context, p *process) {
	settings, calm := w.settings, w.calm.Load()
	if w.moves() {
		settings = w.moved
		w.cluster.Leave(oldArchive)
	}
	settings.Topics.Partitions += int32(min(time.Since(w.began), stormLength) / growEvery)
	client, q := w.redis.Connect(p.link), w.cluster.Connect(p.link)
	if settings.StateInRedis() {
		q = stateInRedis{q, checkpoint.NewStore(client, settings.Name)}
	}
	route, _ := w.handlers(p.link)
	auditor := audit.On(q, client, settings, w.binlog, route, ddl.On(q, settings), w.logOf(p))
	defer auditor.Close()
	findings, err := auditor.Run(ctx, audit.Options{Apply: config.Apply{"true", "dropped", "misrouted"}, Stopped: []string{archivists}})
	w.net.Tracef("%s has ended: %v", p.link.Name, err)
	for _, f := range findings {
		w.net.Tracef("%s finds %s %s, next %s: %s", p.link.Name, f.Kind, f.Topic, f.Action, f.Detail)
		for _, action := range f.Done {
			w.note("repairs: " + string(action))
		}
	}
	remains := func(f audit.Finding) bool {
		return (f.Kind == config.Undersized || f.Kind == config.Misrouted) && !f.Repaired
	}
	if calm && err == nil && !slices.ContainsFunc(findings, remains) {
		w.cluster.Join(archivists, newArchive)
		w.repaired.Store(true)
	}
}

// stateInRedis stands for package redisstate, which is internal to the queues.
type stateInRedis struct {
	queue.Queue
	checkpoints checkpoint.Store
}

func (s stateInRedis) State(name string) queue.State {
	return checkpointState{s.Queue.State(name), s.checkpoints}
}

type checkpointState struct {
	queue.State
	checkpoints checkpoint.Store
}

func (s checkpointState) LastMark(ctx context.Context, _ catalog.Reach) (catalog.StoredMark, error) {
	progress, err := s.checkpoints.Progress(ctx)
	return catalog.StoredMark{Mark: progress.Mark}, err
}

func (s checkpointState) Entries(ctx context.Context, _ catalog.Reach) (change.Entries, error) {
	saved, err := s.checkpoints.Load(ctx)
	return saved.Entries, err
}

// operate is binrelay resume if the pipeline is paused, and otherwise now and then binrelay pause.
func (w *world) operate(ctx context.Context, p *process) {
	paused := slices.ContainsFunc(w.living(), func(p *process) bool { return p.state() == leader.Paused })
	if !paused && (w.calm.Load() || !w.net.Dice("pause").Chance(0.05)) {
		return
	}
	route, _ := w.handlers(p.link)
	amender := leader.AmenderOn(w.redis.Connect(p.link), w.settings, route, w.logOf(p))
	defer amender.Close()
	if _, err := amender.SetPaused(ctx, time.Duration(w.settings.Audit.Hold), !paused); err == nil && !paused {
		w.note("pauses by an operator")
	} else if err != nil && !errors.Is(err, context.Canceled) {
		w.net.Tracef("%s has failed: %v", p.link.Name, err)
	}
}

// consume is the group on the busy tables. Each of its partitions now and then lags for a few seconds.
func (w *world) consume(ctx context.Context) {
	const lagEvery = 3 * time.Second
	lags := map[topicPartition]time.Time{}
	for wait.For(ctx, w.net.Dice("consumer").Between(50*time.Millisecond, 300*time.Millisecond)) {
		dice := w.net.Dice("lag")
		for _, topic := range w.busyTopics {
			w.cluster.Poll(topic, func(partition int32) bool {
				where := topicPartition{topic, partition}
				if time.Since(lags[where]) > lagEvery && dice.Chance(0.05) {
					lags[where] = time.Now().Add(dice.Between(time.Second, 5*time.Second))
				}
				return time.Now().After(lags[where])
			}, w.read)
		}
	}
}

func (w *world) read(topic queue.Topic, record change.Record) {
	if w.trace != nil {
		seq, _ := record.Seq()
		cells := gjson.GetBytes(record.Value, "[type,data.0,sql]")
		w.net.Tracef("consumer reads %d in %s/%d: %s", seq, topic.Name, record.Partition, cells)
	}
	w.judge.see(topic, record)
}
