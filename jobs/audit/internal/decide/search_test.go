package decide

import (
	"testing"

	"binrelay/shared/change"
)

func TestSearch(t *testing.T) {
	message := func(offset int64, seq, value string) *change.Record {
		record := &change.Record{Offset: offset, Value: []byte(value), Time: noon}
		if seq != "" {
			record.Headers = []change.Header{{Key: "binrelay.seq", Value: []byte(seq)}}
		}
		return record
	}
	// The log began under another tool, and then under another pipeline's name.
	log := []*change.Record{message(10, "", "canal"), message(11, "90", "a"), message(13, "5", "b"), message(20, "95", "c")}
	for name, c := range map[string]struct {
		wanted    *change.Record
		at, after int64
	}{
		"ours, behind a higher number": {message(0, "5", "b"), 13, 14},
		"another producer's":           {message(0, "", "canal"), 10, 11},
		"compacted away":               {message(0, "92", "x"), 20, 20},
		"another producer's, and gone": {message(0, "", "x"), 0, 0},
	} {
		s := NewSearch(c.wanted)
		for _, record := range log {
			s.See(record)
		}
		if s.At() != c.at || s.After() != c.after {
			t.Errorf("%s: got %d and %d, want %d and %d", name, s.At(), s.After(), c.at, c.after)
		}
	}
}
