package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"binrelay/tests/assert"
)

// bug replaces some text in one of the product's files.
type bug struct{ name, file, right, wrong string }

var bugs = []bug{
	{
		"the route handler reads the mark before fencing", "functions/route/handler.go",
		"current, err := h.sink.Current(ctx, batch.Follows)",
		`stored, err := h.queue.State(h.name).LastMark(ctx, catalog.Whole)
		if err != nil {
			return change.Receipt{}, err
		}
		current, err := h.sink.Current(ctx, batch.Follows)
		if onKafka := batch.Mark.Numbering == ""; onKafka {
			current = stored.Mark
		}`,
	},
	{
		"the leader trusts a checkpoint of another mark", "shared/leader/inherit.go",
		"matches := hasSaved && saved.Mark.ID == head.Mark.ID", "matches := hasSaved",
	},
	{
		"the saver adds changes to a rewound checkpoint", "shared/checkpoint/saver.go",
		"if redis.call('HGET', KEYS[2], 'mark') ~= base then return 'stale' end", "",
	},
	{
		"the leader commits a decision from an earlier hold", "shared/leader/hold.go",
		"if request.Stage != control.Asked {",
		`if request.Stage == control.Decided && !request.Pauses {
			defer t.confirm(ctx, request)
			return t.amend(ctx, request.Changes)
		} else if request.Stage != control.Asked {`,
	},
	{
		"the leader writes to a topic that is being deleted", "shared/leader/placer.go",
		"p.doomed[pin.TopicID] = time.Now().Add(deletionSettled)", "",
	},
	{
		"the auditor moves keys before the group has caught up", "jobs/audit/internal/repair/reroute.go",
		`case lagging != "":`, `case lagging != "" && false:`,
	},
	{
		"on RocketMQ the numbers go on after a changed pin", "shared/leader/hold.go",
		"t.endNumbering()", "",
	},
}

var failureLine = regexp.MustCompile(`seed (\d+), after (\d+) faults: (.*)`)

// Without -chaos it only checks that each bug still fits the code.
func TestPlantedBugsAreFound(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			overlay := b.plant(t)
			if !*chaos {
				return
			}
			binary := filepath.Join(t.TempDir(), "planted.test")
			if output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			search := func(seed, faults string) []string {
				output, err := exec.Command(binary, "-test.run", "TestSimulation$", "-seed", seed, "-faults", faults).CombinedOutput()
				found := failureLine.FindStringSubmatch(string(output))
				if err != nil && found == nil {
					t.Fatalf("%v\n%s", err, output)
				}
				return found
			}
			found := search(strconv.FormatUint(*firstSeed, 10), "1000000")
			if found == nil {
				t.Fatal("a million faults did not find it")
			}
			seed, err := strconv.ParseUint(found[1], 10, 64)
			assert.NoError(t, err)
			if r := runner(t)(seed); r.breach != nil {
				t.Fatalf("seed %d also fails without the bug: %v", seed, *r.breach)
			}
			const replays = 20
			same := 0
			for range replays {
				if again := search(found[1], "1"); again != nil && again[3] == found[3] {
					same++
				}
			}
			t.Logf("%s\nthe seed gave the same failure in %d of %d runs", found[0], same, replays)
		})
	}
}

// plant returns a file for the flag -overlay, which compiles the bug in without changing the product's file.
func (b bug) plant(t *testing.T) string {
	original, err := filepath.Abs(filepath.Join("../..", b.file))
	assert.NoError(t, err)
	source, err := os.ReadFile(original)
	assert.NoError(t, err)
	if strings.Count(string(source), b.right) != 1 {
		t.Fatalf("%s no longer has exactly one %q; fit the bug to the code", b.file, b.right)
	}
	folder := t.TempDir()
	patched, overlay := filepath.Join(folder, "patched.go"), filepath.Join(folder, "overlay.json")
	assert.NoError(t, os.WriteFile(patched, []byte(strings.Replace(string(source), b.right, b.wrong, 1)), 0o600))
	text, err := json.Marshal(map[string]map[string]string{"Replace": {original: patched}})
	assert.NoError(t, err)
	assert.NoError(t, os.WriteFile(overlay, text, 0o600))
	return overlay
}
