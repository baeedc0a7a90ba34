package capture

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSpoolKeepsWhatSurvivesRollbacks(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var s spool
	defer s.reset()
	var want []entry
	var sizes []int64
	spilled := false
	for i := range 120 {
		if len(want) > 0 && random.IntN(6) == 0 {
			keep := max(0, len(want)-1-random.IntN(8))
			s.truncate(sizes[keep])
			want, sizes = want[:keep], sizes[:keep]
		}
		e := entry{ref: uint32(i), time: random.Uint32(), body: bytes.Repeat([]byte{byte(i)}, random.IntN(spoolMemory/4))}
		want, sizes = append(want, e), append(sizes, s.size())
		if err := s.add(e); err != nil {
			t.Fatal(err)
		}
		spilled = spilled || s.spilled > 0
		if len(s.buffer) > spoolMemory {
			t.Fatalf("%d bytes wait in memory", len(s.buffer))
		}
	}
	err := s.each(func(e entry) error {
		if e.ref != want[0].ref || e.time != want[0].time || !slices.Equal(e.body, want[0].body) {
			t.Fatalf("entry %d came in place of %d, or is garbled", e.ref, want[0].ref)
		}
		want = want[1:]
		return nil
	})
	if err != nil || len(want) > 0 || !spilled {
		t.Errorf("error %v, %d entries missing, spilled %v", err, len(want), spilled)
	}
}
