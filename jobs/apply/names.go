package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/fault"
	"binrelay/shared/lineage"
)

const settleKin = "if it is this pipeline's former name, list it in apply.former_names; if its rows are none of this pipeline's, list it in apply.foreign_pipelines"

// isFormerName decides whether another pipeline's messages count. The decision is stored, since the marks and binlog that prove it expire.
func (s *session) isFormerName(ctx context.Context, name string) (bool, error) {
	if counts, known := s.writers[name]; known {
		return counts, nil
	}
	switch {
	case slices.Contains(s.settings.ForeignPipelines, name):
		s.writers[name] = false
	case s.hasNote(noteOn(formerNote, name)):
		s.writers[name] = true
	case s.hasNote(noteOn(otherNote, name)) && !slices.Contains(s.settings.FormerNames, name):
		s.writers[name] = false
	default:
		kin, err := s.findKin(ctx, name)
		if err != nil {
			return false, err
		}
		if kin.Relation == lineage.Unclear {
			return false, fault.Permanentf("the topics also hold messages of pipeline %q for tables that are copied, and %w; %s", name, kin.Doubt, settleKin)
		}
		s.meet(name, kin)
	}
	return s.writers[name], nil
}

func (s *session) findKin(ctx context.Context, name string) (kin lineage.Kin, err error) {
	err = s.conn.idleDuring(func() error {
		kin, err = lineage.Finder{Pipeline: s.pipeline, Queue: s.queue, Bridge: s.source.Bridge}.Find(ctx, name)
		return err
	})
	return kin, err
}

func (s *session) meet(name string, kin lineage.Kin) {
	s.writers[name] = kin.Relation == lineage.Former
	if !s.writers[name] {
		s.log.Info("passing over another pipeline's messages", "other", name)
		s.pending.reach(noteOn(otherNote, name), 0)
		return
	}
	s.log.Info("the messages of the pipeline's former name count as its own", "former", name)
	s.pending.reach(noteOn(metNote, name), 0)
	s.expectMoves(kin.Breaks)
	s.journal.add(name, kin.Journal)
	s.expect(crossing{kin.Handover, noteOn(formerNote, name), fmt.Sprintf("the pipeline took over from its former name %q", name)})
}

// recallNames looks up the former names at a session's start. Their breaks must be checked even if all their messages are applied.
func (s *session) recallNames(ctx context.Context) error {
	if len(s.stored.applied)+len(s.stored.offsets) == 0 {
		return s.inherit(ctx)
	}
	for note := range s.stored.applied {
		if name, met := strings.CutPrefix(note.Table, metNote+" "); met && isNote(note) {
			if _, err := s.isFormerName(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// inherit lets a pipeline that is new to the target go on from where its former name has brought the tables.
func (s *session) inherit(ctx context.Context) error {
	rows, err := s.conn.query("SELECT DISTINCT pipeline, topic FROM " + s.stateTable(offsetsTable))
	if err != nil {
		return err
	}
	s.formerOffsets = map[partition]offset{}
	topics, sharers := map[string]bool{}, map[string]bool{}
	for name := range s.targets {
		topics[s.view.Pins[name].Topic] = true
	}
	for _, row := range rows {
		if name := row[0]; topics[row[1]] && !slices.Contains(s.settings.ForeignPipelines, name) {
			sharers[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sharers)) {
		if err := s.inheritFrom(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) inheritFrom(ctx context.Context, name string) error {
	theirs, err := s.stateOf(name)
	if err != nil {
		return err
	}
	filled, err := s.firstFilled(theirs)
	if err != nil || filled == (change.TableName{}) {
		return err
	}
	kin, err := s.findKin(ctx, name)
	if err != nil || kin.Relation == lineage.Foreign && kin.Active {
		return err
	}
	if kin.Relation != lineage.Former {
		return fault.Permanentf("table %q has rows, and pipeline %q has applied the same topics to this server before, but is not proved to be this pipeline's former name; "+
			"empty the copied tables and fill them with `binrelay snapshot`, or else: %s", filled, name, settleKin)
	}
	// Wait until the former name's applier has ended, and read how far it came.
	if err := s.lock(name); err != nil {
		return err
	}
	if theirs, err = s.stateOf(name); err != nil {
		return err
	}
	for source, seq := range theirs.applied {
		s.pending.reach(source, max(seq, s.applied(source)))
	}
	// Reading does not resume from these offsets, since the former applier may have skipped messages of the new name.
	for at, reached := range theirs.offsets {
		if reached.next >= s.formerOffsets[at].next {
			s.formerOffsets[at] = reached
		}
	}
	s.meet(name, kin)
	return nil
}

// firstFilled returns a target table that has rows, of a source table that the other pipeline has applied. It is zero if there is none.
func (s *session) firstFilled(theirs state) (change.TableName, error) {
	for source, target := range s.targets {
		if theirs.applied[source] == 0 {
			continue
		}
		described, err := s.describe(target)
		var rows [][]string
		if described != nil && err == nil {
			rows, err = s.conn.query("SELECT 1 FROM " + database.QuoteTable(described.name) + " LIMIT 1")
		}
		if err != nil || len(rows) > 0 {
			return target, err
		}
	}
	return change.TableName{}, nil
}
