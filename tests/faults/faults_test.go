package faults

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/faults/judge"
	"binrelay/tests/rig"
)

var (
	chaos = flag.Bool("chaos", false, "run the long plan, and print a report")
	seed  = flag.Uint64("seed", 1, "fixes the order of the faults and the writers' choices")
)

func TestMain(m *testing.M) { rig.MainIsolated(m, rig.MySQL84.Install, rig.MariaDB.Install) }

func TestFaults(t *testing.T) {
	rig.RequireApacheKafka(t)
	plan, exact, loose := shortPlan(), newReport(), newReport()
	if *chaos {
		plan = chaosPlan()
	}
	playAll := func(t *testing.T, kafka *rig.Kafka) {
		for _, r := range plan {
			if r.oneBroker != (len(kafka.Brokers) == 1) {
				continue
			}
			t.Run(r.name, func(t *testing.T) {
				if verdict := r.play(t, onKafka{kafka}, exact); verdict.Offences != (judge.Offences{}) {
					t.Errorf("%+v\n%s", verdict.Offences, strings.Join(verdict.Examples, "\n"))
				}
			})
		}
	}
	t.Run("three-brokers", func(t *testing.T) { playAll(t, rig.StartKafka(t, rig.KafkaOptions{Brokers: 3})) })
	t.Run("one-broker", func(t *testing.T) {
		kafka := rig.StartKafka(t, rig.KafkaOptions{})
		playAll(t, kafka)
		t.Run(control.name, func(t *testing.T) {
			verdict := control.play(t, onKafka{kafka}, loose)
			if verdict.Repeated == 0 || verdict.Offences != (judge.Offences{Repeated: verdict.Repeated}) {
				t.Errorf("want repeats and nothing else, got %+v\n%s", verdict.Offences, strings.Join(verdict.Examples, "\n"))
			}
		})
	})
	if *chaos || testing.Verbose() {
		exact.print(os.Stdout, "exactly-once")
		loose.print(os.Stdout, "at-least-once, which must repeat")
	}
}

func TestChaosPlanHasEveryFaultAndEnoughOfThem(t *testing.T) {
	names := func(plan []round) (all []string) {
		for _, r := range plan {
			for _, f := range r.faults {
				all = append(all, f.name)
			}
		}
		slices.Sort(all)
		return all
	}
	short, long := names(shortPlan()), names(chaosPlan())
	if len(long) < leastChaos {
		t.Errorf("the long plan has %d faults, want at least %d", len(long), leastChaos)
	}
	if short, long = slices.Compact(short), slices.Compact(long); !slices.Equal(short, long) {
		t.Errorf("the short plan has %q, but the long one %q", short, long)
	}
}

func (r round) play(t *testing.T, queue destination, report *report) judge.Verdict {
	t.Logf("seed %d", *seed)
	s := newSystem(t, r, queue, report)
	for n, i := range s.random.Perm(len(r.faults)) {
		const largeEvery = 12
		if n%largeEvery == largeEvery-1 && !r.timed && r.hashed == nil {
			s.load.WriteLarge() // the fault strikes while it is on its way
		}
		s.suffer(r.faults[i])
	}
	verdict := s.verdict()
	report.addRound(r, verdict)
	return verdict
}
