package catalog

import (
	"time"

	"binrelay/shared/change"
)

// origins has one entry, under the zero name. A pipeline that the first release began has none.
const origins Section[origin] = "origin"

// origin tells a pipeline from an earlier one of the same name, which was destroyed. Its JSON form is stored.
type origin struct {
	At time.Time `json:"at"`
}

// PutOrigin records, among the changes of a pipeline's very first mark, when the pipeline began.
func PutOrigin(changes change.Entries, at time.Time) {
	origins.Put(changes, change.TableName{}, &origin{at.UTC()})
}

// originOf returns 0 for a catalog without an origin.
func originOf(entries change.Entries) (uint64, error) {
	found, err := origins.One(entries, change.TableName{})
	if found == nil {
		return 0, err
	}
	return uint64(found.At.UnixMicro()), nil
}
