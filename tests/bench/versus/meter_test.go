package versus_test

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"binrelay/tests/assert"
)

// meter follows a process's CPU time through Linux's /proc, so that any stretch can be looked up later.
type meter struct {
	samples []sample
	stop    func()
}

type sample struct {
	at  time.Time
	cpu time.Duration
}

func startMeter(b *testing.B, pid int) *meter {
	m, stopping := &meter{}, make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for ticks := time.Tick(10 * time.Millisecond); ; {
			if cpu, err := cpuTime(pid); err == nil {
				m.samples = append(m.samples, sample{time.Now(), cpu})
			}
			select {
			case <-ticks:
			case <-stopping:
				return
			}
		}
	})
	m.stop = sync.OnceFunc(func() { close(stopping); sampling.Wait() })
	b.Cleanup(m.stop)
	return m
}

// between returns the CPU time of the shortest sampled stretch that covers the span. The meter must be stopped.
func (m *meter) between(s span) time.Duration {
	index := func(at time.Time) int {
		i, _ := slices.BinarySearchFunc(m.samples, at, func(s sample, at time.Time) int { return s.at.Compare(at) })
		return i
	}
	return m.samples[min(index(s.last), len(m.samples)-1)].cpu - m.samples[max(index(s.first)-1, 0)].cpu
}

// cpuTime is user and system time, of all threads.
func cpuTime(pid int) (time.Duration, error) {
	const tick, userField = 10 * time.Millisecond, 11
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var user, system int64
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	_, err = fmt.Sscan(string(fields[userField])+" "+string(fields[userField+1]), &user, &system)
	return time.Duration(user+system) * tick, err
}

func peakResidentMB(b *testing.B, pid int) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	assert.NoError(b, err)
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	assert.NoError(b, err)
	return kibibytes * 1024 / 1e6
}
