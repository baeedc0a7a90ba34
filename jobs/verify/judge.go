package verify

import (
	"bytes"
	"encoding/binary"
	"slices"

	"binrelay/shared/catalog"
)

// maxScans allows one scan of a table, and a second to confirm a difference.
const maxScans = 2

// judge goes through one table's entries, a key at a time. Writes go on during the check, so
// a key agrees if a scanned row equals any state that the topic gave the key since the check began.
type judge struct {
	*table
	history
	// voided are the breaks after which some sequence numbers were never committed.
	voided []catalog.Break
	// erased has the last tombstone of each slot whose delete is gone.
	erased map[slot]uint64
	// fixes is nil unless the differences are to be repaired.
	fixes  *fixes
	limit  int
	report Report
	// partial counts the rows whose message lacks a column.
	partial int
	reasons []string

	// The rest is about the current key, if open says that there is one.
	open bool
	key  []byte
	// saw is what each scan found, and told what the topic's changes have come to so far.
	saw  [maxScans]state
	told state
	// last, order, origin and slot identify the last change that was applied to told.
	last   uint64
	order  uint32
	origin uint8
	slot   slot
	agreed bool
}

// state is a key's row. Only a table without a key has a count other than 0 or 1.
type state struct {
	count   int
	digests []byte
}

func (j *judge) take(e entry) {
	if !j.open || !bytes.Equal(e.key, j.key) {
		j.finishKey()
		j.open, j.key, j.last, j.agreed, j.told.count = true, append(j.key[:0], e.key...), 0, false, 0
		for i := range j.saw {
			j.saw[i].count = 0
		}
	}
	if e.fact == seen {
		if e.order >= j.outdated {
			j.apply(&j.saw[e.order-j.outdated], e)
		}
		return
	}
	if isVoid(j.voided, e.seq) {
		return
	}
	// At-least-once delivery may have sent a message twice.
	if isRepeat := e.seq == j.last && e.order == j.order; isRepeat || e.seq < j.floors[e.origin] {
		return
	}
	if e.seq > j.start {
		j.compare()
	}
	j.apply(&j.told, e)
	j.last, j.order, j.origin, j.slot = e.seq, e.order, e.origin, e.slot
}

func isVoid(breaks []catalog.Break, seq uint64) bool {
	return slices.ContainsFunc(breaks, func(b catalog.Break) bool { return b.Voids(seq) })
}

func (j *judge) apply(s *state, e entry) {
	counted := len(j.table.key) == 0
	switch {
	case counted && e.fact == deleted:
		s.count = max(s.count-1, 0)
	case counted:
		s.count++
	case e.fact == deleted:
		s.count = 0
	case e.fact == updated && s.count > 0:
		for at := 0; at < len(e.digests); at += digestBytes {
			if known(e.digests[at:]) {
				copy(s.digests[at:at+digestBytes], e.digests[at:])
			}
		}
	default:
		s.count, s.digests = 1, append(s.digests[:0], e.digests...)
	}
}

// known is false for the digest of a column that the message lacks.
func known(digest []byte) bool { return binary.BigEndian.Uint32(digest) != 0 }

func (j *judge) compare() {
	j.agreed = j.agreed || slices.ContainsFunc(j.saw[:j.scans], func(saw state) bool {
		return saw.count == j.told.count && (saw.count == 0 || len(j.differing(saw, j.told)) == 0)
	})
}

func (t *table) differing(saw, sent state) (columns []string) {
	for at := 0; at < len(saw.digests); at += digestBytes {
		if told := sent.digests[at : at+digestBytes]; known(told) && !bytes.Equal(told, saw.digests[at:at+digestBytes]) {
			columns = append(columns, t.Definition.Columns[at/digestBytes].Name)
		}
	}
	return columns
}

// followOrphan applies the delete that compaction has removed after the key's last message, if there was one.
func (j *judge) followOrphan() {
	seq := j.erased[j.slot]
	if j.told.count == 0 || seq <= j.last || len(j.table.key) == 0 {
		return
	}
	if seq > j.start {
		j.compare()
	}
	j.told.count, j.last = 0, seq
}

func (j *judge) finishKey() {
	if !j.open {
		return
	}
	j.followOrphan()
	j.compare()
	if !j.agreed {
		j.disagree(j.saw[j.scans-1])
	}
	for at := 0; j.told.count > 0 && at < len(j.told.digests); at += digestBytes {
		if !known(j.told.digests[at:]) {
			j.partial++
			break
		}
	}
}

func (j *judge) disagree(saw state) {
	found, tally := Finding{Kind: Different, Rows: 1}, &j.report.Different
	switch {
	case saw.count > j.told.count:
		found, tally = Finding{Kind: Missing, Rows: saw.count - j.told.count}, &j.report.Missing
	case saw.count < j.told.count:
		found, tally = Finding{Kind: Extra, Rows: j.told.count - saw.count}, &j.report.Extra
	default:
		found.Columns = j.differing(saw, j.told)
	}
	last := j.last
	if len(j.table.key) == 0 {
		last = 0 // the count depends on all earlier messages, so every doubt applies
	}
	if reason := j.excuse(found.Kind, found.Columns, last); reason != "" {
		j.report.Unproven += found.Rows
		if !slices.Contains(j.reasons, reason) {
			j.reasons = append(j.reasons, reason)
		}
		return
	}
	*tally += found.Rows
	if j.fixes != nil {
		j.fixes.add(j, found.Kind)
	}
	if len(j.report.Findings) < j.limit {
		found.Key = j.formatKey(j.key)
		j.report.Findings = append(j.report.Findings, found)
	}
}
