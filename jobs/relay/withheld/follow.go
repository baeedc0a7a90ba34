package withheld

import (
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// In seconds of the binlog's clock.
const (
	// keptAfterDrop lets a table that is swapped or reloaded in several statements meet the history of its name.
	keptAfterDrop = 24 * 60 * 60
	sweepEvery    = 60 * 60
)

// Follow moves the histories past a statement that was logged at the time, and did what done says.
func (k *Tracker) Follow(st schema.Statement, done schema.Changes, time int64, changes change.Entries) {
	if done.Temporary || k.Idle() {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sweep(time, changes)
	altered, alters := st.Altered()
	if alters {
		defer k.noteDrops(st, done, k.table(altered), changes)
	}
	if renamed := st.RenamedColumns(); len(renamed) > 0 {
		t := k.table(altered)
		t.renameColumns(renamed)
		k.save(t, changes)
	}
	sources := k.sourcesOf(st, done)
	for name, tracked := range done.Tables {
		t := k.table(name)
		switch {
		case tracked == nil:
			t.Gone = time
		case tracked.Unknown == "":
			if st.Kind == change.CreateTable {
				t.recreate(columnNames(&tracked.Definition))
			}
			t.see(columnNames(&tracked.Definition), alters && name == altered)
		case sources[name] != nil && len(sources[name].Columns) > 0:
			t.see(sources[name].names(), false)
		default:
			t.Gone = 0
		}
		k.save(t, changes)
	}
	for name, source := range sources {
		t := k.table(name)
		if tracked := done.Tables[name]; len(t.Columns) == 0 && tracked != nil && tracked.Unknown == "" {
			t.see(columnNames(&tracked.Definition), false)
		} else if len(t.Columns) == 0 {
			t.see(source.names(), false)
		}
		t.inherit(source)
		k.save(t, changes)
	}
}

// noteDrops records which of the columns that transforms name an ALTER has dropped. before is the table as it was.
func (k *Tracker) noteDrops(st schema.Statement, done schema.Changes, before *table, changes change.Entries) {
	name := before.name
	if len(st.Renames) > 0 && st.Renames[0].From == name {
		name = st.Renames[0].To
	}
	if tracked := done.Tables[name]; tracked != nil && tracked.Unknown == "" {
		t := k.table(name)
		t.noteAbsent(before.mentioned()...)
		k.save(t, changes)
	}
}

// sourcesOf gives, by the name that it has after the statement, each table that was renamed or copied.
func (k *Tracker) sourcesOf(st schema.Statement, done schema.Changes) map[change.TableName]*table {
	sources := map[change.TableName]*table{}
	for _, rename := range st.Renames {
		source := sources[rename.From]
		if source == nil {
			source = k.table(rename.From)
		}
		delete(sources, rename.From)
		sources[rename.To] = source
	}
	// pt-online-schema-change makes its working table without LIKE.
	for _, name := range st.Tables {
		if st.Kind != change.CreateTable || done.Tables[name] == nil {
			continue
		}
		for _, original := range rules.Originals(name) {
			if source := k.table(original); source.matters() {
				sources[name] = source
			}
		}
	}
	for _, copied := range st.Copies() {
		// CREATE TABLE IF NOT EXISTS may have made nothing.
		if done.Tables[copied.To] != nil || !st.OnlyIfAbsent() {
			sources[copied.To] = k.table(copied.From)
		}
	}
	return sources
}

// sweep forgets tables that were dropped long ago. It keeps those with a renamed
// column, since a reloaded dump would bring the column back under its new name.
func (k *Tracker) sweep(time int64, changes change.Entries) {
	if time < k.swept+sweepEvery {
		return
	}
	k.swept = time
	for name, h := range k.histories {
		if h.Gone != 0 && h.Gone < time-keptAfterDrop && !h.hasRenamedColumn() {
			k.forget(name, changes)
		}
	}
}
