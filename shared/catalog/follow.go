package catalog

import (
	"context"
	"errors"
	"maps"
	"strings"

	"binrelay/shared/change"
)

// Follower keeps up with a catalog. It is not safe for concurrent use.
type Follower interface {
	// View returns a view that is no older than the mark. The caller must not change it.
	View(context.Context, StoredMark) (View, error)
}

// Follow makes no request.
func (s Store) Follow() Follower { return &PinFollower{Store: s} }

// PinFollower keeps up with a pipeline's pins and the rest of a View, and reads each entry only once.
type PinFollower struct {
	Store Store

	reader Reader
	view   View
}

// View is the part of a catalog that tells a reader what the topics hold.
type View struct {
	Pins      change.Pins
	Snapshots map[change.TableName]Snapshot
	Breaks    map[change.TableName]Break
	Journal   Journal
	Repairs   map[change.TableName]Repair
	// Replaced holds the ids of topics that took the place of one which was deleted
	// while in use. The catalog shows that only until Kafka has compacted it.
	Replaced map[string]bool
	// Renewed holds, for as long, the living tables that got a new topic after the auditor had retired theirs.
	Renewed map[change.TableName]bool
	// Origin differs between two pipelines that had the same name. It is 0 for one that the first release began.
	Origin uint64
}

// View returns a view that is no older than the mark. The caller must not change it.
func (f *PinFollower) View(ctx context.Context, mark StoredMark) (View, error) {
	if f.view.Replaced == nil {
		f.view.Replaced, f.view.Renewed = map[string]bool{}, map[change.TableName]bool{}
		f.reader = Reader{Store: f.Store, Sections: ViewSections(), Observe: f.noteReplacement}
	}
	entries, changed, err := f.reader.Read(ctx, Whole)
	if err != nil {
		return View{}, err
	}
	if !changed && f.view.Pins != nil && len(mark.Pending) == 0 {
		return f.view, nil
	}
	f.view.Pins = nil // so that an error is met again
	view, err := f.view.Next(withPending(entries, mark))
	if err == nil {
		f.view = view
	}
	return view, err
}

// ViewSections names the sections that a View is made of.
func ViewSections() []string {
	return []string{string(Pins), string(Snapshots), string(Breaks), string(Statements), string(Repairs), string(origins)}
}

// Next returns the view of a later catalog, with the replacements that both views know of or show between them.
func (v View) Next(entries change.Entries) (View, error) {
	pins, pinsErr := Pins.All(entries)
	snapshots, snapshotsErr := Snapshots.All(entries)
	breaks, breaksErr := Breaks.All(entries)
	journal, journalErr := JournalOf(entries)
	repairs, repairsErr := Repairs.All(entries)
	began, originErr := originOf(entries)
	if err := errors.Join(pinsErr, snapshotsErr, breaksErr, journalErr, repairsErr, originErr); err != nil {
		return View{}, err
	}
	next := View{pins, snapshots, breaks, journal, repairs, v.Replaced, v.Renewed, began}
	if next.Replaced == nil {
		next.Replaced, next.Renewed = map[string]bool{}, map[change.TableName]bool{}
	}
	for name, old := range v.Pins {
		if now, pinned := pins[name]; pinned {
			next.noteRepin(name, old, now)
		}
	}
	return next, nil
}

func (f *PinFollower) noteReplacement(key string, before, after []byte) {
	if before == nil || after == nil || !inSections(key, []string{string(Pins)}) {
		return
	}
	old, oldErr := Unseal[change.Pin](before)
	now, nowErr := Unseal[change.Pin](after)
	name, nameErr := parseName(strings.TrimPrefix(key, string(Pins)+"/"))
	if errors.Join(oldErr, nowErr, nameErr) == nil {
		f.view.noteRepin(name, old, now)
	}
}

func (v View) noteRepin(name change.TableName, old, now change.Pin) {
	switch {
	case old.TopicID == now.TopicID:
	case old.Retired:
		v.Renewed[name] = old.Gone == nil
	case old.Topic == now.Topic:
		v.Replaced[now.TopicID] = true
	}
}

// withPending adds the entries that a leader of the first release has yet to write after its mark.
func withPending(entries change.Entries, mark StoredMark) change.Entries {
	whole := change.Entries{}
	whole.Apply(mark.Pending)
	maps.Copy(whole, entries)
	return whole
}
