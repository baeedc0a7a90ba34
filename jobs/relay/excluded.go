package relay

import (
	"crypto/rand"
	"slices"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// excluded has an empty entry for each table that has a topic, but that the filter now leaves out.
const excluded catalog.Section[struct{}] = "excluded"

// noteExclusions records a break for the tables that are captured again, since their
// topics lack the changes in between. seq is the last number that was given out.
func (r *Relay) noteExclusions(stored change.Entries, seq uint64, changes change.Entries) error {
	pins, err := catalog.Pins.All(stored)
	if err != nil {
		return err
	}
	before, err := excluded.All(stored)
	if err != nil {
		return err
	}
	for name, pin := range pins {
		_, known := before[name]
		if !known && !r.pipeline.Tables.Captures(name) && name != change.RetirementName(pin.Topic) && name.Branch == "" {
			excluded.Put(changes, name, &struct{}{})
		}
	}
	var returned []change.TableName
	for name := range before {
		_, pinned := pins[name]
		if r.pipeline.Tables.Captures(name) {
			returned = append(returned, name)
			r.log.Warn("a table is captured again, and its topic lacks the changes in between; binrelay snapshot sends its rows, but no deletes", "table", name.String())
		}
		if r.pipeline.Tables.Captures(name) || !pinned {
			excluded.Put(changes, name, nil)
		}
	}
	if len(returned) > 0 {
		slices.SortFunc(returned, change.TableName.Compare)
		catalog.Breaks.Put(changes, change.TableName{Database: rand.Text()}, &catalog.Break{Seq: seq, Skipped: returned, Included: true})
	}
	return nil
}
