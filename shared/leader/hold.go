package leader

import (
	"context"
	"crypto/rand"
	"fmt"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/control"
)

// hold pauses between two batches for an Amender, and commits what it decides
// in time. Only a failed commit, a move, a pause or its end ends the term.
func (t *term) hold(ctx context.Context, request control.Hold) error {
	if request.Stage != control.Asked {
		// The request is left over from a hold that has ended.
		_ = t.requests.SwapHold(ctx, request, control.Hold{})
		return nil
	}
	answer, answered := t.grant(ctx, request)
	if !answered {
		return nil
	}
	if answer.Fenced {
		_ = t.requests.SwapHold(ctx, answer, control.Hold{}) // if not, the next term removes it
		t.log.Info("a repair of shared topics ends this term")
		return errNewTerm
	}
	if answer.To != nil {
		return t.move(ctx, answer)
	}
	if answer.Pauses {
		return t.setPaused(ctx, answer)
	}
	if err := t.amend(ctx, answer.Changes); err != nil {
		return fmt.Errorf("commit a repair: %w", err)
	}
	t.confirm(ctx, answer)
	return nil
}

// confirm tells the sender that its decision is committed. If Redis fails, the mark and the catalog still show it.
func (t *term) confirm(ctx context.Context, decision control.Hold) {
	_ = t.requests.SwapHold(ctx, decision, control.Hold{ID: decision.ID, Stage: control.Committed})
}

func (t *term) grant(ctx context.Context, request control.Hold) (answer control.Hold, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, request.Limit)
	defer cancel()
	grant := request
	grant.Stage, grant.Grant = control.Granted, rand.Text()
	if request.Moves {
		grant.At = t.saved
	}
	if request.Moves || request.Pauses {
		grant.PausedAt = t.mark.PausedAt
	}
	if t.requests.SwapHold(ctx, request, grant) != nil {
		return answer, false
	}
	answer, err := t.requests.NextHold(ctx, grant)
	if err != nil {
		t.log.Warn("a repair did not decide within audit.hold; going on without it", "hold", request.Limit)
	}
	return answer, err == nil && answer.Stage == control.Decided && answer.Grant == grant.Grant
}

func (t *term) amend(ctx context.Context, changes change.Entries) error {
	pins, removed, err := catalog.PinChanges(changes)
	if err != nil {
		return err
	}
	if len(pins)+len(removed) > 0 {
		t.endNumbering()
	}
	if err := t.commitInPlace(ctx, changes); err != nil {
		return err
	}
	t.placer.repin(pins, removed)
	if len(pins) == 0 {
		return nil
	}
	// Start a new producer: the old one knows neither added partitions nor a new topic under an old name.
	_, err = t.route.Fence(ctx)
	return err
}

// commitInPlace commits changes to the catalog under a new mark at the old position.
func (t *term) commitInPlace(ctx context.Context, changes change.Entries) error {
	saved := t.saved
	if err := t.commit(ctx, &change.Batch{Catalog: changes}, Position{t.mark.Source, t.mark.Position}); err != nil {
		return err
	}
	return t.save(ctx, saved, nil)
}
