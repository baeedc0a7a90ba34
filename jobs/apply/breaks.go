package apply

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/message"
)

// crossing is a break that the target has not passed.
type crossing struct {
	catalog.Break
	// note is stored once the break is passed. cause says, for errors, how the break came about.
	note  change.TableName
	cause string
}

// expectMoves adds the moves of a pipeline's checkpoint to the crossings.
func (s *session) expectMoves(moves map[change.TableName]catalog.Break) {
	for id, move := range moves {
		if move.Void > 0 {
			s.voiding[id] = move
		}
		cause := "the checkpoint was moved"
		// The target can have applied void numbers only before a Redis that holds the state was rolled back.
		for name, seq := range s.stored.applied {
			if move.Voids(seq) && !isNote(name) {
				cause, move.Repeated = "Redis was rolled back", append(slices.Clip(move.Repeated), name)
				move.Reshaped = move.Repeated
			}
		}
		switch {
		case move.Included:
			cause = "tables that had been excluded were captured again"
		case move.Lost:
			cause = "a broker has lost what it acknowledged"
		case move.Transformed:
			cause = "a filter or a hashed key in transforms was changed"
		}
		s.expect(crossing{move, noteOn(moveNote, id.Database), cause})
	}
}

// isPassedOver finds a message that is no part of the history, or a repeat that the settings list.
func (s *session) isPassedOver(m *message.Message) bool {
	for _, move := range s.voiding {
		if move.Voids(m.Seq) {
			return true
		}
	}
	return slices.ContainsFunc(s.settings.SkipRepeats, func(r config.Repeats) bool {
		return uint64(r.After) < m.Seq && m.Seq <= uint64(r.Through) && r.Concerns(m.Table)
	})
}

func (s *session) expect(next crossing) {
	if !s.hasNote(next.note) && !slices.ContainsFunc(s.crossings, func(c crossing) bool { return c.note == next.note }) {
		s.crossings = append(s.crossings, next)
		slices.SortStableFunc(s.crossings, func(a, b crossing) int { return cmp.Compare(a.Seq, b.Seq) })
	}
}

// crossBreaks passes the breaks before the sequence number, or stops at one that would leave the target wrong.
func (s *session) crossBreaks(before uint64) error {
	for len(s.crossings) > 0 && s.crossings[0].Seq < before && s.crossings[0].Seq <= s.mark.Seq {
		next := s.crossings[0]
		if s.hasNote(next.note) { // it came with a former name's state
			next.Break = catalog.Break{Seq: next.Seq}
		}
		if err := s.checkSkipped(next); err != nil {
			return err
		}
		if err := s.checkRepeated(next); err != nil {
			return err
		}
		s.pending.reach(next.note, next.Seq)
		s.crossings = s.crossings[1:]
	}
	return nil
}

// affected returns the mapped tables among the names, or every mapped table if all is set.
func (s *session) affected(names []change.TableName, all bool) []change.TableName {
	if all {
		return slices.Collect(maps.Keys(s.targets))
	}
	return slices.DeleteFunc(slices.Clone(names), func(name change.TableName) bool { return !s.maps(name) })
}

func (s *session) checkSkipped(c crossing) error {
	// A snapshot deletes nothing, so it makes up for the loss only where no earlier row was applied.
	lacking := slices.DeleteFunc(s.affected(c.Skipped, c.SkipsAny), func(name change.TableName) bool {
		healed := slices.ContainsFunc(s.view.Repairs[name].Healed, func(id string) bool { return noteOn(moveNote, id) == c.note })
		return healed || s.applied(name) == 0 && s.hasSnapshotSince(name, c.Seq)
	})
	switch {
	case len(lacking) == 0:
	case s.settings.AcceptLostMessages:
		s.log.Warn("the target may lack changes that have no message", "cause", c.cause, "after_seq", c.Seq, "of", listed(lacking))
	default:
		return fault.Permanentf("%s after binrelay.seq %d, and changes to %s may have been skipped there; run `binrelay verify --repair`, or %s, which does not delete rows",
			c.cause, c.Seq, listed(lacking), acceptLoss)
	}
	return nil
}

// checkRepeated allows repeated changes only where they give the same rows: in a table that has a key, and no DDL among the repeats.
func (s *session) checkRepeated(c crossing) error {
	var spoiled []change.TableName
	for _, name := range s.affected(c.Repeated, c.RepeatsAny) {
		settled := func(r config.Repeats) bool { return uint64(r.After) == c.Seq && r.Concerns(name) }
		if s.applied(name) == 0 || slices.ContainsFunc(s.settings.SkipRepeats, settled) {
			continue
		}
		target, _ := s.targetOf(name)
		described, err := s.describe(target)
		if err != nil {
			return err
		}
		pin := s.view.Pins[name]
		keyless := described != nil && len(described.primary) == 0 || pin.KeyFrom == change.PrimaryKey && len(pin.Key) == 0
		if keyless || slices.Contains(c.Reshaped, name) {
			spoiled = append(spoiled, name)
		}
	}
	if len(spoiled) == 0 {
		return nil
	}
	var until string
	if !c.Until.IsZero() {
		until = fmt.Sprintf(" (logged at %s)", c.Until.Format(time.RFC3339))
	}
	return fault.Permanentf("%s after binrelay.seq %d, so changes to %s come again, which would double rows without a primary key or repeat DDL; "+
		"find the seq of the last repeated message%s with `binrelay tail --json`, and add {after: %[2]d, through: <that seq>} to apply.skip_repeats, "+
		"or with through: %[2]d have them all applied", c.cause, c.Seq, listed(spoiled), until)
}
