package dispatch_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

const (
	sourcePartitions = 3
	// Each message packs this many rows, whose keys belong to its source partition.
	rowsPerMessage = 4
)

func TestExactlyOnceThroughKillsAndTakeovers(t *testing.T) {
	c := newCentral(t, sourcePartitions)
	c.Configure("redis: {lease: 2s}")
	store := redis.NewClient(&redis.Options{Addr: rig.SharedRedis(t).Addr})
	defer store.Close()
	writing, stopWriting := context.WithCancel(t.Context())
	defer stopWriting()
	var writer errgroup.Group
	var rounds int
	writer.Go(func() (err error) {
		rounds, err = c.writeRounds(writing)
		return err
	})

	pair := [2]*rig.Process{c.Start("dispatch"), c.Start("dispatch")}
	for round := range 3 {
		leader := awaitCommits(t, pair)
		// At a random moment of a commit, not just after one.
		time.Sleep(rand.N(30 * time.Millisecond))
		pair[leader].Kill()
		if round == 1 {
			assert.NoError(t, store.Del(t.Context(), lease.Key(c.Name, "checkpoint")).Err())
		}
		pair[leader] = c.Start("dispatch")
	}
	// A leader that wakes after its successor has committed must add nothing.
	frozen := awaitCommits(t, pair)
	pair[frozen].Signal(syscall.SIGSTOP)
	awaitCommits(t, [2]*rig.Process{pair[1-frozen], pair[1-frozen]})
	pair[frozen].Signal(syscall.SIGCONT)
	awaitCommits(t, pair)
	stopWriting()
	assert.NoError(t, writer.Wait())

	var histories map[string][]int
	rig.WaitFor(t, "every row's last change", func() bool {
		histories = readHistories(t, c.Records())
		for _, history := range histories {
			if history[len(history)-1] != rounds-1 {
				return false
			}
		}
		return len(histories) == sourcePartitions*rowsPerMessage
	})
	for id, history := range histories {
		for want, got := range history {
			if got != want {
				t.Fatalf("row %s has change %d in place of %d", id, got, want)
			}
		}
	}
}

// writeRounds changes every row once in each round, until ctx ends.
func (c *central) writeRounds(ctx context.Context) (rounds int, err error) {
	for ; ctx.Err() == nil && err == nil; rounds++ {
		var records []*kgo.Record
		for partition := range int32(sourcePartitions) {
			var rows []string
			for i := range int32(rowsPerMessage) {
				rows = append(rows, fmt.Sprintf(`{"id":"%d","n":"%d"}`, partition*rowsPerMessage+i, rounds))
			}
			records = append(records, &kgo.Record{Partition: partition, Value: []byte(insert(rows...))})
		}
		pace := time.After(10 * time.Millisecond)
		err = c.producer.ProduceSync(c.T.Context(), records...).FirstErr()
		<-pace
	}
	return rounds, err
}

var batchesMetric = regexp.MustCompile(`binrelay_batches_total\S* (\d+)`)

// awaitCommits returns the index of the process that commits several more batches.
func awaitCommits(t *testing.T, pair [2]*rig.Process) (leader int) {
	t.Helper()
	batches := func(i int) int {
		_, metrics := pair[i].Get("/metrics")
		count, _ := strconv.Atoi(batchesMetric.FindStringSubmatch(metrics)[1])
		return count
	}
	before := [2]int{batches(0), batches(1)}
	rig.WaitFor(t, "a leader's commits", func() bool {
		leader = 1 - leader
		return batches(leader) >= before[leader]+5
	})
	return leader
}

// readHistories returns each row's changes, having checked that a row keeps to
// one partition and that sequence numbers rise.
func readHistories(t *testing.T, records []rig.Record) map[string][]int {
	t.Helper()
	histories, homes, lastSeqs := map[string][]int{}, map[string]int32{}, map[int32]int{}
	for _, record := range records {
		var message struct {
			Data []struct {
				ID string `json:"id"`
				N  int    `json:"n,string"`
			} `json:"data"`
		}
		assert.NoError(t, json.Unmarshal(record.Value, &message))
		seq, _ := strconv.Atoi(record.Headers["binrelay.seq"])
		if seq <= lastSeqs[record.Partition] {
			t.Fatalf("partition %d has number %d after %d", record.Partition, seq, lastSeqs[record.Partition])
		}
		lastSeqs[record.Partition] = seq
		for _, row := range message.Data {
			if home, seen := homes[row.ID]; seen && home != record.Partition {
				t.Fatalf("row %s is in partitions %d and %d", row.ID, home, record.Partition)
			}
			homes[row.ID], histories[row.ID] = record.Partition, append(histories[row.ID], row.N)
		}
	}
	return histories
}
