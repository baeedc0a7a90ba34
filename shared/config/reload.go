package config

import (
	"reflect"
	"slices"
)

// Reloaded returns the pipeline with those sections of next that can change while it runs.
func (p Pipeline) Reloaded(next Pipeline) Pipeline {
	p.Tables, p.Topics, p.Audit, p.Snapshot, p.Doctor = next.Tables, next.Topics, next.Audit, next.Snapshot, next.Doctor
	p.Transforms, p.Hashing = next.Transforms, next.Hashing
	return p
}

// Differences names the settings, as section.key, in which other is unlike p. It gives no values, which may be secret.
func (p Pipeline) Differences(other Pipeline) []string {
	return differences(reflect.ValueOf(p.unlocated()), reflect.ValueOf(other.unlocated()), "")
}

// unlocated forgets on which lines the transforms stand, since an edit above them moves them.
func (p Pipeline) unlocated() Pipeline {
	p.Transforms = slices.Clone(p.Transforms)
	for i := range p.Transforms {
		p.Transforms[i].Locate(nil)
	}
	return p
}

func differences(a, b reflect.Value, section string) (names []string) {
	for i := range a.NumField() {
		key := keyOf(a.Type().Field(i))
		switch own, theirs := a.Field(i), b.Field(i); {
		case key == "" || key == "-" || reflect.DeepEqual(own.Interface(), theirs.Interface()):
		case section == "" && own.Kind() == reflect.Struct:
			names = append(names, differences(own, theirs, key+".")...)
		default:
			names = append(names, section+key)
		}
	}
	return names
}
