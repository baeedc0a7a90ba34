package leader

import (
	"context"
	"crypto/rand"
	"fmt"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// hold pauses between two batches for an Amender, and commits what it decides
// in time. Only a failed commit or a move ends the term.
func (t *term) hold(ctx context.Context, request holdRequest) error {
	if request.Stage != asked {
		// It is left from a pause that is over.
		_ = t.holds.swap(ctx, request, holdRequest{})
		return nil
	}
	answer, answered := t.grant(ctx, request)
	if !answered {
		return nil
	}
	if answer.To != nil {
		return t.move(ctx, answer)
	}
	if err := t.amend(ctx, answer.Changes); err != nil {
		return fmt.Errorf("commit a repair: %w", err)
	}
	_ = t.holds.swap(ctx, answer, holdRequest{ID: answer.ID, Stage: committed}) // if not, the next audit sees it
	return nil
}

func (t *term) grant(ctx context.Context, request holdRequest) (answer holdRequest, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, request.Limit)
	defer cancel()
	grant := request
	grant.Stage, grant.Grant = granted, rand.Text()
	if request.Moves {
		grant.At = t.saved
	}
	if t.holds.swap(ctx, request, grant) != nil {
		return answer, false
	}
	answer, err := t.holds.next(ctx, grant, answerPoll)
	if err != nil {
		t.log.Warn("a repair did not decide within audit.hold; going on without it", "hold", request.Limit)
	}
	return answer, err == nil && answer.Stage == decided && answer.Grant == grant.Grant
}

func (t *term) amend(ctx context.Context, changes change.Entries) error {
	pins, removed, err := catalog.PinChanges(changes)
	if err != nil {
		return err
	}
	if err := t.commitInPlace(ctx, changes); err != nil {
		return err
	}
	t.placer.repin(pins, removed)
	if len(pins) == 0 {
		return nil
	}
	// A producer knows neither partitions added since it started, nor a new topic under an old name.
	_, err = t.route.Fence(ctx)
	return err
}

// commitInPlace commits changes to the catalog under a new mark at the old position.
func (t *term) commitInPlace(ctx context.Context, changes change.Entries) error {
	saved := t.saved
	if err := t.commit(ctx, &change.Batch{Catalog: changes}, Position{t.mark.Source, t.mark.Position}); err != nil {
		return err
	}
	t.save(saved, nil)
	return nil
}
