package snapshot

import (
	"log/slog"
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

func TestOnlyTheEndedSnapshotOfAGoneTableIsForgotten(t *testing.T) {
	p, _ := loadPlan(nil, sealer{}, slog.New(slog.DiscardHandler))
	gone, living, queued := change.TableName{Table: "gone"}, change.TableName{Table: "living"}, change.TableName{Table: "queued"}
	p.end(p.ask(gone, 0), catalog.SnapshotDone, "")
	p.end(p.ask(living, 0), catalog.SnapshotDone, "")
	p.ask(queued, 0)
	p.forgetGone([]change.Table{{Name: gone, Gone: true}, {Name: living}, {Name: queued, Gone: true}})
	if p.jobs[gone] != nil || p.jobs[living] == nil || p.jobs[queued] == nil {
		t.Errorf("the plan holds %v", p.jobs)
	}
}
