package withheld

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

// Tracker holds the tables' histories at one position in the binlog. It is safe for concurrent use.
// The methods that take changes record in them what the catalog must store with that position.
type Tracker struct {
	topics     rules.Topics
	transforms rules.Transforms

	// mu guards the rest, since snapshots call Choose while the reader follows DDL.
	mu        sync.Mutex
	histories map[change.TableName]history
	// swept is when the histories of dropped tables were last looked through.
	swept int64
}

// Choice says which of a table's columns are sent.
type Choice struct {
	// Subject has the table's transforms, and its own rule, which also drops the followed columns.
	treat.Subject
	// Followed are withheld although the table's own rule would send them.
	Followed []Followed
}

// Followed is a column that is withheld because of an earlier name.
type Followed struct {
	Column string
	// Table and As are the names that a rule leaves out.
	Table change.TableName
	As    string
}

// New makes a tracker that knows no history.
func New(topics rules.Topics, transforms rules.Transforms) *Tracker {
	return &Tracker{topics: topics, transforms: transforms, histories: map[change.TableName]history{}}
}

// Load decodes the histories in a catalog.
func Load(topics rules.Topics, transforms rules.Transforms, entries change.Entries) (*Tracker, error) {
	histories, err := stored.All(entries)
	return &Tracker{topics: topics, transforms: transforms, histories: histories}, err
}

// Choose finds the columns to send of a table with this definition, and stores nothing. unseen says
// that the binlog did not show where the table came from. An error is permanent, and no row may be sent.
func (k *Tracker) Choose(name change.TableName, definition *change.Definition, unseen bool) (Choice, error) {
	if k.Idle() {
		return Choice{Subject: treat.Subject{Name: name, Rule: k.topics.For(name)}}, nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.examine(name, definition, unseen).choice()
}

// Note is Choose that also remembers the definition.
func (k *Tracker) Note(name change.TableName, definition *change.Definition, unseen bool, changes change.Entries) (Choice, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	t := k.examine(name, definition, unseen)
	k.save(t, changes)
	return t.choice()
}

// NoteAll remembers what today's rules withhold of the tables. It must precede Follow.
func (k *Tracker) NoteAll(definitions *schema.Schema, changes change.Entries) {
	if k.Idle() {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	var unseen []change.TableName
	for name, tracked := range definitions.Tables {
		switch {
		case tracked.Unknown != "":
		case k.histories[name].Unseen:
			unseen = append(unseen, name)
		default:
			k.save(k.examine(name, &tracked.Definition, false), changes)
		}
	}
	// Last, since they are compared with the others.
	for _, name := range unseen {
		k.save(k.examine(name, &definitions.Tables[name].Definition, true), changes)
	}
}

// NoteMove records the tables that appear and vanish with a move of the checkpoint, since one may have become another.
func NoteMove(entries change.Entries, before, after *schema.Schema, changes change.Entries) error {
	histories, err := stored.All(entries)
	if len(histories) == 0 {
		return err
	}
	for name := range after.Tables {
		if before.Tables[name] == nil {
			h := histories[name]
			h.Unseen = true
			stored.Put(changes, name, &h)
		}
	}
	for name, h := range histories {
		if after.Tables[name] == nil && h.Gone == 0 {
			h.Gone = time.Now().Unix()
			stored.Put(changes, name, &h)
		}
	}
	return nil
}

// Import takes from another pipeline's catalog the renames that it saw of these tables. It must precede NoteAll.
func (k *Tracker) Import(entries change.Entries, definitions *schema.Schema, changes change.Entries) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	theirs, err := stored.All(entries)
	for name, h := range theirs {
		if definitions.Tables[name] == nil || !h.hasRenames() {
			continue
		}
		t := k.table(name)
		if len(t.Columns) == 0 {
			t.see(h.names(), false)
		}
		t.inherit(k.newTable(name, h))
		k.save(t, changes)
	}
	return err
}

// Idle says that nothing is withheld or transformed.
func (k *Tracker) Idle() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.histories)+len(k.transforms) == 0 && !slices.ContainsFunc(k.topics.Rules, rules.Rule.Selects)
}

func (k *Tracker) table(name change.TableName) *table {
	return k.newTable(name, k.histories[name])
}

func (k *Tracker) examine(name change.TableName, definition *change.Definition, unseen bool) *table {
	t, columns := k.table(name), columnNames(definition)
	unseen = unseen || t.Unseen
	t.see(columns, false)
	if !unseen {
		return t
	}
	for other, h := range k.histories {
		if other != name && h.resembles(columns) {
			t.suspect(k.table(other))
		}
	}
	return t
}

func (k *Tracker) save(t *table, changes change.Entries) {
	old, known := k.histories[t.name]
	switch {
	case !t.matters():
		if known {
			k.forget(t.name, changes)
		}
	case !reflect.DeepEqual(old, t.history):
		k.histories[t.name] = t.history
		stored.Put(changes, t.name, &t.history)
	}
}

func (k *Tracker) forget(name change.TableName, changes change.Entries) {
	delete(k.histories, name)
	stored.Put(changes, name, nil)
}
