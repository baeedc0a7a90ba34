package judge

// Story is what the test has done to the pipeline, apart from the faults.
type Story struct {
	Transforms Transforms
	// Deletions gives, for each table whose topic was deleted, the N of the last
	// change that may have gone with it.
	Deletions map[string]int64
	// Inclusions gives, for each table that a reload has included, the N of the
	// last change that may be older than that.
	Inclusions map[string]int64
	// Initial says that a table without promises may have had one snapshot, as one does that is created while no relay leads.
	Initial bool
	// Growths counts how often each table was spread over more partitions.
	Growths map[string]int
	// Promises are in the order in which they were made.
	Promises []Promise
}

// Promise is binrelay's word that a snapshot or a repair of a table is done.
type Promise struct {
	Table string
	// N is that of the table's last change before the work began.
	N int64
	// Beat is the id of a beat that was written after the work was done.
	Beat int64
	// Snapshots counts those that were asked for. It is 0 for a repair.
	Snapshots int
}

func (s Story) promisesOf(table string) (own []Promise) {
	for _, p := range s.Promises {
		if p.Table == table {
			own = append(own, p)
		}
	}
	return own
}

// repairs says that the table's topic may have updates and deletes which the binlog lacks.
func (s Story) repairs(table string) bool {
	promises := s.promisesOf(table)
	return len(promises) > 0 && promises[0].Snapshots == 0
}
