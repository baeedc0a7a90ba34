package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/kafka"
)

const surveyTimeout = 2 * time.Minute

const cleanupPolicy = "cleanup.policy"

// keepingSettings decide how long a topic keeps its messages.
var keepingSettings = []string{cleanupPolicy, "retention.ms", "retention.bytes"}

// survey observes the pipeline in a number of requests that does not grow with its topics.
func (a *Auditor) survey(ctx context.Context) (*scene, error) {
	s := &scene{pipeline: a.pipeline, topics: map[string]topic{}}
	mark, err := a.store.LastMark(ctx, catalog.Settled)
	if err != nil {
		return nil, err
	}
	s.mark = mark.Mark
	if s.ledger, err = readLedger(ctx, a.store, catalog.Settled); err != nil {
		return nil, err
	}
	if s.tables, err = a.source.Tables(ctx, s.mark, s.ledger.entries); err != nil {
		return nil, err
	}
	slices.SortFunc(s.tables, func(a, b change.Table) int { return a.Name.Compare(b.Name) })
	// Last, so that whatever the catalog or MySQL has shown has had time to get its topic.
	described, err := kafka.Describe(ctx, a.client)
	if err != nil {
		return nil, err
	}
	earlier, err := a.loadSightings(ctx)
	if err != nil {
		return nil, err
	}
	for name, detail := range described {
		s.topics[name] = topic{TopicDetail: detail, sighting: earlier[name]}
	}
	s.pipeline.Topics = s.pipeline.Topics.Styled(s.ledger.pins, s.tables, described.Has)
	s.neighbours = a.readNeighbours(ctx, described.Names())
	own := slices.Collect(maps.Keys(s.holdings()))
	for _, table := range s.tables {
		own = append(own, s.home(table.Name))
	}
	if err := a.measure(ctx, s, own); err != nil {
		return nil, err
	}
	return s, a.saveSightings(ctx, s)
}

// resurvey looks again, during a hold, at the catalog and at the topics of some findings.
func (a *Auditor) resurvey(ctx context.Context, old *scene, findings []Finding) (*scene, error) {
	s := *old
	s.topics = maps.Clone(old.topics)
	var err error
	if s.ledger, err = readLedger(ctx, a.store, catalog.Whole); err != nil {
		return nil, err
	}
	var names []string
	for _, f := range findings {
		if names = append(names, f.Topic); f.plan.target != "" && f.plan.target != f.Topic {
			names = append(names, f.plan.target)
		}
	}
	slices.Sort(names)
	described, err := kafka.Describe(ctx, a.client, slices.Compact(slices.Clone(names))...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if delete(s.topics, name); described.Has(name) {
			s.topics[name] = topic{TopicDetail: described[name], sighting: old.topics[name].sighting}
		}
	}
	// Another pipeline may have taken a topic up since the survey.
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Action == Delete || f.Action == Switch || f.Action == Move }) {
		all, err := kafka.Describe(ctx, a.client)
		if err != nil {
			return nil, err
		}
		s.neighbours = a.readNeighbours(ctx, all.Names())
	}
	return &s, a.measure(ctx, &s, names)
}

// measure reads the settings and offsets of those named topics that exist, and sets the scene's time.
func (a *Auditor) measure(ctx context.Context, s *scene, names []string) error {
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return s.topics[name].size() == 0 })
	if s.now = time.Now(); len(names) == 0 {
		return nil
	}
	var settings map[string]map[string]string
	var starts, ends, newest kadm.ListedOffsets
	group, asking := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		settings, err = kafka.Settings(asking, a.client, names, a.settingKeys()...)
		return err
	})
	group.Go(func() (err error) { starts, err = a.admin.ListStartOffsets(asking, names...); return err })
	group.Go(func() (err error) { ends, err = a.admin.ListEndOffsets(asking, names...); return err })
	if err := group.Wait(); err != nil {
		return fmt.Errorf("measure topics: %w", err)
	}
	// After the ends, so that it covers every write that they count. Kafka before 3.0 cannot say.
	newest, _ = a.admin.ListMaxTimestampOffsets(ctx, names...)
	s.now = time.Now()
	for _, name := range names {
		t := s.topics[name]
		t.settings, t.logs = settings[name], spans(t, starts, ends, newest)
		t.sighting = t.sight(t.sighting, s.now)
		s.topics[name] = t
	}
	return a.measureRecent(ctx, s, names)
}

func (a *Auditor) settingKeys() []string {
	keys := slices.AppendSeq(slices.Clone(keepingSettings), maps.Keys(a.pipeline.Topics.Settings))
	for _, rule := range a.pipeline.Topics.Rules {
		keys = slices.AppendSeq(keys, maps.Keys(rule.Settings))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// spans returns nil unless every partition has answered.
func spans(t topic, starts, ends, newest kadm.ListedOffsets) []span {
	logs := make([]span, t.size())
	for p := range t.size() {
		start, hasStart := starts.Lookup(t.Topic, p)
		end, hasEnd := ends.Lookup(t.Topic, p)
		if !hasStart || !hasEnd || start.Err != nil || end.Err != nil {
			return nil
		}
		logs[p] = span{start: start.Offset, end: end.Offset}
		if last, has := newest.Lookup(t.Topic, p); has && last.Err == nil && last.Timestamp > 0 {
			logs[p].newest = time.UnixMilli(last.Timestamp)
		}
	}
	return logs
}

func (a *Auditor) measureRecent(ctx context.Context, s *scene, names []string) error {
	since := s.now.Add(-hotWindow)
	names = slices.DeleteFunc(names, func(name string) bool {
		t := s.topics[name]
		return t.written() < hotMinimum || t.sighting.LastWrite.Before(since)
	})
	if len(names) == 0 {
		return nil
	}
	firsts, err := a.admin.ListOffsetsAfterMilli(ctx, since.UnixMilli(), names...)
	if err != nil {
		return fmt.Errorf("count recent messages: %w", err)
	}
	for _, name := range names {
		logs := s.topics[name].logs
		for p := range logs {
			if first, has := firsts.Lookup(name, int32(p)); has && first.Err == nil {
				logs[p].recent = max(0, logs[p].end-first.Offset)
			}
		}
	}
	return nil
}
