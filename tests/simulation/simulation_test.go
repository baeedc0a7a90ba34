package simulation

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"binrelay/shared/config"
	"binrelay/tests/assert"
)

var (
	chaos     = flag.Bool("chaos", false, "also plant bugs, and measure how often a seed repeats its run")
	faults    = flag.Int("faults", 5000, "run one seed after another until there have been so many faults")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	goesOn    = flag.Bool("all", false, "go on after a seed has failed")
	traced    = flag.Bool("trace", false, "print each call, fault and line of the log")
)

func TestMain(m *testing.M) {
	// A second core would only pass the bubble's goroutines to and fro, and the heap is small.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(800)
	logging.Disable()
	os.Exit(m.Run())
}

// loadSettings shortens the auditor's times, so that one run sees several repairs.
func loadSettings(t *testing.T) allSettings {
	load := func(archiveTopic, more string) config.Pipeline {
		const common = `
name: shop
topics: {partitions: 2, rules: [{tables: 'shop\.archive', partitions: 2, topic: %s}]}
audit: {idle_after: 3s, grace: 2s, hold: 2s, settle: 100ms, protect: ['shop\.archive']}
%s`
		file := filepath.Join(t.TempDir(), "binrelay.yaml")
		assert.NoError(t, os.WriteFile(file, fmt.Appendf(nil, common, archiveTopic, more), 0o600))
		loaded, err := config.Load(file, nil)
		assert.NoError(t, err)
		return loaded.Pipelines[0]
	}
	return allSettings{
		kafka: load(oldArchive, ""), moved: load(newArchive, ""),
		rocketMQ: load(oldArchive, "rocketmq: {name_servers: ['simulated.invalid:9876']}"),
	}
}

// runner returns a function that runs one seed.
func runner(t *testing.T) func(seed uint64) result {
	settings := loadSettings(t)
	var trace io.Writer
	if *traced {
		trace = os.Stdout
	}
	return func(seed uint64) (r result) {
		defer func() {
			if cause := recover(); cause != nil { // as when goroutines outlive the run
				panic(fmt.Sprintf("seed %d: %v", seed, cause))
			}
		}()
		synctest.Test(t, func(*testing.T) { r = simulate(seed, settings, trace) })
		return r
	}
}

func TestSimulation(t *testing.T) {
	run, began := runner(t), time.Now()
	caused, work, total := map[string]int{}, map[string]int{}, 0
	for seed := *firstSeed; total < *faults; seed++ {
		r := run(seed)
		for name, count := range r.faults {
			caused[name] += count
			total += count
		}
		for name, count := range r.work {
			work[name] += count
		}
		work["runs on "+string(r.setup.kind)]++
		if r.breach != nil {
			t.Errorf("seed %d, after %d faults: %s: %s\n%s\nrepeat it: go test ./tests/simulation -run 'TestSimulation$' -seed %[1]d -faults 1 -trace",
				seed, total, r.breach.kind, r.breach.detail, r.setup)
			if !*goesOn {
				return
			}
		}
	}
	t.Logf("%d SIMULATED faults from seed %d on, in %s\n%s\n%s", total, *firstSeed, time.Since(began).Round(time.Second), table(caused), table(work))
	if total >= 5000 {
		for _, name := range []string{"terms", "repairs: switch", "repairs: delete", "repairs: move", "pauses by an operator"} {
			if work[name] == 0 {
				t.Errorf("no run got as far as %s", name)
			}
		}
	}
}

func table(counts map[string]int) (text string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf("%9d  %s\n", counts[name], name)
	}
	return text
}

// Go chooses at random among the cases of a select that are ready together, so not every run repeats.
func TestASeedRepeatsItsRun(t *testing.T) {
	run, seeds, same := runner(t), uint64(4), uint64(0)
	if *chaos {
		seeds = 300
	}
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		if first, second := run(seed), run(seed); first.digest == second.digest {
			same++
		} else {
			t.Logf("seed %d differs", seed)
		}
	}
	t.Logf("%d of %d seeds made the same calls at the same times in a second run", same, seeds)
	if same < seeds/2 {
		t.Error("too few runs repeat; does a call's name or time depend on a random id, or on the order of a map?")
	}
}
