package schema

import "binrelay/shared/change"

// RenamedColumns gives the new name of each column that the statement renames
// in Tables[0], by its old name. All are renamed at once, so two may swap.
func (s Statement) RenamedColumns() map[string]string {
	a, alters := s.effect.(*alteration)
	if !alters {
		return nil
	}
	renamed := map[string]string{}
	for _, c := range a.columns {
		if c.replaces != "" && !sameName(c.replaces, c.name) {
			renamed[c.replaces] = c.name
		}
	}
	for _, rename := range a.renames {
		renamed[rename.name] = rename.to
	}
	return renamed
}

// Copies lists the tables that take their columns or their rows from another
// table, by CREATE TABLE ... LIKE or through a partition.
func (s Statement) Copies() []Rename {
	switch effect := s.effect.(type) {
	case *creation:
		if effect.like != nil {
			return []Rename{{From: *effect.like, To: effect.table}}
		}
	case *alteration:
		if effect.partner != nil {
			return []Rename{{From: effect.table, To: *effect.partner}, {From: *effect.partner, To: effect.table}}
		}
	}
	return nil
}

// Altered names the table of an ALTER TABLE, as it was called before the statement.
func (s Statement) Altered() (name change.TableName, alters bool) {
	if a, alters := s.effect.(*alteration); alters {
		return a.table, true
	}
	return name, false
}

// AddedColumns names the new columns that an ALTER gives its table.
func (s Statement) AddedColumns() (names []string) {
	if a, alters := s.effect.(*alteration); alters {
		for _, c := range a.columns {
			if c.replaces == "" {
				names = append(names, c.name)
			}
		}
	}
	return names
}
