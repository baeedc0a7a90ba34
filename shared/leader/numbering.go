package leader

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
)

// Without transactions the queue may hold messages beyond the checkpoint. The sink skips them by their
// sequence numbers, and so do consumers. That is right only if reading on from the checkpoint gives each
// change the number and the partition that it had. Mark.Numbering names a stretch of marks in which it does.
//
// A stretch ends with other settings, another server, a changed pin, a move, or rows of a snapshot. A leader that
// cannot stay within one renumbers: it goes on above all numbers given out, and declares the skipped ones void.

const (
	// unsettled begins a Numbering that no leader can continue.
	unsettled = "unsettled"
	// renumberingGap is more sequence numbers than one batch takes.
	renumberingGap = 1_000_000_000
	// replayTime is long enough for a new leader to pass its predecessor's last batch.
	replayTime = time.Minute
)

// recipeOf digests all that decides which changes are sent, in which order, as how many messages and to which partitions.
func recipeOf(p config.Pipeline, source string) string {
	// A section that is not named here counts.
	p.MySQL, p.RocketMQ, p.Redis, p.Functions = config.MySQL{TimeZone: p.MySQL.TimeZone}, config.RocketMQ{}, config.Redis{}, config.Functions{MaxBody: p.Functions.MaxBody}
	p.Audit, p.Snapshot, p.Apply, p.Doctor = config.Audit{}, config.Snapshot{}, config.Applier{}, config.Doctor{}
	p.Registry = config.Registry{}
	text, err := yaml.Marshal(p)
	if err != nil {
		panic(fmt.Sprintf("the settings cannot be written as YAML: %v", err)) // a fault of the type, not of any input
	}
	sum := sha256.Sum256(append(text, source...))
	return fmt.Sprintf("%x/", sum[:8])
}

// endNumbering makes the next mark renumber.
func (t *term) endNumbering() { t.mark.Numbering = unsettled }

func (t *term) mustRenumber() bool {
	return !strings.HasPrefix(t.mark.Numbering, t.recipe) || t.placer.floor > t.mark.Seq
}

// replays reports whether the leader has yet to pass the last mark that an earlier one has written.
func (t *term) replays() bool { return t.mark.Reached > 0 && t.mark.Seq <= t.mark.Reached }

// mayRepeat reports whether the queue may hold messages beyond the current mark.
func (t *term) mayRepeat() bool {
	return t.pipeline.StateInRedis() && (t.replays() || time.Since(t.began) < replayTime)
}

// announce commits a mark ahead of the batch where the current one would not tell a successor how the batch was numbered.
func (t *term) announce(ctx context.Context, batch *change.Batch) error {
	if !t.pipeline.StateInRedis() || len(batch.Changes) == 0 {
		return nil
	}
	if t.mustRenumber() {
		if err := t.commitInPlace(ctx, change.Entries{}); err != nil {
			return err
		}
	}
	if t.isRepeatable(batch) {
		return nil
	}
	t.announcing = true
	defer func() { t.announcing = false }()
	return t.commitInPlace(ctx, change.Entries{})
}

// isRepeatable is false for a snapshot's or a repair's rows, which the next leader would read anew and send elsewhere in the stream.
// They never take the numbers of an earlier leader's changes, since they wait for the binlog's end.
// It is also false for a batch whose new pins could not be claimed, since the next leader may place them otherwise.
func (t *term) isRepeatable(batch *change.Batch) bool {
	return len(batch.Changes) == 0 || !batch.Changes[0].Snapshot && !t.repairing && !t.unclaimed
}

// number completes the batch's mark.
func (t *term) number(batch *change.Batch) {
	mark := &batch.Mark
	if t.recipe == "" {
		t.recipe = recipeOf(t.pipeline, mark.Source)
	}
	mark.Numbering, mark.Reached, mark.CatalogID = t.mark.Numbering, t.mark.Reached, t.mark.CatalogID
	mark.Brokers = t.mark.Brokers
	switch {
	case t.announcing:
		mark.Numbering = unsettled + mark.ID
	case !t.isRepeatable(batch) || t.follows == "":
		mark.Numbering = t.recipe + mark.ID
	case t.mustRenumber():
		mark.Numbering, mark.Seq = t.recipe+mark.ID, max(mark.Seq, max(t.mark.Seq, mark.Reached)+renumberingGap)
		changes := change.Entries{} // the batch's own may be a request's, which must stay as Redis has it
		catalog.Breaks.Put(changes, change.TableName{Database: rand.Text()}, &catalog.Break{Seq: t.mark.Seq, Void: mark.Seq - t.mark.Seq})
		maps.Copy(changes, batch.Catalog)
		batch.Catalog = changes
		t.log.Info("binrelay.seq leaves a gap, since a repeat might not keep its number", "after", t.mark.Seq, "above", mark.Seq)
	}
	if len(batch.Catalog) > 0 || mark.CatalogID == "" {
		mark.CatalogID = mark.ID
	}
}
