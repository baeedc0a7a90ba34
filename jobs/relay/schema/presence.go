package schema

import "binrelay/shared/change"

// Presence is what is proved about whether a name was that of a table, at one place in the binlog.
type Presence uint8

// The answers. All but Present and Absent leave the question open.
const (
	Unproven Presence = iota
	Present
	// Absent also stands for a view.
	Absent
	// DroppedLater says that the next statement about the name drops it if it exists.
	DroppedLater
	// MaybeView says that DROP VIEW names it next, which old servers also log for a table.
	MaybeView
)

// Presupposes tells what must have held just before the statement, for each name that
// it is about. A name without a table stands for all tables of a database.
func (s Statement) Presupposes() map[change.TableName]Presence {
	shown := map[change.TableName]Presence{}
	note := func(presence Presence, names ...change.TableName) {
		if (s.failed || s.threadSpecific) && presence == Present {
			presence = Unproven
		}
		for _, name := range names {
			if _, noted := shown[name]; !noted {
				shown[name] = presence
			}
		}
	}
	if s.Kind == change.DropDatabase {
		note(DroppedLater, change.TableName{Database: s.Database})
	}
	switch effect := s.effect.(type) {
	case viewRemoval:
		note(MaybeView, effect...)
	case removal:
		note(DroppedLater, effect.tables...)
	case *creation:
		if !effect.ifAbsent && !effect.replaces {
			note(Absent, effect.table)
		}
		note(Unproven, effect.table)
	case *alteration:
		if effect.createsPartner {
			note(Absent, *effect.partner)
		}
	}
	note(Present, s.Tables...)
	for _, rename := range s.Renames {
		if s.threadSpecific || s.mariaDB && len(s.Tables) == 0 { // it may be about temporary tables
			note(Unproven, rename.From, rename.To)
		}
		note(Present, rename.From)
		note(Absent, rename.To)
	}
	return shown
}

// viewRemoval is DROP VIEW. Views are not tracked, so it serves only as evidence.
type viewRemoval []change.TableName

func (viewRemoval) apply(*draft) {}

func (viewRemoval) reshapes() ([]change.TableName, []string) { return nil, nil }

func (r *reader) dropViews() Statement {
	r.Accept("IF", "EXISTS")
	return Statement{effect: viewRemoval(r.tableNames())}
}
