package verify

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"binrelay/shared/change"
)

func TestSorterOrdersWhatItSpillsToANamelessFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	random, s := rand.New(rand.NewPCG(1, 2)), sorter{memory: 2000}
	defer s.close()
	var want [][]byte
	for range 3 {
		for range 500 {
			record := bytes.Repeat([]byte{byte(random.Uint32()), byte(random.Uint32())}, []int{0, 1, 7, 1500}[random.IntN(4)])
			want = append(want, record)
			if s.add(record) != nil {
				t.Fatal("could not spill")
			}
		}
		var got [][]byte
		err := s.each(func(record []byte) { got = append(got, bytes.Clone(record)) })
		slices.SortFunc(want, bytes.Compare)
		if err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %d records of %d, or in another order: %v", len(got), len(want), err)
		}
	}
	if named, _ := os.ReadDir(folder); len(s.ends) < 100 || len(named) > 0 {
		t.Errorf("%d runs were spilled, into the files %v", len(s.ends), named)
	}
}

func TestAKeyAgreesWithAnyStateSinceTheCheckBegan(t *testing.T) {
	const start = 10
	at := func(seq uint64, what fact, value byte) entry {
		return entry{seq: seq, fact: what, digests: []byte{0, 0, 0, value}}
	}
	saw := func(scan uint32, value byte) entry { return entry{order: scan, digests: []byte{0, 0, 0, value}} }
	for name, c := range map[string]struct {
		entries []entry
		scans   uint8
		want    Verdict
	}{
		"read before a change":       {[]entry{saw(0, 2), at(5, inserted, 2), at(11, updated, 3)}, 1, Equal},
		"read between two":           {[]entry{saw(0, 3), at(5, inserted, 2), at(11, updated, 3), at(12, deleted, 3)}, 1, Equal},
		"inserted after the scan":    {[]entry{at(11, inserted, 2)}, 1, Equal},
		"stale since before it":      {[]entry{saw(0, 2), at(5, inserted, 2), at(10, updated, 3)}, 1, Differs},
		"visible to the second scan": {[]entry{saw(0, 2), saw(1, 3), at(5, inserted, 2), at(10, updated, 3)}, 2, Equal},
		"never in the topic":         {[]entry{saw(0, 9), at(5, inserted, 2), at(11, updated, 3)}, 1, Differs},
		"kept by a partial image":    {[]entry{saw(0, 3), at(5, inserted, 2), at(6, updated, 0)}, 1, Differs},
	} {
		definition := &change.Definition{Columns: []change.Column{{Name: "id"}}}
		j := judge{
			table:   &table{Table: change.Table{Definition: definition}, key: []int{0}, start: start, scans: c.scans, strands: []*strand{{}}},
			history: history{floors: []uint64{0}},
		}
		for _, e := range c.entries {
			j.take(e)
		}
		if got := j.conclude().Verdict; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
