package judge

import (
	"errors"
	"fmt"

	"binrelay/tests/faults/load"
)

// CompareCopy compares the tables that `binrelay apply` has written with the source's.
func CompareCopy(truth load.Truth, transforms Transforms, target load.Copy) Verdict {
	t := &trial{story: Story{Transforms: transforms}}
	legend, copied := transforms.legend(truth.Journal), map[load.Key]load.Row{}
	for table, revision := range truth.Revisions {
		if found, exists := target[table]; !exists || found.Revision != revision {
			t.charge(&t.Wrong, fmt.Sprintf("the target lacks revision %d of table %s", revision, table))
		}
	}
	for table, found := range target {
		for _, cells := range found.Rows {
			id, row, err := legend.row(table, cells)
			key := load.Key{Table: table, ID: id}
			if _, twice := copied[key]; twice && err == nil {
				err = errors.New("it is there twice")
			}
			if err != nil {
				t.charge(&t.Wrong, fmt.Sprintf("in the target's %s, the row %v: %v", table, cells, err))
				continue
			}
			copied[key] = row
		}
	}
	t.compareRows("the target", copied, truth.Rows)
	return t.Verdict
}
