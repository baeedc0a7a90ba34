package apply

import (
	"fmt"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// ownOrigin has the pipeline's name in it, because a new name inherits the notes of a former one.
func (s *session) ownOrigin() change.TableName { return noteOn(originNote, s.pipeline.Name) }

// checkOrigin refuses a pipeline that was destroyed and started again. Its sequence numbers do not show
// that, since they go on above those of the topics that stayed, and nothing records the changes in between.
func (s *session) checkOrigin() error {
	if known, noted := s.stored.applied[s.ownOrigin()]; noted && known != s.view.Origin {
		return s.begunAnew(fmt.Sprintf("the target was filled by an earlier pipeline %s, whose state is gone", s.pipeline.Name))
	}
	return nil
}

// noteOrigin stores nothing before the first offsets, so that a target without any still counts as new to the pipeline.
func (s *session) noteOrigin() {
	if len(s.cursors) > 0 && !s.hasNote(s.ownOrigin()) {
		s.pending.reach(s.ownOrigin(), s.view.Origin)
	}
}

func (s *session) begunAnew(evidence string) error {
	return fault.Permanentf("%s, so it has begun anew under an old name; run `binrelay verify --repair` if its topics stayed, "+
		"delete its rows from the tables in database %q of the target, and load the target again", evidence, s.settings.StateDatabase)
}
